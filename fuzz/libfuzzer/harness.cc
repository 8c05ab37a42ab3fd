#include "fuzz/libfuzzer/harness.h"

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

#include "core/errors.h"
#include "core/program/callers.h"
#include "core/program/printer.h"
#include "reports/verdict_text.h"
#include "targets/builtin.h"
#include "targets/check.h"
#include "targets/mutation_report.h"
#include "targets/registry.h"

namespace viewsmith::libfuzzer {
namespace {

std::vector<std::string> faults_from_environment() {
  const char* setting = std::getenv("VIEWSMITH_FAULT");
  std::istringstream names(setting == nullptr ? "" : setting);
  std::vector<std::string> faults;
  for (std::string name; std::getline(names, name, ',');) {
    faults.push_back(name);
  }
  return faults;
}

std::vector<std::unique_ptr<Target>> make_built_in_targets() {
  // So that large loops are cut into shares, whatever the machine and OMP_NUM_THREADS.
  set_builtin_thread_limit(2);
  std::vector<std::unique_ptr<Target>> targets;
  targets.push_back(make_target({.name = "cpu"}));
  // The faults go into each target that has the parts they replace.
  bool is_planted = false;
  std::string refusal;
  for (const char* name : {"functional", "functional-copy", "subclass"}) {
    try {
      targets.push_back(make_target({.name = name, .faults = faults_from_environment()}));
      is_planted = true;
    } catch (const InputError& error) {
      refusal = error.what();
    }
  }
  if (!is_planted) {
    // Not exit(), which libFuzzer would report as a crash on the current input.
    std::fprintf(stderr, "VIEWSMITH_FAULT: %s\n", refusal.c_str());
    std::_Exit(2);
  }
  return targets;
}

}  // namespace

void reject(const Program& program, std::string_view reason) {
  std::fputs(text("{}\n{}\n", print_program(program), reason).c_str(), stderr);
  std::abort();
}

std::span<const std::unique_ptr<Target>> built_in_targets() {
  static const std::vector<std::unique_ptr<Target>> targets = make_built_in_targets();
  return targets;
}

void require_agreement(const Program& program, const Observation& expected) {
  for (const std::unique_ptr<Target>& target : built_in_targets()) {
    const Verdict verdict = check(*target, program, expected, /*strict=*/false);
    // The pass says so where it cannot keep a gradient.
    const bool is_declined = verdict.kind == Verdict::Kind::Unsupported && makes_leaves(program);
    if (verdict.kind != Verdict::Kind::Pass && !is_declined) {
      Program located = program;
      locate_as_printed(located);
      reject(program, text("{}: {}", target->name(), render_verdict(located, verdict)));
    }
  }
  if (!program.has_main() &&
      report_mutations(program).size() != expected.inputs.size() + expected.outputs.size()) {
    reject(program, "the pass's report lacks a line for some input or output");
  }
}

}  // namespace viewsmith::libfuzzer
