#include "fuzz/minimizer/defect.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fuzz/minimizer/surgery.h"
#include "targets/check.h"
#include "targets/locating/departure.h"

namespace viewsmith::minimizer {
namespace {

// A longer program is no minimal one, and each of its statements would cost runs.
constexpr size_t kMostStatements = 8;

constexpr std::string_view kToHiddenAlias = "to undeclared alias";

struct Defect {
  std::string words;
  std::string sentence;
};

bool writes_a_list(const Call& call) {
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    if (call.parameter(i).alias.written && !std::holds_alternative<TensorSlot>(call.arguments[i])) {
      return true;
    }
  }
  return false;
}

// It leaves two tensors on one storage, and its schema does not say so.
bool hides_an_alias(const Call& call, const StatementRecord& seen) {
  if (call.op->has(Tag::Rebinds) || seen.results.empty() || seen.operands.empty()) {
    return call.op->has(Tag::Rebinds);
  }
  return call.op->schema.returns.front().alias.set == 0 &&
         seen.results.front().storage == seen.operands.front().storage;
}

class Inquiry {
 public:
  Inquiry(Target& target, const Program& minimal, const TraitSet& essentials, bool strict)
      : target_(target),
        program_(minimal),
        body_(minimal.forward().body),
        essentials_(essentials),
        strict_(strict),
        expected_(reference::run_recorded(minimal)) {}

  std::optional<Defect> find() {
    outcome_ = target_.run(program_);
    outcome_.second_call.clear();  // these are departures from the right program
    if (std::optional<Defect> defect = misread_number()) {
      return defect;
    }
    std::optional<Defect> lost = lost_write();
    if (lost && !lost->words.ends_with(kToHiddenAlias)) {
      return lost;
    }
    // A write to an alias that the target made a copy is lost too.
    std::optional<Defect> wrong = wrong_result();
    return wrong ? wrong : lost;
  }

 private:
  // Whether the target's answer is the very one that the reference gives for another program.
  bool runs_instead(const Program& other) const {
    const Observation meant = reference::run(other);
    if (outcome_.kind != Outcome::Kind::Finished) {
      return outcome_.kind == Outcome::Kind::Raised && meant.status == Status::Error;
    }
    return meant.status == Status::Ok &&
           unexcused(all_departures(meant, outcome_), target_.contract(), other, meant, strict_)
               .empty();
  }

  std::optional<Defect> misread_number() const {
    Program other = program_;
    bool is_changed = false;
    for (Statement& statement : other.forward().body) {
      auto* call = std::get_if<Call>(&statement.action);
      for (size_t i = 0; call != nullptr && i < call->arguments.size(); ++i) {
        auto* number = std::get_if<Scalar>(&call->arguments[i]);
        if (number != nullptr && number->category() == Category::Bool &&
            call->parameter(i).type != ParameterType::Bool) {
          *number = Scalar(number->integer());
          is_changed = true;
        }
      }
    }
    if (!is_changed || !runs_instead(other)) {
      return std::nullopt;
    }
    return Defect{"bool read as int", "acts as if `True` and `False` were 1 and 0"};
  }

  // The first statement that goes wrong, if that is in more than values.
  std::optional<Defect> wrong_result() const {
    if (program_.has_main()) {
      return std::nullopt;  // the failure needs its caller, which a prefix of `forward` has not
    }
    std::vector<Mismatch> last;
    const std::optional<size_t> length = find_departure(program_, [&](const Program& prefix) {
      Verdict verdict = check(target_, prefix, strict_);
      const bool departs = verdict.kind == Verdict::Kind::Mismatch;
      last = departs ? std::move(verdict.mismatches) : last;
      return departs;
    });
    const Call* call = length > 0 ? body_[*length - 1].call() : nullptr;
    if (call == nullptr || !call->op->in_table()) {
      return std::nullopt;
    }
    // Most essentials only bring such a result to light, or give the operand its layout.
    std::string subject = row_of(trait_of(*call->op)).name;
    if (call->op->form == Form::Out && essentials_.has(Trait::ResizedOut)) {
      subject = row_of(Trait::ResizedOut).name;
    } else if (!(essentials_ & traits_tagged(TraitTag::Specific)).has(trait_of(*call->op))) {
      return std::nullopt;
    }
    for (const auto& [kind, aspect] : {std::pair{MismatchKind::Shape, "shape"},
                                       {MismatchKind::Alias, "aliasing"},
                                       {MismatchKind::Layout, "layout"}}) {
      if (std::ranges::count(last, kind, &Mismatch::kind) > 0) {
        return Defect{text("{} {}", subject, aspect),
                      text("first departs from eager in the {} that `{}` leaves", aspect,
                           spelled_name(*call->op))};
      }
    }
    return std::nullopt;
  }

  std::optional<Defect> lost_write() const {
    for (size_t position = 0; position < body_.size(); ++position) {
      if (!is_table_write(body_[position]) || body_[position].result) {
        continue;
      }
      Program other = program_;
      std::vector<Statement>& body = other.forward().body;
      body.erase(body.begin() + static_cast<ptrdiff_t>(position));
      const std::string which = circumstance_of(position);
      if (!which.empty() && outcome_.kind == Outcome::Kind::Finished && runs_instead(other)) {
        return Defect{"write lost " + which, text("acts as if the call of `{}` were not there",
                                                  spelled_name(*body_[position].call()->op))};
      }
    }
    return std::nullopt;
  }

  // What a compiler would have to know of, to keep the write. Empty if that is nothing special.
  std::string circumstance_of(size_t write) const {
    const Statement& statement = body_[write];
    if (statement.mode != GradMode::Enabled) {
      return statement.mode == GradMode::Inference ? "in inference_mode" : "in no_grad";
    }
    if (writes_a_list(*statement.call())) {
      // Between two of its tensors, it is rather their order that is lost.
      return essentials_.has(Trait::AliasedOperands) ? "" : "to list";
    }
    for (size_t position = 0; position < write; ++position) {
      const Call* call = body_[position].call();
      if (call != nullptr && call->op->in_table() &&
          hides_an_alias(*call, expected_.record->statements[position])) {
        return std::string(kToHiddenAlias);
      }
    }
    return "";
  }

  Target& target_;
  const Program& program_;
  const std::vector<Statement>& body_;
  const TraitSet& essentials_;
  bool strict_;
  Observation expected_;
  Outcome outcome_;
};

}  // namespace

void find_defect(Target& target, const Program& minimal, Signature& signature, bool strict) {
  Cause& cause = signature.symptom.cause;
  if (cause.names_a_pass() || is_fatal(signature.symptom.kind) || target.is_costly() ||
      minimal.forward().body.size() > kMostStatements) {
    return;
  }
  if (std::optional<Defect> defect =
          Inquiry(target, minimal, signature.essentials, strict).find()) {
    cause.defect = std::move(defect->words);
    cause.rewrite = std::move(defect->sentence);
  }
}

}  // namespace viewsmith::minimizer
