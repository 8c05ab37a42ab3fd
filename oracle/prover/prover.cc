#include "oracle/prover/prover.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/program/effects.h"
#include "oracle/prover/readings.h"
#include "oracle/prover/search.h"
#include "oracle/prover/term_text.h"
#include "reference/reference.h"

namespace viewsmith {
namespace prover {
namespace {

constexpr size_t kMostDifferencesNoted = 4;
constexpr int kMostPathsSearched = 4;

// Past this, the reference's `mm` would take longer than the proof.
constexpr double kMostProductsChecked = 4e6;

bool has_call(const Program& program, bool (*test)(const Call&)) {
  return std::ranges::any_of(program.functions, [&](const Function& function) {
    return std::ranges::any_of(function.body, [&](const Statement& statement) {
      return statement.call() != nullptr && test(*statement.call());
    });
  });
}

// `set_` keeps the dtype of `self`, whatever that of its source.
bool may_view_another_dtype(const Call& call) {
  return call.op->has(Tag::Retypes) ||
         (call.op->has(Tag::AddressesStorage) && call.find("source") != nullptr);
}

bool is_opaque(const Call& call) { return call.op->family == Family::Opaque; }

// Tries each path through the `cond`s of both programs.
class Prover {
 public:
  Prover(const Program& first, const Program& second, const Arguments& arguments,
         const ProofOptions& options, bool share_inputs)
      : first_(first),
        second_(second),
        options_(options),
        has_opaque_calls_(has_call(first, is_opaque) || has_call(second, is_opaque)),
        workspace_(arguments, options.max_visits,
                   has_opaque_calls_ || has_call(first, may_view_another_dtype) ||
                       has_call(second, may_view_another_dtype) ||
                       std::ranges::any_of(arguments.storages, &Arguments::Storage::mixed)),
        search_{workspace_, first, second, options, share_inputs} {}

  Proof run() && {
    Proof proof = decide();
    proof.paths = paths_;
    proof.terms = workspace_.terms.size();
    return proof;
  }

 private:
  Proof decide() {
    pending_.emplace_back();
    while (!pending_.empty() && !refutation_ && searches_ < kMostPathsSearched) {
      workspace_.path = std::move(pending_.back());
      pending_.pop_back();
      if (!try_next_path()) {
        break;
      }
    }
    if (refutation_) {
      return std::move(*refutation_);
    }
    if (!compared_ && obstacles_.empty()) {
      return {.kind = Proof::Kind::NotOk, .notes = {failure_}};
    }
    if (!options_.vouched_for && !has_opaque_calls_ &&
        workspace_.products <= kMostProductsChecked) {
      if (const Observation seen = reference::run(first_); seen.status != Status::Ok) {
        return {.kind = Proof::Kind::NotOk, .notes = {seen.message}};
      }
    }
    return obstacles_.empty() ? proved() : Proof{.notes = obstacles_, .past_limit = only_limits_};
  }

  // False if there is no room for it.
  bool try_next_path() {
    if (++paths_ > kMaxPaths) {
      note_obstacle(text("the branches make more than {} paths", kMaxPaths), /*past_limit=*/true);
      return false;
    }
    try {
      try_path();
      return true;
    } catch (const LimitError& error) {
      if (paths_ == 1) {
        throw;
      }
      note_obstacle(text("on path {} through the branches: {}", paths_, error.what()),
                    /*past_limit=*/true);
      return false;
    }
  }

  void try_path() {
    const size_t decided = workspace_.path.size();
    const Run expected = run_forward(workspace_, first_);
    const Run actual =
        expected.end == Run::End::Returned ? run_forward(workspace_, second_) : Run();
    const Path& path = workspace_.path;
    for (size_t i = decided; i < path.size(); ++i) {
      Path& other = pending_.emplace_back(path.begin(), path.begin() + std::ptrdiff_t(i) + 1);
      other.back().holds = !other.back().holds;
    }
    if (expected.end == Run::End::Failed) {
      failure_ = expected.reason;
    } else if (expected.end == Run::End::Undecided) {
      note_obstacle("in the first program, " + expected.reason, expected.past_limit);
    } else if (actual.end != Run::End::Returned) {
      note_obstacle("in the second program, " + actual.reason, actual.past_limit);
    } else {
      compare_runs(expected, actual, /*path_grew=*/path.size() > decided);
    }
  }

  void compare_runs(const Run& expected, const Run& actual, bool path_grew) {
    std::vector<Difference> differences;
    try {
      differences = find_differences(workspace_, expected, actual);
    } catch (const AlwaysUndefined& undefined) {
      failure_ = undefined.what();
      return;
    }
    if (options_.excuses) {
      std::erase_if(differences,
                    [&](const Difference& each) { return options_.excuses(each.mismatch); });
    }
    if (differences.empty()) {
      compared_ = true;
      has_requirements_ = has_requirements_ || !expected.requirements.empty();
    } else if (path_grew) {
      // A `where` on a condition that was decided later may account for them.
      pending_.push_back(workspace_.path);
    } else {
      only_limits_ = false;
      search(differences);
      const TermWriter writer(workspace_, first_);
      for (size_t i = 0; !refutation_ && i < differences.size(); ++i) {
        note(writer.describe(differences[i], expected));
      }
    }
  }

  void note_obstacle(std::string reason, bool past_limit) {
    only_limits_ = only_limits_ && past_limit;
    search(std::array{Difference()});
    note(std::move(reason));
  }

