#include "targets/layers.h"

#include <algorithm>
#include <utility>

#include "oracle/regression.h"
#include "targets/check.h"

namespace viewsmith {
namespace {

// A verdict lists only the first call that goes wrong, and only so many of its elements.
std::vector<Mismatch> with_the_unlisted(std::vector<Mismatch> listed, Target& target,
                                        const Program& program, const Observation& expected,
                                        const Outcome& outcome) {
  for (Mismatch& mismatch : unexcused(all_departures(expected, outcome), target.contract(), program,
                                      expected, /*strict=*/false)) {
    if (mismatch.on_fresh_values || mismatch.further.size() > Mismatch::kMostFurther) {
      listed.push_back(std::move(mismatch));
    }
  }
  return listed;
}

std::string component_of(const Target& layer) {
  const Profile* profile = layer.profile();
  return profile == nullptr || profile->component.empty() ? layer.name() : profile->component;
}

bool is_at_the_same_place(const Mismatch& one, const Mismatch& other) {
  return one.kind == other.kind && one.place == other.place &&
         one.on_fresh_values == other.on_fresh_values;
}

std::vector<Mismatch> not_due_to(const Located& located, const Mismatch& own,
                                 std::vector<Mismatch> all) {
  std::erase_if(all, [&](const Mismatch& each) {
    const auto stays = [&](const Mismatch& other) { return is_at_the_same_place(each, other); };
    return !located.cause.names_a_bug() || is_at_the_same_place(each, own) ||
           (located.remaining && std::ranges::none_of(*located.remaining, stays));
  });
  return all;
}

struct Traced {
  Symptom symptom;
  std::vector<Mismatch> rest;  // those that the bug which `symptom` names is not shown to cause
};

Traced trace_worst(Target& target, const Program& program, const Observation& expected,
                   const std::vector<Mismatch>& mismatches, const Search& search) {
  Mismatch worst = mismatches.front();
  std::vector<Mismatch> own = mismatches;
  int depth = 0;
  for (Target* lower = target.lower_layer(); lower != nullptr; lower = lower->lower_layer()) {
    const std::vector<Mismatch> below = all_departures(expected, lower->run(program));
    std::vector<Mismatch> added = added_by_layer(own, below);
    if (added.empty() && depth == 0 && gave_a_result(worst.kind)) {
      own = with_the_unlisted(std::move(own), target, program, expected,
                              search.outcome != nullptr ? *search.outcome : target.run(program));
      added = added_by_layer(own, below);
    }
    if (!added.empty()) {
      worst = std::move(added.front());
      break;
    }
    ++depth;
  }
  Symptom symptom = symptom_of(worst);
  symptom.depth = depth;
  Located located = find_cause(layer_at(target, depth), program, worst, search);
  std::vector<Mismatch> rest = not_due_to(located, worst, mismatches);
  symptom.cause = std::move(located.cause);
  return {std::move(symptom), std::move(rest)};
}

}  // namespace

Located find_cause(Target& layer, const Program& program, const Mismatch& mismatch,
                   const Search& search) {
  // Each run of a program that hangs would cost a timeout. A built-in target needs only a look.
  Located located = search.for_pass && (mismatch.kind != MismatchKind::Hang || !layer.is_external())
                        ? layer.locate(program, mismatch, search.expected)
                        : Located{};
  Target* owner = &layer;
  while (owner != nullptr && owner->name() != located.owner) {
    owner = located.owner.empty() ? nullptr : owner->lower_layer();
  }
  located.cause.layer = component_of(owner != nullptr ? *owner : layer);
  located.cause.frame = mismatch.frame;
  return located;
}

std::vector<Mismatch> added_by_layer(std::vector<Mismatch> own, std::span<const Mismatch> below) {
  if (own.empty() || below.empty() || gave_a_result(own.front().kind)) {
    return regressions(std::move(own), below);
  }
  const Symptom above = symptom_of(own.front());
  const Symptom under = symptom_of(below.front());
  if (above == under && above.cause.frame == under.cause.frame) {
    own.clear();
  }
  return own;
}

Examined examine(Target& target, const Program& program, const Observation& expected,
                 Verdict verdict, const Search& search) {
  if (verdict.kind != Verdict::Kind::Mismatch) {
    return {std::move(verdict), {}};
  }
  auto [first, rest] = trace_worst(target, program, expected, verdict.mismatches, search);
  if (!search.is_known || rest.empty() || !search.is_known(first)) {
    return {std::move(verdict), std::move(first)};
  }
  while (!rest.empty()) {
    Traced next = trace_worst(target, program, expected, rest, {.outcome = search.outcome});
    if (!search.is_known(next.symptom)) {
      verdict.mismatches = std::move(rest);
      return {std::move(verdict), std::move(next.symptom)};
    }
    // The located mismatch may be one that no verdict lists.
    next.rest.resize(std::min(next.rest.size(), rest.size() - 1));
    rest = std::move(next.rest);
  }
  return {std::move(verdict), std::move(first)};
}

Examined examine(Target& target, const Program& program, bool strict, const Search& search) {
  const Observation expected = target.contract().expect(program);
  return examine(target, program, expected, check(target, program, expected, strict), search);
}

Target& layer_at(Target& target, int depth) {
  return depth == 0 ? target : layer_at(*target.lower_layer(), depth - 1);
}

}  // namespace viewsmith
