#include "fuzz/minimizer/minimizer.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/program/printer.h"
#include "fuzz/minimizer/callees.h"
#include "fuzz/minimizer/caller_surgery.h"
#include "fuzz/minimizer/confinement.h"
#include "fuzz/minimizer/cost.h"
#include "fuzz/minimizer/passes/passes.h"

namespace viewsmith {
namespace minimizer {
namespace {

// Those that win most for one test come first.
constexpr auto kPasses = std::to_array<Pass>({drop_caller,
                                              slice_to_focus,
                                              drop_chunks,
                                              drop_outputs_and_inputs,
                                              drop_mechanisms,
                                              stop_early,
                                              simplify_caller,
                                              lift_statements,
                                              bypass_statements,
                                              simplify_writes,
                                              simplify_calls,
                                              simplify_callees,
                                              simplify_layouts,
                                              simplify_dtypes,
                                              simplify_reads,
                                              simplify_views,
                                              reset_arguments,
                                              shrink_everything,
                                              drop_axes,
                                              shrink_groups,
                                              shrink_ranks,
                                              shrink_sizes,
                                              shrink_arguments,
                                              simplify_values,
                                              simplify_callers_values,
                                              drop_set_up});

// A program that has passed the checks which cost the predicate nothing.
struct Trial {
  Program program;  // as it is worked on
  Program tidied;
  Observation expected;  // of both, with the record
  TraitSet traits;
  Cost cost;
  size_t text_hash = 0;
  std::optional<Edit> edit;

  // If it is another: confined() may give `tidied` fewer inputs, and bare calls have no items.
  std::optional<Observation> tidied_expected;
};

std::optional<Trial> make_trial(Program program, bool may_refit) {
  if (!is_well_formed(program)) {
    return std::nullopt;
  }
  Observation expected = reference::run_recorded(program);
  if (expected.status != Status::Ok && may_refit && refit_fakes(program)) {
    expected = reference::run_recorded(program);
  }
  if (expected.status != Status::Ok) {
    return std::nullopt;
  }
  Program tidied = tidy(program);
  const FoundTraits found = find_traits(program, expected, traits_tagged(TraitTag::Essential));
  const Cost cost = cost_of(tidied, expected, found.sites);
  Trial trial{std::move(program), std::move(tidied), std::move(expected), found.traits, cost};
  if (trial.tidied.forward().returns_bare) {
    trial.tidied_expected = reference::run_recorded(trial.tidied);
  }
  return trial;
}

Trial first_trial(const Program& program) {
  std::optional<Trial> trial = make_trial(with_all_results(program), false);
  if (!trial) {
    throw InputError("only a program that is ok in the reference can be minimized");
  }
  return std::move(*trial);
}

// Nothing unless the edited program is ok, and has one right answer if it had before.
std::optional<Trial> apply_edit(const Edit& edit, const Trial& from) {
  Program program = from.program;
  if (!edit.apply(program) || !is_well_formed(program)) {
    return std::nullopt;
  }
  follow_results(program, from.program.forward().returns);
  prune(program, from.program, *from.expected.record);
  std::optional<Trial> trial = make_trial(std::move(program), true);
  if (!trial || is_less_certain(trial->expected, from.expected)) {
    return std::nullopt;
  }
  trial->edit = edit;
  return trial;
}

class Search {
 public:
  Search(Trial start, Predicate& predicate, const MinimizeOptions& options)
      : best_(std::move(start)),
        predicate_(predicate),
        options_(options),
        scope_(widened_for(options.scope, best_.tidied)) {}

  std::optional<Minimized> run() {
    const std::optional<Sighting> first =
        options_.first_sighting ? options_.first_sighting : test({best_}).front();
    if (!first) {
      return std::nullopt;
    }
    sighting_ = *first;
    descend();
    Program before_trades = best_.tidied;
    trading_ = true;
    descend();
    Program with_fills = best_.tidied;
    const bool finished = !stopped_;
    prefer_increments();
    return Minimized{std::move(best_.tidied), std::move(before_trades), std::move(with_fills),
                     tests_, finished};
  }