  void note(std::string obstacle) {
    if (obstacles_.size() < kMostDifferencesNoted &&
        std::ranges::count(obstacles_, obstacle) == 0) {
      obstacles_.push_back(std::move(obstacle));
    }
  }

  // The reference cannot run an opaque operator, and so can confirm nothing about one.
  void search(std::span<const Difference> differences) {
    const bool is_first = searches_++ == 0;
    if (has_opaque_calls_) {
      return;
    }
    if (is_first) {
      refutation_ = search_.try_given_inputs();
    }
    if (!refutation_ || refutation_->evidence == ProofOptions::Evidence::Bits) {
      std::optional<Proof> other = search_.try_other_inputs(differences);
      if (other && (!refutation_ || other->evidence < refutation_->evidence)) {
        refutation_ = std::move(other);
      }
    }
  }

  Proof proved() const {
    Proof proof{.kind = Proof::Kind::Proved, .fixed_a_count = workspace_.counted_a_mask};
    proof.fixed_inputs = arguments_holding(workspace_.arguments, workspace_.as_given.bytes_read());
    if (!proof.fixed_inputs.empty()) {
      proof.notes.push_back(text("indices read from {} are fixed at their given values",
                                 names_of(proof.fixed_inputs)));
    }
    if (proof.fixed_a_count) {
      proof.notes.push_back(
          text("a mask decides a size, so its count is fixed at the given one; it depends on {}",
               names_of(arguments_holding(workspace_.arguments, workspace_.mask_sources))));
    }
    if (!workspace_.uninterpreted.empty()) {
      std::string names;
      for (const std::string& name : workspace_.uninterpreted) {
        names += text("{}{}", names.empty() ? "" : ", ", name);
      }
      proof.notes.push_back("uninterpreted, as functions of their operands' values: " + names);
    }
    if (!workspace_.guesses.empty()) {
      proof.notes.emplace_back(
          "some strides are not certain; the same calls on the same layouts are taken to give the "
          "same ones");
    }
    if (workspace_.adds_floats) {
      proof.notes.emplace_back("floats are summed in row-major order; PyTorch may round otherwise");
    }
    if (has_requirements_ || !failure_.empty()) {
      proof.notes.emplace_back(
          "values on which the first program fails or is undefined are left out");
    }
    return proof;
  }

  std::string names_of(const std::vector<int32_t>& inputs) const {
    const TermWriter writer(workspace_, first_);
    std::string names;
    for (const int32_t input : inputs) {
      names += text("{}`{}`", names.empty() ? "" : ", ", writer.input_name(input));
    }
    return names;
  }

  const Program& first_;
  const Program& second_;
  const ProofOptions& options_;
  bool has_opaque_calls_;
  Workspace workspace_;
  Search search_;

  std::vector<Path> pending_;
  int64_t paths_ = 0;
  int searches_ = 0;
  bool compared_ = false;  // on some path both returned, and agreed
  bool has_requirements_ = false;
  std::string failure_;  // why the first program fails on some path
  std::vector<std::string> obstacles_;
  bool only_limits_ = true;  // each obstacle is a stated limit
  std::optional<Proof> refutation_;
};

// Goes by layouts alone, so that a proof that is too large is refused before any work.
void check_size(const Program& first, const Program& second, int64_t max_visits) {
  const Arguments none;
  Workspace workspace(none, max_visits, false);
  workspace.counts_only = true;
  for (const Program* program : {&first, &second}) {
    if (const std::optional<CallFault> fault = find_call_fault(*program)) {
      throw LimitError(fault->cause);
    }
    count_visits(workspace, *program);
  }
}

Arguments read_alike_arguments(const Program& second, const Arguments& arguments) {
  std::optional<Arguments> others = read_arguments(second);
  if (!others) {
    fail<InputError>("the second program's inputs() is not ok: {}", reference::run(second).message);
  }
  if (const std::optional<std::string> difference = find_layout_difference(arguments, *others)) {
    fail<InputError>("the two programs must take inputs of the same layouts, but {}", *difference);
  }
  return std::move(*others);
}

}  // namespace
}  // namespace prover

std::string_view proof_name(Proof::Kind kind) {
  constexpr std::array<std::string_view, 4> kNames{"proved", "refuted", "unknown", "not ok"};
  return kNames[static_cast<size_t>(kind)];
}

Proof prove(const Program& first, const Program& second, const ProofOptions& options) {
  if (first.has_main() || second.has_main()) {
    fail<LimitError>(
        "a proof is about one call, so it takes programs with `inputs`, and no `main`");
  }
  if (!options.vouched_for) {
    prover::check_size(first, second, options.max_visits);
  }
  const std::optional<prover::Arguments> arguments = prover::read_arguments(first);
  if (!arguments) {
    return {.kind = Proof::Kind::NotOk, .notes = {reference::run(first).message}};
  }
  if (options.vouched_for) {
    // The second was made from the first, and so has its attributes.
    Proof proof = prover::Prover(first, second, *arguments, options, /*share_inputs=*/true).run();
    prover::account_for_readings(proof, first.reading, {}, *arguments, *arguments, false);
    return proof;
  }
  const prover::Arguments others = prover::read_alike_arguments(second, *arguments);
  Proof proof = prover::Prover(first, second, *arguments, options, *arguments == others).run();
  prover::account_for_readings(proof, first.reading, second.reading, *arguments, others,
                               options.same_attributes);
  return proof;
}

}  // namespace viewsmith
