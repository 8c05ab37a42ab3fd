#include "oracle/rewrite.h"

#include <algorithm>
#include <utility>

#include "oracle/compare.h"
#include "oracle/rewriting/defects.h"

namespace viewsmith {
namespace {

using rewriting::History;

// The first call of ATen that has come to read what it writes, behind a value that counts. A custom
// operator or a foreach call has a meaning even then, which the comparison has seen.
const rewriting::Step* find_new_overlap(const History& before, const History& after,
                                        const MismatchFilter& counts) {
  std::vector<const rewriting::Held*> places;
  const auto add = [&](MismatchKind kind, Place::Part part) {
    for (Place place{part}; after.at(place) != nullptr; ++place.index) {
      if (counts({.kind = kind, .place = place})) {
        places.push_back(after.at(place));
      }
    }
  };
  add(MismatchKind::Value, Place::Part::Output);
  add(MismatchKind::Input, Place::Part::Input);
  const std::vector<bool> behind = after.steps_behind(std::move(places));
  for (size_t i = 0; i < behind.size(); ++i) {
    const rewriting::Step& step = after.steps[i];
    const auto did_before = [&](const rewriting::Step& old) {
      return old.overlaps && &old.op() == &step.op();
    };
    if (behind[i] && step.overlaps && step.reads_first() &&
        std::ranges::none_of(before.steps, did_before)) {
      return &step;
    }
  }
  return nullptr;
}

}  // namespace

Observation run_stage(const Program& stage) { return History(stage).seen; }

std::optional<Rewrite> find_wrong_rewrite(const Program& before, const Program& after,
                                          const MismatchFilter& counts) {
  if (!counts) {
    return find_wrong_rewrite(
        before, after, [](const Mismatch& each) { return each.kind != MismatchKind::Layout; });
  }
  History was(before);
  const History is(after);
  if (was.seen.status != Status::Ok || is.seen.status == Status::Invalid ||
      was.arguments.size() != is.arguments.size()) {
    return std::nullopt;
  }
  was.seen.inexact = was.seen.inexact || is.seen.inexact;
  const rewriting::Edits edits(was, is);
  if (is.seen.status != Status::Ok) {
    return explain_failure(edits);
  }
  std::vector<Mismatch> found = compare(was.seen, is.seen);
  std::erase_if(found, std::not_fn(counts));
  if (!found.empty()) {
    Rewrite rewrite = explain_mismatch(edits, found.front());
    rewrite.mismatches = std::move(found);
    return rewrite;
  }
  const rewriting::Step* overlap = find_new_overlap(was, is, counts);
  return overlap != nullptr ? std::optional(explain_overlap(edits, *overlap)) : std::nullopt;
}

}  // namespace viewsmith
