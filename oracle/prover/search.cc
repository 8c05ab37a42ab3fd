#include "oracle/prover/search.h"

#include <algorithm>
#include <utility>

#include "oracle/compare.h"
#include "oracle/elements.h"
#include "oracle/prover/candidates.h"
#include "reference/reference.h"

namespace viewsmith::prover {
namespace {

using Evidence = ProofOptions::Evidence;

// Budgets, so that a search costs about as much as a few runs of a large program.
constexpr double kElementsRun = 4e6;
constexpr int64_t kLeastRuns = 4;
constexpr int64_t kMostRuns = 96;
constexpr int64_t kTermsEvaluated = 2'000'000;
constexpr int64_t kMostDraws = 2048;
constexpr size_t kMostPairsTried = 32;
constexpr size_t kMostVariablesShrunk = 64;

// compare() lets the two zeros pass, and rounding where a program is inexact.
void find_other_bits(MismatchKind kind, Place::Part part,
                     const std::vector<ObservedTensor>& expected,
                     const std::vector<ObservedTensor>& actual, std::vector<Mismatch>& found) {
  for (size_t i = 0; i < std::min(expected.size(), actual.size()); ++i) {
    const Layout& layout = expected[i].layout;
    if (layout.dtype != actual[i].layout.dtype || layout.size != actual[i].layout.size) {
      continue;
    }
    for (int64_t position = 0, count = layout.numel(); position < count; ++position) {
      const Scalar want = expected[i].value(position);
      const Scalar got = actual[i].value(position);
      if (want != got) {
        found.push_back({.kind = kind,
                         .place = {part, static_cast<int32_t>(i)},
                         .position = position,
                         .expected = show_element(layout.dtype, want),
                         .actual = show_element(layout.dtype, got)});
        break;
      }
    }
  }
}

// Only this gives a refutation, and only from two runs of the reference.
std::optional<Proof> confirm(const Program& first, const Program& second,
                             const ProofOptions& options) {
  const Observation expected = reference::run(first);
  if (expected.status != Status::Ok || (expected.inexact && options.evidence == Evidence::Exact)) {
    return std::nullopt;
  }
  const Observation actual = reference::run(second);
  Proof proof{.kind = Proof::Kind::Refuted,
              .evidence = expected.inexact ? Evidence::Tolerance : Evidence::Exact};
  const auto counts = [&] {
    if (options.excuses) {
      std::erase_if(proof.mismatches, options.excuses);
    }
    return !proof.mismatches.empty();
  };
  if (actual.status == Status::Ok) {
    proof.mismatches = compare(expected, actual);
    if (!counts() && options.evidence == Evidence::Bits) {
      proof.evidence = Evidence::Bits;
      find_other_bits(MismatchKind::Value, Place::Part::Output, expected.outputs, actual.outputs,
                      proof.mismatches);
      find_other_bits(MismatchKind::Input, Place::Part::Input, expected.inputs, actual.inputs,
                      proof.mismatches);
    }
  } else if (actual.status != Status::Invalid) {
    proof.mismatches = {{.kind = MismatchKind::Exception,
                         .expected = "a result",
                         .actual = text("{}: {}", status_name(actual.status), actual.message)}};
  }
  if (!counts()) {
    return std::nullopt;
  }
  proof.counterexample = first;
  return proof;
}

// Draws inputs, and runs the reference on those for which the terms say that it is worth it.
class Trials {
 public:
  explicit Trials(const Search& search)
      : search_(search),
        workspace_(search.workspace),
        bytes_(workspace_.given_bytes),
        evaluate_(workspace_.terms, bytes_) {
    double work = static_cast<double>(workspace_.visits()) + 2 * workspace_.products;
    for (const Bytes& storage : bytes_) {
      work += static_cast<double>(storage.size());
    }
    runs_ = std::clamp(static_cast<int64_t>(kElementsRun / (work + 1)), kLeastRuns, kMostRuns);
  }

