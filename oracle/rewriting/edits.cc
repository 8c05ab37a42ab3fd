#include "oracle/rewriting/edits.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

namespace viewsmith::rewriting {
namespace {

// Where a step leaves what it computes.
const std::vector<Held>& outcomes_of(const Step& step) {
  return step.written.empty() ? step.results : step.written;
}

std::span<const Step> steps_before(const History& history, const Step* end) {
  return end != nullptr ? std::span(history.steps.data(), end) : std::span(history.steps);
}

}  // namespace

Edits::Edits(const History& before, const History& after)
    : before(before), after(after), inexact_(before.seen.inexact || after.seen.inexact) {
  std::multimap<std::string_view, const Step*> unpaired;  // a branch may be taken twice
  for (const Step& step : before.steps) {
    unpaired.emplace(step.name, &step);
  }
  for (const Step& step : after.steps) {
    const auto found = unpaired.lower_bound(step.name);
    if (found != unpaired.end() && found->first == step.name &&
        found->second->op().stem == step.op().stem) {
      pair(*found->second, step);
      unpaired.erase(found);
    }
  }
  for (const Step& step : after.steps) {
    const auto old = twin(step) != nullptr
                         ? before.steps.end()
                         : std::ranges::find_if(before.steps, [&](const Step& each) {
                             return twin(each) == nullptr && is_renamed(each, step);
                           });
    if (old != before.steps.end()) {
      pair(*old, step);
    }
  }
}

void Edits::pair(const Step& old, const Step& step) {
  twins_[&step] = &old;
  twins_[&old] = &step;
}

bool Edits::is_renamed(const Step& old, const Step& step) const {
  return old.call == step.call && !step.is_view() && !step.results.empty() &&
         std::ranges::equal(old.results, step.results,
                            [&](const Held& was, const Held& is) { return same(was, is); });
}

const Step* Edits::twin(const Step& step) const {
  const auto found = twins_.find(&step);
  return found != twins_.end() ? found->second : nullptr;
}

std::optional<StorageId> Edits::home(StorageId storage) const {
  if (const Held* argument = after.argument_on(storage)) {
    return before.arguments[argument - after.arguments.data()].storage;
  }
  const Step* maker = after.maker_of(storage);
  const Step* old = maker != nullptr ? twin(*maker) : nullptr;
  for (size_t i = 0; old != nullptr && i < std::min(old->results.size(), maker->results.size());
       ++i) {
    if (maker->results[i].storage == storage) {
      return old->results[i].storage;
    }
  }
  return std::nullopt;
}

bool Edits::moved_in(const Step& write, StorageId storage) const {
  const Step* old = twin(write);
  const std::optional<StorageId> own = home(storage);
  return old == nullptr || !own || !old->writes(*own);
}

const Step* Edits::last_moved_in(StorageId storage, const Step* end) const {
  const Step* last = nullptr;
  for (const Step& step : steps_before(after, end)) {
    last = step.writes(storage) && moved_in(step, storage) ? &step : last;
  }
  return last;
}

Use Edits::first_wrong_use(Place place) const {
  const std::vector<bool> behind = after.steps_behind({after.at(place)});
  for (size_t i = 0; i < behind.size(); ++i) {
    const Step& step = after.steps[i];
    if (const std::optional<Use> use = !behind[i] || step.is_view() ? std::nullopt
                                       : twin(step) != nullptr      ? wrong_use_in(step)
                                                                    : stale_read_in(step)) {
      return *use;
    }
  }
  return {before.at(place), after.at(place)};
}

std::optional<Use> Edits::wrong_use_in(const Step& step) const {
  const Step& old = *twin(step);
  const auto first_difference = [&](const std::vector<Held>& was, const std::vector<Held>& is,
                                    size_t first) -> std::optional<Use> {
    for (size_t i = first; was.size() == is.size() && i < is.size(); ++i) {
      if (!same(was[i], is[i])) {
        return Use{&was[i], &is[i], &step};
      }
    }
    return std::nullopt;
  };
  std::optional<Use> outcome = first_difference(old.written, step.written, 0);
  outcome = outcome ? outcome : first_difference(old.results, step.results, 0);
  if (!outcome && !outcomes_of(step).empty()) {
    return std::nullopt;
  }
  // What a copy overwrites has no part in its outcome.
  const size_t first = step.op().has(Tag::Copies) ? step.written.size() : 0;
  const std::optional<Use> operand = first_difference(old.operands, step.operands, first);
  return operand ? operand : outcome;
}

// A new step stands for some that are gone, so it should read what one of those did.
std::optional<Use> Edits::stale_read_in(const Step& fresh) const {
  const size_t first = fresh.op().has(Tag::Copies) ? fresh.written.size() : 0;
  for (const Held& is : std::span(fresh.operands).subspan(first)) {
    std::optional<Use> stale;
    bool wanted = false;
    for (const Step& old : before.steps) {
      for (const Held& was : twin(old) == nullptr ? std::span(old.operands) : std::span<Held>()) {
        wanted = wanted || same(was, is);
        stale = was.name == is.name ? Use{&was, &is, &fresh} : stale;
      }
    }
    if (stale && !wanted) {
      return stale;
    }
  }
  return std::nullopt;
}

const Step* Edits::spoiler(const Use& use) const {
  for (const Step* write = last_write(after, *use.is, use.reader); write != nullptr;
       write = last_write(after, *use.is, write)) {
    const auto earlier = std::ranges::find(write->operands, use.is->storage, &Held::storage);
    if (earlier != write->operands.end() && same(*use.was, use.is->as_of(*earlier))) {
      return write;
    }
  }
  return nullptr;
}

bool Edits::survives(const Held& was) const {
  return std::ranges::any_of(after.steps, [&](const Step& step) {
    return std::ranges::any_of(outcomes_of(step), [&](const Held& is) {
      return same(was, is) || same(was, was.as_of(is));
    });
  });
}

const Step* Edits::first_lost(const Held& was) const {
  const std::vector<bool> behind = before.steps_behind({&was});
  const Step* last_gone = nullptr;
  for (size_t i = 0; i < behind.size() && std::cmp_less_equal(i, was.step); ++i) {
    const Step& step = before.steps[i];
    if (!behind[i] || outcomes_of(step).empty()) {
      continue;
    }
    const Step* kept = twin(step);
    if (kept != nullptr && kept->call.arguments == step.call.arguments) {
      continue;
    }
    last_gone = &step;
    const auto is_there = [&](const Held& result) {
      return survives(result) ||
             std::ranges::any_of(after.arguments, [&](const Held& is) { return same(result, is); });
    };
    if (!std::ranges::all_of(outcomes_of(step), is_there)) {
      return &step;
    }
  }
  return last_gone;
}

const Step* last_write(const History& history, const Held& tensor, const Step* end) {
  const std::span<const Step> steps = steps_before(history, end);
  for (size_t i = steps.size(); i-- > 0;) {
    if (steps[i].writes(tensor)) {
      return &steps[i];
    }
  }
  return nullptr;
}

}  // namespace viewsmith::rewriting
