#include "targets/check.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/program/opaque_calls.h"
#include "oracle/compare.h"
#include "oracle/regression.h"

namespace viewsmith {
namespace {

Verdict without_comparison(Verdict::Kind kind, std::string message) {
  return {.kind = kind, .message = std::move(message)};
}

Verdict not_ok(const Observation& expected) {
  return {.kind = Verdict::Kind::NotOk, .status = expected.status, .message = expected.message};
}

bool is_refusal(const Contract& contract, const std::string& message) {
  return std::ranges::any_of(contract.refusals, [&](const std::string& words) {
    return message.find(words) != std::string::npos;
  });
}

// Where eager finds a saved tensor overwritten, a target may say so too.
bool raises_as_eager(const Observation& expected, const Outcome& outcome) {
  const auto says = [&](std::string_view words) {
    return outcome.message.find(words) != std::string::npos;
  };
  return outcome.kind == Outcome::Kind::Raised && !expected.overwritten.empty() &&
         (says("needed for gradient computation has been modified") ||
          says("another view of its base has been modified"));  // as it does for a saved piece
}

// Whether each wrong element of a gradient is only eager's convention.
bool differs_by_convention(const Observation& expected, const Observation& actual) {
  const auto is_convention = [&](const Mismatch& mismatch) {
    if (mismatch.kind != MismatchKind::Gradient || !mismatch.position) {
      return false;
    }
    const auto& side =
        mismatch.place.part == Place::Part::Input ? expected.inputs : expected.outputs;
    const std::vector<Latitude>& latitudes = side[mismatch.place.index].latitudes;
    return latitudes[*mismatch.position].is_convention &&
           std::ranges::all_of(mismatch.further, [&](const WrongElement& element) {
             return latitudes[element.position].is_convention;
           });
  };
  const std::vector<Mismatch> all = compare(expected, actual, std::numeric_limits<size_t>::max());
  return std::ranges::all_of(all, [&](const Mismatch& each) {
    return each.kind != MismatchKind::Gradient || is_convention(each);
  });
}

std::vector<Mismatch> departures(const Observation& expected, const Outcome& outcome,
                                 size_t most_further = Mismatch::kMostFurther) {
  const auto ending = [&](MismatchKind kind, const std::string& message) {
    return std::vector<Mismatch>{
        {.kind = kind, .expected = "a result", .actual = message, .frame = outcome.frame}};
  };
  switch (outcome.kind) {
    case Outcome::Kind::Crashed:
      return ending(MismatchKind::Crash, outcome.message);
    case Outcome::Kind::Hung:
      return ending(MismatchKind::Hang, outcome.message);
    case Outcome::Kind::Raised:
      if (outcome.malformed) {
        return {
            {.kind = MismatchKind::Shape, .expected = "plain tensors", .actual = outcome.message}};
      }
      return ending(MismatchKind::Exception, outcome.message);
    default:
      break;
  }
  if (outcome.observation.status != Status::Ok) {
    return ending(MismatchKind::Exception, outcome.observation.message);
  }
  if (!outcome.observation.overwritten.empty() && expected.overwritten.empty()) {
    return ending(MismatchKind::Exception, outcome.observation.overwritten);
  }
  std::vector<Mismatch> found = compare(expected, outcome.observation, most_further);
  if (!outcome.impurity.empty()) {
    found.insert(
        std::ranges::upper_bound(found, MismatchKind::Impure, {}, &Mismatch::kind),
        {.kind = MismatchKind::Impure, .expected = "a pure graph", .actual = outcome.impurity});
  }
  return found;
}

std::vector<Mismatch> abridged(std::vector<Mismatch> mismatches) {
  for (Mismatch& mismatch : mismatches) {
    mismatch.further.resize(std::min(mismatch.further.size(), Mismatch::kMostFurther));
  }
  return mismatches;
}

// Of a failing verdict, keeps what the baseline gets right.
void hold_against_baseline(Target& baseline, const Program& program, const Observation& expected,
                           std::vector<Mismatch> own, Verdict& verdict) {
  own = regressions(std::move(own), all_departures(expected, baseline.run(program)));
  if (own.empty()) {
    verdict.kind = Verdict::Kind::Inherited;
    verdict.message = text("the baseline, {}, does no better", baseline.name());
    return;
  }
  const bool second_call = own.front().on_fresh_values;
  std::erase_if(own, [&](const Mismatch& each) { return each.on_fresh_values != second_call; });
  verdict.mismatches = abridged(std::move(own));
}

}  // namespace

std::vector<Mismatch> unexcused(std::vector<Mismatch> mismatches, const Contract& contract,
                                const Program& program, const Observation& expected, bool strict) {
  if (!strict && contract.excuses) {
    std::erase_if(mismatches,
                  [&](const Mismatch& each) { return contract.excuses(each, program, expected); });
  }
  return mismatches;
}

std::vector<Mismatch> all_departures(const Observation& expected, const Outcome& outcome) {
  if (outcome.kind == Outcome::Kind::Unsupported || raises_as_eager(expected, outcome)) {
    return {};
  }
  std::vector<Mismatch> all = departures(expected, outcome, std::numeric_limits<size_t>::max());
  all.insert(all.end(), outcome.second_call.begin(), outcome.second_call.end());
  return all;
}

Verdict judge(const Contract& contract, const Program& program, const Observation& expected,
              const Outcome& outcome, bool strict) {
  if (expected.status != Status::Ok) {
    return not_ok(expected);
  }
  if (outcome.kind == Outcome::Kind::OverLimit) {
    return not_ok({.status = Status::Invalid, .message = outcome.message});
  }
  if (outcome.kind == Outcome::Kind::Unsupported) {
    return without_comparison(Verdict::Kind::Unsupported, outcome.message);
  }
  if (raises_as_eager(expected, outcome)) {
    return {.kind = Verdict::Kind::Pass};
  }
  if (outcome.kind == Outcome::Kind::Raised && !strict && !outcome.by_backend &&
      is_refusal(contract, outcome.message)) {
    return without_comparison(Verdict::Kind::Refused, outcome.message);
  }
  const auto counted = [&](std::vector<Mismatch> mismatches) {
    return unexcused(std::move(mismatches), contract, program, expected, strict);
  };
  const std::vector<Mismatch> seen = departures(expected, outcome);
  std::vector<Mismatch> mismatches = counted(seen);
  if (mismatches.empty() && outcome.kind != Outcome::Kind::Finished) {
    // The contract excuses the failure, but nothing was compared, so this is no pass.
    return without_comparison(Verdict::Kind::Refused, outcome.message);
  }
  if (!strict && !expected.convention.empty() && !mismatches.empty() &&
      std::ranges::count(mismatches, MismatchKind::Gradient, &Mismatch::kind) ==
          std::ssize(mismatches) &&
      differs_by_convention(expected, outcome.observation)) {
    return without_comparison(
        Verdict::Kind::Refused,
        "the gradient differs, but is only a convention: " + expected.convention);
  }
  if (mismatches.empty() && !seen.empty() && seen.front().kind <= MismatchKind::Value) {
    return without_comparison(Verdict::Kind::Refused,
                              "the target makes no promise about the values or shapes that differ");
  }
  if (mismatches.empty()) {
    mismatches = abridged(counted(outcome.second_call));
  }
  if (mismatches.empty() && !shows_any_result(outcome.observation.shown, program, expected)) {
    return without_comparison(Verdict::Kind::Unsupported,
                              "it returns nothing, and the target does not show what else it does");
  }
  if (mismatches.empty() && outcome.handed_back) {
    return {.kind = Verdict::Kind::Unsupported,
            .message = "the backend handed it back to eager unchanged",
            .handed_back = true};
  }
  return {.kind = mismatches.empty() ? Verdict::Kind::Pass : Verdict::Kind::Mismatch,
          .mismatches = std::move(mismatches),
          .with_tolerance = expected.inexact};
}

std::optional<Verdict> verdict_without_run(const Contract& contract, const Program& program,
                                           const Observation& expected, bool strict) {
  if (std::optional<std::string> reason = unsupported_as_opaque(program, expected)) {
    return without_comparison(Verdict::Kind::Unsupported, std::move(*reason));
  }
  if (expected.status != Status::Ok) {
    return not_ok(expected);
  }
  if (auto reason = strict ? std::nullopt : contract.why_unsupported(program, expected)) {
    return without_comparison(Verdict::Kind::Unsupported, std::move(*reason));
  }
  return std::nullopt;
}

Verdict check(Target& target, const Program& program, const Observation& expected, bool strict) {
  const Contract& contract = target.contract();
  if (!strict && !contract.unsupported.empty() && expected.status == Status::Ok &&
      expected.record == nullptr) {
    return check(target, program, strict);  // one more run, and not one for each question
  }
  if (std::optional<Verdict> early = verdict_without_run(contract, program, expected, strict)) {
    return std::move(*early);
  }
  return check(target, program, expected, target.run(program), strict);
}

Verdict check(Target& target, const Program& program, const Observation& expected,
              const Outcome& outcome, bool strict) {
  const Contract& contract = target.contract();
  Verdict verdict = judge(contract, program, expected, outcome, strict);
  if (verdict.kind == Verdict::Kind::Mismatch && target.baseline() != nullptr) {
    hold_against_baseline(
        *target.baseline(), program, expected,
        unexcused(all_departures(expected, outcome), contract, program, expected, strict), verdict);
  }
  return verdict;
}

Verdict check(Target& target, const Program& program, bool strict) {
  return check(target, program, target.contract().expect(program), strict);
}

}  // namespace viewsmith
