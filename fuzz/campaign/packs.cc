#include "fuzz/campaign/packs.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/program/join.h"
#include "fuzz/minimizer/reduction.h"
#include "targets/check.h"

namespace viewsmith::campaign {
namespace {

bool fails(const Verdict& verdict) {
  return verdict.kind == Verdict::Kind::Mismatch || verdict.kind == Verdict::Kind::Inherited;
}

class Batch {
 public:
  Batch(Target& target, std::span<const Candidate> candidates, const PackOptions& options)
      : target_(target),
        shortcut_(options.takes_shortcut ? target.shortcut() : nullptr),
        candidates_(candidates),
        options_(options),
        packed_(check_all(shortcut_ != nullptr ? *shortcut_ : target, candidates, options.strict)),
        tried_(candidates.size()) {}

  std::vector<CheckResult> settle() && {
    std::vector<size_t> passes;
    std::map<std::vector<size_t>, std::vector<size_t>> failing_only_in;
    for (size_t i = 0; i < packed_.size(); ++i) {
      const auto& [verdict, pack, outcome] = packed_[i];
      const bool is_final = pack.empty() && shortcut_ == nullptr;
      if (verdict.kind == Verdict::Kind::Pass && !is_final) {
        passes.push_back(i);
        tried_[i].by_shortcut = shortcut_ != nullptr;
      } else if (!fails(verdict) && pack.size() <= 1) {
        tried_[i].seen = {verdict, {}};
      } else if (is_final && target_.baseline() == nullptr) {
        take(i, verdict);
      } else if (has_enough_failures()) {
        tried_[i].is_put_off = true;
      } else if (!is_nothing_new(i) && !fails(run_alone(i)) && fails(verdict)) {
        failing_only_in[pack].push_back(i);
      }
    }
    for (const auto& [pack, members] : failing_only_in) {
      blame_pack(pack, members);
    }
    if (std::ranges::any_of(tried_, &CheckResult::is_put_off)) {
      for (const size_t member : passes) {
        tried_[member].is_put_off = true;
      }
    } else {
      audit(passes, options_.audits);
    }
    return std::move(tried_);
  }

 private:
  bool has_enough_failures() const {
    const auto failures = std::ranges::count_if(tried_, [](const CheckResult& tried) {
      return tried.seen.verdict.kind == Verdict::Kind::Mismatch;
    });
    return options_.enough_failures > 0 &&
           std::cmp_greater_equal(failures, options_.enough_failures);
  }

  const Verdict& take(size_t member, Verdict verdict) {
    const Candidate& candidate = candidates_[member];
    tried_[member].seen = examine(target_, candidate.program, candidate.expected,
                                  std::move(verdict), options_.search);
    return tried_[member].seen.verdict;
  }

  // Takes a failure on the shortcut, if the baseline or an earlier bug accounts for it. The search
  // for its cause runs the program alone.
  bool is_nothing_new(size_t member) {
    const auto& [verdict, pack, outcome] = packed_[member];
    const bool has_raised = outcome.kind == Outcome::Kind::Raised;
    if (shortcut_ == nullptr || !fails(verdict) ||
        (outcome.kind != Outcome::Kind::Finished && !has_raised)) {
      return false;
    }
    const auto& [program, expected] = candidates_[member];
    // A pack's exception may be a screen's, or the pack's own.
    const std::optional<Outcome> alone =
        has_raised && !pack.empty() ? std::optional(shortcut_->run(program)) : std::nullopt;
    const Outcome& own = alone ? *alone : outcome;
    Search search = options_.search;
    search.outcome = &own;
    Examined seen = examine(*shortcut_, program, expected,
                            check(*shortcut_, program, expected, own, options_.strict), search);
    const bool is_accounted_for = seen.verdict.kind == Verdict::Kind::Inherited ||
                                  (options_.is_repeat && options_.is_repeat(seen.symptom));
    if (is_accounted_for) {
      tried_[member].seen = std::move(seen);
    }
    return is_accounted_for;
  }

  const Verdict& run_alone(size_t member) {
    // Another member may have left the process in a state that makes this one look wrong.
    if (fails(packed_[member].verdict) && packed_[member].pack.size() > 1) {
      target_.refresh();
    }
    const Candidate& candidate = candidates_[member];
    return take(member, check(target_, candidate.program, candidate.expected, options_.strict));
  }

  // `members` failed in the pack, and do not alone.
  void blame_pack(const std::vector<size_t>& pack, const std::vector<size_t>& members) {
    std::optional<Program> joined;
    Examined seen;
    if (pack.size() > 1) {
      std::vector<const Program*> programs;
      programs.reserve(pack.size());
      for (const size_t member : pack) {
        programs.push_back(&candidates_[member].program);
      }
      joined = join_programs(programs);
      target_.refresh();
      seen = examine(target_, *joined, options_.strict, options_.search);
    }
    for (const size_t member : members) {
      CheckResult& tried = tried_[member];
      if (seen.verdict.kind == Verdict::Kind::Mismatch) {
        const bool is_first = member == members.front();
        tried = {seen, is_first ? CheckResult::Packing::Breaks : CheckResult::Packing::BreaksAlike,
                 is_first ? joined : std::nullopt};
      } else if (seen.verdict.kind == Verdict::Kind::Inherited) {
        tried.seen = seen;
      } else if (pack.size() != 1 && shortcut_ == nullptr) {
        // It was seen to be wrong, though that does not repeat. A pack of one ran on a lower layer.
        take(member, packed_[member].verdict);
      }
    }
  }

  void audit(const std::vector<size_t>& passes, size_t audits) {
    const size_t step = audits == 0 ? 0 : (passes.size() + audits - 1) / audits;
    bool has_hidden = false;
    for (size_t at = 0; step > 0 && at < passes.size(); at += step) {
      has_hidden = hid_failure(passes[at]) || has_hidden;
    }
    for (size_t at = 0; has_hidden && at < passes.size(); ++at) {
      if (at % step != 0) {
        hid_failure(passes[at]);
      }
    }
  }

  // A program that is only declined alone was still compared in the pack.
  bool hid_failure(size_t member) {
    const auto& [program, expected] = candidates_[member];
    if (packed_[member].pack.empty()) {  // it ran alone, on the shortcut
      return false;
    }
    if (shortcut_ != nullptr && !fails(check(*shortcut_, program, expected, options_.strict))) {
      return false;
    }
    const Verdict::Kind alone = run_alone(member).kind;
    tried_[member].by_shortcut = false;
    if (alone == Verdict::Kind::Mismatch) {
      tried_[member].packing = CheckResult::Packing::HidFailure;
    } else if (alone != Verdict::Kind::Inherited) {
      tried_[member] = {};
    }
    return alone == Verdict::Kind::Mismatch;
  }

  Target& target_;
  Target* shortcut_;  // null unless the batch ran there
  std::span<const Candidate> candidates_;
  const PackOptions& options_;
  std::vector<Packed> packed_;
  std::vector<CheckResult> tried_;  // each starts as a pass
};

}  // namespace

std::vector<CheckResult> try_packed(Target& target, std::span<const Candidate> candidates,
                                    const PackOptions& options) {
  return Batch(target, candidates, options).settle();
}

}  // namespace viewsmith::campaign
