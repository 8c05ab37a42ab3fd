// The prover against concrete runs. VIEWSMITH_SOUNDNESS_PROGRAMS raises the number of programs.

#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <random>

#include "core/program/printer.h"
#include "fuzz/exhaustive/exhaustive.h"
#include "fuzz/generator/generator.h"
#include "oracle/compare.h"
#include "oracle/prover/candidates.h"
#include "oracle/prover/machine.h"
#include "reference/positions.h"
#include "reference/reference.h"
#include "targets/faults/fault.h"
#include "targets/prove.h"

namespace viewsmith {
namespace {

const std::vector<Generated>& soundness_programs() {
  static const std::vector<Generated> programs = [] {
    const char* given = std::getenv("VIEWSMITH_SOUNDNESS_PROGRAMS");
    std::vector<Generated> made(given != nullptr ? std::stoul(given) : 60);
    for (size_t i = 0; i < made.size(); ++i) {
      made[i] = generate(8, i, {.ops = 8, .mechanisms = 30});
    }
    return made;
  }();
  return programs;
}

// Changes the literals of `inputs()`, with none of the prover's own means.
Function with_other_literals(Function inputs, bool only_floats, std::mt19937_64& random) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr std::array kSpecial{kInfinity, -kInfinity, -0.0, 0.1, 6e4};
  const bool is_wild = random() % 2 == 0;
  for (Statement& statement : inputs.body) {
    Call* call = std::get_if<Call>(&statement.action);
    if (call == nullptr || call->op != &literal_operator()) {
      continue;
    }
    const DType dtype = call->get<DType>("dtype");
    for (Scalar& value : std::get<std::vector<Scalar>>(call->arguments.front())) {
      if (is_float(dtype)) {
        value = is_wild && random() % 4 == 0 ? kSpecial[random() % kSpecial.size()]
                                             : static_cast<double>(random() % 19) - 9;
      } else if (!only_floats) {
        value = dtype == DType::Bool ? Scalar(random() % 2 == 0) : Scalar(random() % 7);
      }
    }
  }
  return inputs;
}

struct Audit {
  std::array<int64_t, 4> verdicts{};  // by Proof::Kind
  int64_t runs = 0;

  int64_t count(Proof::Kind kind) const { return verdicts[static_cast<size_t>(kind)]; }

  // Whether they differ, with no tolerance, on inputs for which the first is ok.
  bool differ(const Program& first, const Program& second) {
    Observation expected = reference::run(first);
    if (expected.status != Status::Ok) {
      return false;
    }
    ++runs;
    expected.inexact = false;
    const Observation actual = reference::run(second);
    return actual.status != Status::Ok || !compare(expected, actual).empty();
  }

  void examine(Program first, Program second, std::string_view label) {
    const Proof proof = prove(first, second, {.evidence = ProofOptions::Evidence::Tolerance});
    ++verdicts[static_cast<size_t>(proof.kind)];
    if (proof.kind == Proof::Kind::Refuted) {
      second.inputs() = proof.counterexample.inputs();
      EXPECT_TRUE(proof.on_given_inputs || differ(proof.counterexample, second)) << label;
    } else if (proof.kind == Proof::Kind::Proved) {
      std::mt19937_64 random(static_cast<uint64_t>(runs));
      const Function given = first.inputs();
      for (int trial = 0; trial < (proof.fixed_a_count ? 1 : 6); ++trial) {
        EXPECT_FALSE(differ(first, second)) << label << "\n"
                                            << print_program(first) << print_program(second);
        first.inputs() = second.inputs() =
            with_other_literals(given, !proof.fixed_inputs.empty(), random);
      }
    }
  }

