#include "targets/prove.h"

#include <set>
#include <utility>

#include "core/program/opaque_calls.h"
#include "targets/check.h"

namespace viewsmith {

void require_graphs(const Target& target) {
  if (!target.yields_graphs()) {
    fail<InputError>(
        "`{}` yields no graph to prove; use functional, functional-copy, torch-functionalize, "
        "torch-functionalize-copy or torch-export",
        target.name());
  }
}

bool is_worth_proving(const Program& program, const Observation& expected, const Verdict& verdict) {
  if (verdict.kind == Verdict::Kind::Mismatch) {
    return verdict.mismatches.front().kind > MismatchKind::Hang;
  }
  return verdict.kind == Verdict::Kind::Pass || unsupported_as_opaque(program, expected);
}

Proof prove_graph(Target& target, const Program& program, const Observation& expected, bool strict,
                  ProofOptions options) {
  const Graph graph = target.graph(program);
  if (!graph.program) {
    return {.notes = {text("{} gave no graph: {}", target.name(), graph.failure)}};
  }
  const Contract& contract = target.contract();
  const bool was_run = expected.status == Status::Ok && !find_opaque_call(program);
  bool excused_blindly = false;
  std::set<MismatchKind> excused_kinds;
  if (!strict && contract.excuses) {
    options.excuses = [&](const Mismatch& mismatch) {
      if (was_run) {
        const bool excused = contract.excuses(mismatch, program, expected);
        if (excused) {
          excused_kinds.insert(mismatch.kind);
        }
        return excused;
      }
      // A contract judges by the reference's run, and what it promises of these hangs on that.
      const bool excused =
          mismatch.place.part == Place::Part::Output &&
          (mismatch.kind == MismatchKind::Layout || mismatch.kind == MismatchKind::Alias);
      excused_blindly = excused_blindly || excused;
      return excused;
    };
  }
  options.vouched_for = was_run;
  try {
    Proof proof = prove(program, *graph.program, options);
    if (excused_blindly) {
      proof.notes.emplace_back(
          "the outputs' strides or aliasing may differ, which --strict counts");
    }
    for (const MismatchKind kind : excused_kinds) {
      proof.notes.push_back(
          text("the contract excuses a difference of the kind `{}`, which --strict counts",
               kind_name(kind)));
    }
    // The reference stops at an opaque call, so only the prover may have met a later fault.
    if (proof.kind == Proof::Kind::NotOk) {
      return {.notes = {"the program itself is not ok: " + proof.notes.front()}};
    }
    return proof;
  } catch (const LimitError& error) {
    return {.notes = {error.what()}};
  }
}

std::optional<Program> try_other_values(Target& target, const Program& program,
                                        const Observation& expected, bool strict,
                                        Verdict& verdict) {
  if (verdict.kind != Verdict::Kind::Pass) {
    return std::nullopt;
  }
  if (program.has_main()) {
    verdict.proved = false;
    return std::nullopt;
  }
  Proof proof =
      prove_graph(target, program, expected, strict, {.evidence = ProofOptions::Evidence::Exact});
  verdict.proved = proof.kind == Proof::Kind::Proved;
  if (proof.kind != Proof::Kind::Refuted) {
    return std::nullopt;
  }
  Verdict failure = check(target, proof.counterexample, strict);
  if (failure.kind != Verdict::Kind::Mismatch) {
    return std::nullopt;
  }
  verdict = std::move(failure);
  return std::move(proof.counterexample);
}

}  // namespace viewsmith