  std::vector<Program> steps_down() {
    trading_ = true;
    std::vector<Program> steps;
    for (std::vector<Trial> trials = next_trials(); !trials.empty(); trials = next_trials()) {
      for (Trial& trial : trials) {
        answers_[trial.text_hash] = std::nullopt;
        steps.push_back(std::move(trial.tidied));
      }
    }
    return steps;
  }

 private:
  // These edits go up in the ordering, so they come once, at the end.
  void prefer_increments() {
    Proposals proposals(best_.program, *best_.expected.record, sighting_.place);
    increment_for_fill(proposals);
    for (const Edit& edit : proposals.edits) {
      std::optional<Trial> trial = apply_edit(edit, best_);
      if (trial && confine(*trial) && !leads_to_other_cause(*trial) && may_go_on() &&
          test({*trial}).front()) {
        best_ = std::move(*trial);
      }
    }
  }

  // An edit that failed is tried again only after all others, and only if something has changed.
  void descend() {
    for (Cost before; std::exchange(before, best_.cost) != best_.cost;) {
      tried_.clear();
      while (may_go_on() && step()) {
      }
    }
  }

  // Programs with a `main` cannot be joined.
  size_t pack_size() const { return best_.program.has_main() ? 1 : predicate_.pack_size(); }

  bool may_go_on() {
    stopped_ = stopped_ || (options_.keep_going && !options_.keep_going(best_.tidied, tests_));
    return !stopped_ && (options_.max_tests == 0 || tests_ < options_.max_tests);
  }

  // Tests the next few edits. False if there are none.
  bool step() {
    std::vector<Trial> trials = next_trials();
    const std::vector<std::optional<Sighting>> sightings = test(trials);
    std::vector<size_t> winners;
    for (size_t i = 0; i < trials.size(); ++i) {
      const std::optional<Sighting>& sighting = sightings[i];
      if (sighting && is_same_failure(trials[i], *sighting)) {
        winners.push_back(i);
        // What was tested ahead must not count, or the result would depend on how far.
        if (pack_size() == 1) {
          break;
        }
      } else if (const std::optional<Edit>& edit = trials[i].edit) {
        tried_.insert(edit->key);
      }
    }
    if (!winners.empty()) {
      std::ranges::sort(winners, {}, [&](size_t i) { return std::pair(trials[i].cost, i); });
      best_ = std::move(trials[winners[0]]);
      sighting_ = sightings[winners[0]].value_or(sighting_);
      combine(trials, std::span(winners).subspan(1));
    }
    return !trials.empty();
  }

  // The other winners of a pack are applied on top of the best, to head the next pack.
  void combine(const std::vector<Trial>& trials, std::span<const size_t> winners) {
    std::vector<Trial> chain;
    for (const size_t winner : winners) {
      if (const std::optional<Edit>& edit = trials[winner].edit) {
        if (std::optional<Trial> next = apply(*edit, chain.empty() ? best_ : chain.back())) {
          next->edit.reset();
          chain.push_back(std::move(*next));
        }
      }
    }
    for (size_t length = chain.size(); length > 1; length /= 2) {
      combined_.push_back(std::move(chain[length - 1]));
    }
  }

  std::vector<Trial> next_trials() {
    const size_t pack = pack_size();
    const size_t wanted = pack > 1 ? pack : predicate_.parallelism();
    std::vector<Trial> trials = std::exchange(combined_, {});
    for (const Pass pass : kPasses) {
      Proposals proposals(best_.program, *best_.expected.record, sighting_.place, scope_.dtypes);
      pass(proposals);
      for (const Edit& edit : proposals.edits) {
        if (tried_.contains(edit.key)) {
          continue;
        }
        std::optional<Trial> trial = apply(edit, best_);
        if (trial && !is_known_to_pass(*trial)) {
          if (std::ranges::count(trials, trial->text_hash, &Trial::text_hash) == 0) {
            trials.push_back(std::move(*trial));
          }
        } else if (trials.empty() || pack > 1) {
          tried_.insert(edit.key);
        }
        if (trials.size() >= wanted) {
          return trials;
        }
      }
    }
    return trials;
  }

  std::optional<Trial> apply(const Edit& edit, const Trial& from) const {
    std::optional<Trial> trial = apply_edit(edit, from);
    const bool is_allowed =
        trial && trial->cost < from.cost && (trading_ || !is_trade(*trial)) && confine(*trial);
    return is_allowed ? std::move(trial) : std::nullopt;
  }