  void print(std::string_view what) const {
    std::cout << text("{}: {} proved, {} refuted, {} unknown; {} concrete runs\n", what,
                      count(Proof::Kind::Proved), count(Proof::Kind::Refuted),
                      count(Proof::Kind::Unknown), runs);
  }
};

TEST(Soundness, OurPassIsProvedOnGeneratedPrograms) {
  for (const char* name : {"functional", "functional-copy"}) {
    const std::unique_ptr<Target> target = make_target({.name = name});
    Audit audit;
    for (const Generated& generated : soundness_programs()) {
      audit.examine(generated.program, *target->graph(generated.program).program, name);
    }
    audit.print(name);
    EXPECT_EQ(audit.count(Proof::Kind::Refuted), 0);
    EXPECT_GE(100 * audit.count(Proof::Kind::Proved), 98 * std::ssize(soundness_programs()));
  }
}

// A graph that the fault leaves as it was has been examined above.
TEST(Soundness, NoPlantedFaultIsProvedAway) {
  std::vector<std::string> sound_graphs;
  const std::unique_ptr<Target> sound = make_target({});
  for (const Generated& generated : soundness_programs()) {
    sound_graphs.push_back(print_program(*sound->graph(generated.program).program));
  }
  Audit audit;
  int64_t faults_refuted = 0;
  for (const faults::Fault& fault : faults::all_faults()) {
    if (fault.target != "functional" || fault.name.ends_with("hangs") ||
        fault.name.ends_with("crashes")) {
      continue;
    }
    const std::unique_ptr<Target> target = make_target({.faults = {std::string(fault.name)}});
    const int64_t refuted = audit.count(Proof::Kind::Refuted);
    for (size_t i = 0; i < sound_graphs.size(); ++i) {
      const Program& program = soundness_programs()[i].program;
      const Graph graph = target->graph(program);
      if (graph.program && print_program(*graph.program) != sound_graphs[i]) {
        audit.examine(program, *graph.program, fault.name);
      }
    }
    faults_refuted += audit.count(Proof::Kind::Refuted) > refuted ? 1 : 0;
  }
  audit.print(text("{} faults refuted", faults_refuted));
  EXPECT_GE(faults_refuted, 10);
}

// Changes a number or swaps two operands, in any function but `inputs`.
void damage(Program& program, std::mt19937_64& random) {
  Function& function = program.functions[random() % program.functions.size()];
  std::vector<Statement>& body = (function.name == "inputs" ? program.forward() : function).body;
  if (body.empty()) {
    return;
  }
  Statement& statement = body[random() % body.size()];
  Call* call = std::get_if<Call>(&statement.action);
  if (call == nullptr || !call->op->in_table()) {
    return;
  }
  Argument& argument = call->arguments[random() % call->arguments.size()];
  if (auto* number = std::get_if<Scalar>(&argument);
      number != nullptr && number->category() != Category::Bool) {
    *number = number->is_float() ? Scalar(number->real() + 1) : Scalar(number->integer() ^ 1);
  } else if (statement.operands.size() == 2 && std::holds_alternative<TensorSlot>(argument)) {
    std::swap(statement.operands[0], statement.operands[1]);
  }
}

TEST(Soundness, NoDamagedProgramIsProvedAway) {
  std::mt19937_64 random(1);
  Audit audit;
  for (const Generated& generated : soundness_programs()) {
    for (int attempt = 0; attempt < 8; ++attempt) {
      Program damaged = generated.program;
      damage(damaged, random);
      if (print_program(damaged) != print_program(generated.program) &&
          reference::run(damaged).status != Status::Invalid) {
        audit.examine(generated.program, damaged, "damaged");
      }
    }
  }
  audit.print("damaged");
  EXPECT_GT(audit.count(Proof::Kind::Proved), 0);
  EXPECT_GT(audit.count(Proof::Kind::Refuted), 0);
}

// Gives the number of elements compared.
int64_t compare_terms_with_reference(const Program& program) {
  using namespace prover;
  const Arguments arguments = *read_arguments(program);
  const std::string source = print_program(program);
  Workspace workspace(arguments, kDefaultMaxVisits, source.find(".dtype(") != std::string::npos);
  const prover::Run run = run_forward(workspace, program);
  const Support support = whole_support(arguments, workspace.as_given.storages_read());
  constexpr int64_t kDraws = 8;
  Candidates candidates(arguments, support, kDraws);
  std::vector<Bytes> bytes = workspace.given_bytes;
  int64_t compared = 0;
  for (int64_t draw = 0; draw < kDraws && !workspace.counted_a_mask; ++draw) {
    candidates.draw(bytes);
    Evaluator evaluate(workspace.terms, bytes);
    const Observation seen = reference::run(with_inputs(program, arguments, bytes));
    const auto is_taken = [&](const Decision& decision) {
      return !workspace.terms[decision.condition].has(Term::kUnevaluable) &&
             (evaluate({decision.condition, DType::Bool}).bits != 0) == decision.holds;
    };
    if (seen.status != Status::Ok || !std::ranges::all_of(workspace.path, is_taken)) {
      continue;
    }
    EXPECT_EQ(run.end, prover::Run::End::Returned) << run.reason << "\n" << source;
    for (size_t i = 0; i < run.outputs.size(); ++i) {
      int64_t count = 0;
      reference::for_each_position(run.outputs[i]->layout.size, [&](const Dims& position) {
        const Scalar expected = seen.outputs[i].value(count++);
        const Value value = run.outputs[i]->at(position);
        if (!workspace.terms[value.term].has(Term::kUnevaluable)) {
          EXPECT_EQ(to_string(reference::scalar_of(evaluate(value))), to_string(expected))
              << source;
          ++compared;
        }
      });
    }
  }
  return compared;
}

TEST(Soundness, TermsEvaluateToWhatTheReferenceGives) {
  int64_t compared = 0;
  for (const Generated& generated : soundness_programs()) {
    compared += compare_terms_with_reference(generated.program);
  }
  std::cout << compared << " elements compared\n";
  EXPECT_GT(compared, 1000);
}

TEST(Exhaustive, ProvesOurPassAndRefutesAFaultyOne) {
  const exhaustive::Tally sound =
      exhaustive::prove_all({.statements = 1, .targets = {{}}, .jobs = 2});
  EXPECT_GT(sound.proved, 150);
  EXPECT_EQ(sound.proved, sound.programs());

  const exhaustive::Tally faulty = exhaustive::prove_all(
      {.statements = 1, .targets = {{.faults = {"gapped-write-clears-gaps"}}}});
  EXPECT_EQ(faulty.programs(), sound.programs());
  EXPECT_GT(faulty.refuted, 0);
  EXPECT_TRUE(faulty.first_refuted);
}

}  // namespace
}  // namespace viewsmith
