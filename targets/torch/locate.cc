#include "targets/torch/locate.h"

#include <algorithm>
#include <optional>

#include "core/program/printer.h"
#include "targets/torch/suspects.h"

namespace viewsmith::pytorch {
namespace {

constexpr size_t kRemembered = 16;

// One failure's search.
class Search {
 public:
  Search(Trials& trials, MismatchKind kind, const Cause* expected)
      : trials_(trials), kind_(kind), expected_(expected) {}

  Located run() {
    std::optional<Located> found = trials_.try_repairs();
    if (!found && kind_ != MismatchKind::Exception) {  // its frame tells where it is
      found = try_stages();
    }
    if (!found) {
      found = try_switches();
    }
    if (found &&
        (!found->cause.confirmed || is_expected(found->cause.pass) || trials_.reproduces())) {
      return std::move(*found);
    }
    const Offer& offer = trials_.offer();
    const bool was_sought = kind_ != MismatchKind::Exception || !offer.switches.empty();
    return {.cause = {.pass = std::string(offer.any && was_sought ? kUnknownPass : "")}};
  }

 private:
  bool is_expected(const std::string& pass) const {
    return expected_ != nullptr && expected_->pass == pass;
  }

  std::optional<Located> try_switch(size_t index) {
    const bool is_likely = is_expected(trials_.offer().switches[index].name);
    return trials_.try_switch(index, is_likely ? &expected_->defect : nullptr);
  }

  std::optional<Located> try_stages() {
    pipelines_ = trials_.pipelines(/*needs_result=*/false);
    suspects_ = find_suspects(pipelines_, kind_);
    for (const Suspect& suspect : suspects_.list) {
      const Cause& cause = suspect.cause;
      if (is_expected(cause.pass) && cause.names_a_bug() && cause.defect == expected_->defect) {
        return Located{.cause = cause};
      }
    }
    std::vector<std::string> passes;
    for (const Pipeline& pipeline : pipelines_) {
      for (size_t i = 1; i < pipeline.stages.size(); ++i) {
        passes.push_back(pipeline.stages[i].name);
      }
    }
    if (!passes.empty()) {
      trials_.ask_for_offer(std::move(passes));
    }
    for (const Suspect& suspect : suspects_.list) {
      if (is_beside_the_point(suspect)) {
        continue;
      }
      const std::optional<size_t> own = switch_of(suspect.cause.pass);
      if (std::optional<Located> confirmed = own ? confirm(suspect.cause, *own) : std::nullopt) {
        return confirmed;
      }
      // A graph's wrong result need not be what a gradient hangs on, so only a switch can tell.
      if (kind_ != MismatchKind::Gradient && !(own && trials_.disproves(*own)) &&
          shows_in_result(suspect)) {
        return Located{.cause = suspect.cause};
      }
    }
    return std::nullopt;
  }

  std::optional<size_t> switch_of(const std::string& pass) const {
    const std::vector<Switch>& switches = trials_.offer().switches;
    const auto own = std::ranges::find_if(
        switches, [&](const Switch& each) { return each.name == pass && !each.repairs; });
    return own == switches.end() ? std::nullopt : std::optional<size_t>(own - switches.begin());
  }

  // What the graphs show is more exact than what the switch implies.
  std::optional<Located> confirm(Cause cause, size_t index) {
    const Switch& own = trials_.offer().switches[index];
    std::optional<Located> found = try_switch(index);
    if (!found) {
      return std::nullopt;
    }
    if (own.has_parts || (cause.defect.empty() && !own.defect.empty())) {
      cause.defect = found->cause.defect;
      cause.rewrite = found->cause.rewrite.empty() ? cause.rewrite : found->cause.rewrite;
    }
    cause.confirmed = true;
    found->cause = std::move(cause);
    return found;
  }

  bool shows_in_result(const Suspect& suspect) {
    return !suspect.mismatches.empty() && result_of(suspect) &&
           suspect.shows_in(*result_of(suspect));
  }

  // Sharing is often harmless, and the pass's switch may hide a later bug that spoils the values.
  bool is_beside_the_point(const Suspect& suspect) {
    return kind_ != MismatchKind::Alias && suspect.only_shares() && result_of(suspect) &&
           suspect.has_other_values(*result_of(suspect));
  }

  const std::optional<Observation>& result_of(const Suspect& suspect) {
    std::optional<Observation>& result = pipelines_[suspect.pipeline].result;
    if (!result && !std::exchange(asked_for_results_, true)) {
      std::vector<Pipeline> again = trials_.pipelines(/*needs_result=*/true);
      for (size_t i = 0; i < again.size() && again.size() == pipelines_.size(); ++i) {
        pipelines_[i].result = std::move(again[i].result);
      }
    }
    return result;
  }

  std::optional<Located> try_switches() {
    const std::vector<Switch>& switches = trials_.offer().switches;
    for (const bool expected : {true, false}) {
      for (size_t i = 0; i < switches.size(); ++i) {
        const Switch& each = switches[i];
        // Without a pass whose graph is right, a later one merely does not meet its bug.
        if (is_expected(each.name) != expected || each.repairs ||
            suspects_.cleared.contains(each.name)) {
          continue;
        }
        if (std::optional<Located> found = try_switch(i)) {
          return found;
        }
      }
    }
    return std::nullopt;
  }

  Trials& trials_;
  MismatchKind kind_;
  const Cause* expected_;
  std::vector<Pipeline> pipelines_;
  Suspects suspects_;
  bool asked_for_results_ = false;
};

}  // namespace

Located Locator::locate(const Program& program, const Mismatch& mismatch, const Cause* expected) {
  if (mismatch.kind == MismatchKind::Hang) {
    return {};
  }
  const std::string plain = text("{}{} {} {} {}", print_program(program), kind_name(mismatch.kind),
                                 static_cast<int>(mismatch.place.part), mismatch.place.index,
                                 static_cast<int>(mismatch.on_fresh_values));
  // An answer that took an expected cause on trust serves only those who expect the same.
  const std::string key =
      expected == nullptr ? plain : text("{}\n{}\n{}", plain, expected->pass, expected->defect);
  const auto remembered = std::ranges::find_if(
      recent_, [&](const auto& each) { return each.first == plain || each.first == key; });
  if (remembered != recent_.end()) {
    return remembered->second;
  }
  Trials trials(session_, layer_, experience_, program, mismatch);
  recent_.emplace_front(key, Search(trials, mismatch.kind, expected).run());
  recent_.resize(std::min(recent_.size(), kRemembered));
  return recent_.front().second;
}

}  // namespace viewsmith::pytorch