  // Settles the text that is tested. False if no form of it is inside the scope.
  bool confine(Trial& trial) const {
    if (!scope_.is_everything()) {
      std::optional<Candidate> inside = confined(
          {std::move(trial.tidied), trial.tidied_expected.value_or(trial.expected)}, scope_);
      if (!inside) {
        return false;
      }
      trial.tidied = std::move(inside->program);
      trial.tidied_expected = std::move(inside->expected);
    }
    trial.text_hash = std::hash<std::string>{}(print_program(trial.tidied));
    return true;
  }

  // A step to a program that could fail for a reason of its own.
  bool is_trade(const Trial& trial) const {
    return (trial.traits - best_.traits).has_any(traits_tagged(TraitTag::Specific)) ||
           leads_to_other_cause(trial);
  }

  bool leads_to_other_cause(const Trial& trial) const {
    const auto& is_other = options_.is_other_cause;
    return is_other && is_other(trial.traits) && !is_other(best_.traits);
  }

  bool is_same_failure(const Trial& trial, const Sighting& sighting) const {
    return !is_trade(trial) || sighting.evidence == sighting_.evidence ||
           (trial.edit && trial.edit->changes_evidence);
  }

  bool is_known_to_pass(const Trial& trial) const {
    const auto found = answers_.find(trial.text_hash);
    return found != answers_.end() && !found->second;
  }

  std::vector<std::optional<Sighting>> test(const std::vector<Trial>& trials) {
    std::vector<Candidate> candidates;
    std::vector<size_t> hashes;
    for (const Trial& trial : trials) {
      if (!answers_.contains(trial.text_hash)) {
        candidates.push_back({trial.tidied, trial.tidied_expected.value_or(trial.expected)});
        hashes.push_back(trial.text_hash);
      }
    }
    if (!candidates.empty()) {
      std::vector<std::optional<Sighting>> answers = predicate_.test(candidates);
      for (size_t i = 0; i < hashes.size(); ++i) {
        answers_[hashes[i]] = std::move(answers[i]);
      }
      tests_ += std::ssize(candidates);
    }
    std::vector<std::optional<Sighting>> sightings;
    sightings.reserve(trials.size());
    for (const Trial& trial : trials) {
      sightings.push_back(answers_[trial.text_hash]);
    }
    return sightings;
  }

  Trial best_;
  Sighting sighting_;
  Predicate& predicate_;
  const MinimizeOptions& options_;
  Scope scope_;
  std::unordered_set<uint64_t> tried_;
  std::unordered_map<size_t, std::optional<Sighting>> answers_;  // by the hash of the text
  std::vector<Trial> combined_;
  int64_t tests_ = 0;
  bool trading_ = false;
  bool stopped_ = false;
};

class FunctionPredicate : public Predicate {
 public:
  explicit FunctionPredicate(const std::function<bool(const Program&)>& still_fails)
      : still_fails_(still_fails) {}

  std::vector<std::optional<Sighting>> test(std::span<const Candidate> candidates) override {
    std::vector<std::optional<Sighting>> sightings;
    for (const Candidate& candidate : candidates) {
      sightings.push_back(still_fails_(candidate.program) ? std::optional(Sighting{})
                                                          : std::nullopt);
    }
    return sightings;
  }

 private:
  const std::function<bool(const Program&)>& still_fails_;
};

}  // namespace
}  // namespace minimizer

std::optional<Minimized> minimize(const Program& program, Predicate& predicate,
                                  const MinimizeOptions& options) {
  return minimizer::Search(minimizer::first_trial(program), predicate, options).run();
}

std::optional<Minimized> minimize(const Program& program,
                                  const std::function<bool(const Program&)>& still_fails,
                                  const Scope& scope) {
  minimizer::FunctionPredicate predicate(still_fails);
  return minimize(program, predicate, {.scope = scope});
}

std::vector<Program> one_step_smaller(const Program& program) {
  const std::function<bool(const Program&)> never = [](const Program&) { return false; };
  minimizer::FunctionPredicate predicate(never);
  const MinimizeOptions options;
  return minimizer::Search(minimizer::first_trial(program), predicate, options).steps_down();
}

}  // namespace viewsmith