  void follow(std::span<const Difference> differences) {
    std::vector<Value> roots;
    for (const Difference& difference : differences) {
      if (difference.requirement) {
        roots.push_back({*difference.requirement, workspace_.terms[*difference.requirement].dtype});
      }
      blind_ = blind_ || difference.pairs.empty();
      for (size_t i = 0; i < difference.pairs.size() && pairs_.size() < kMostPairsTried; ++i) {
        pairs_.push_back(difference.pairs[i]);
        roots.insert(roots.end(), {pairs_.back().expected, pairs_.back().actual});
      }
    }
    for (const Decision& decision : workspace_.path) {
      roots.push_back({decision.condition, DType::Bool});
    }
    blind_ = blind_ || !std::ranges::all_of(roots, [&](Value root) { return can_evaluate(root); });
    const Support support = support_of(workspace_.terms, roots);
    if (!support.variables.empty()) {
      try_values(support, std::clamp(kTermsEvaluated / support.terms, kLeastRuns, kMostDraws));
    }
  }

  // The terms that differ first may be equal, and others not.
  void try_everything() {
    pairs_.clear();
    blind_ = true;
    follows_path_ = false;
    const Support support =
        whole_support(workspace_.arguments, workspace_.as_given.storages_read());
    if (!best_ && !support.variables.empty()) {
      try_values(support, runs_);
    }
  }

  std::optional<Proof> take() { return std::move(best_); }

 private:
  bool can_evaluate(Value value) const {
    return !workspace_.terms[value.term].has(Term::kUnevaluable);
  }

  // Each quarter of the draws has its share of the runs.
  void try_values(const Support& support, int64_t draws) {
    bytes_ = workspace_.given_bytes;
    Candidates candidates(workspace_.arguments, support, draws);
    int64_t runs = 0;
    for (int64_t draw = 0; draw < draws; ++draw) {
      candidates.draw(bytes_);
      if (runs >= runs_ * (4 * draw / draws + 1) / 4 || !is_promising()) {
        continue;
      }
      ++runs;
      if (!blind_ && support.variables.size() <= kMostVariablesShrunk) {
        shrink(support, candidates);
      }
      std::optional<Proof> proof =
          confirm(with_inputs(search_.first, workspace_.arguments, bytes_),
                  with_inputs(search_.second, workspace_.arguments, bytes_), search_.options);
      if (proof && (!best_ || proof->evidence < best_->evidence)) {
        best_ = std::move(proof);
      }
      if (best_ && best_->evidence == Evidence::Exact) {
        return;
      }
    }
  }

  bool is_promising() {
    evaluate_.forget();
    const auto is_taken = [&](const Decision& decision) {
      const Value condition{decision.condition, DType::Bool};
      return !can_evaluate(condition) || (evaluate_(condition).bits != 0) == decision.holds;
    };
    const auto differs = [&](const TermPair& pair) {
      const reference::Number want = evaluate_(pair.expected);
      const reference::Number got = evaluate_(pair.actual);
      return want.known() &&
             (!got.known() || reference::scalar_of(want) != reference::scalar_of(got));
    };
    return (!follows_path_ || std::ranges::all_of(workspace_.path, is_taken)) &&
           (blind_ || std::ranges::any_of(pairs_, differs));
  }

  // Keeps only the changes that the difference needs.
  void shrink(const Support& support, const Candidates& candidates) {
    for (const Variable& variable : support.variables) {
      std::byte* element = &bytes_[variable.storage][variable.byte];
      const Bytes drawn(element, element + item_size(variable.dtype));
      candidates.put_back(variable, bytes_);
      if (!std::equal(drawn.begin(), drawn.end(), element) && !is_promising()) {
        std::ranges::copy(drawn, element);
      }
    }
  }

  const Search& search_;
  const Workspace& workspace_;
  std::vector<Bytes> bytes_;
  Evaluator evaluate_;
  int64_t runs_ = 0;
  std::vector<TermPair> pairs_;
  bool blind_ = false;  // the terms cannot tell a counterexample
  bool follows_path_ = true;
  std::optional<Proof> best_;
};

}  // namespace

std::optional<Proof> Search::try_given_inputs() const {
  std::optional<Proof> proof =
      share_inputs ? confirm(first, second, options)
                   : confirm(first, with_inputs(second, workspace.arguments, workspace.given_bytes),
                             options);
  if (proof) {
    proof->on_given_inputs = true;
  }
  return proof;
}

std::optional<Proof> Search::try_other_inputs(std::span<const Difference> differences) const {
  Trials trials(*this);
  trials.follow(differences);
  trials.try_everything();
  return trials.take();
}

}  // namespace viewsmith::prover
