#include "targets/worker/exec_target.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/ops/autograd_function.h"
#include "core/ops/higher_order.h"
#include "core/program/printer.h"
#include "targets/check.h"
#include "targets/worker/program_data.h"
#include "targets/worker/worker.h"

namespace viewsmith {
namespace {

constexpr double kStartFactor = 4;  // starting may take this many times as long as a program

// Ignoring one of these would leave its author to believe in a check that nobody makes.
void refuse_plugin_fields(const Profile& profile) {
  for (const auto& [name, is_set] : {std::pair{"pack", profile.pack != 1},
                                     {"calls_twice", profile.calls_twice},
                                     {"pure", profile.is_pure},
                                     {"yields_graphs", profile.yields_graphs},
                                     {"component", !profile.component.empty()},
                                     {"below", !profile.below.empty()},
                                     {"screen", !profile.screen.empty()},
                                     {"quick_screen", !profile.quick_screen.empty()},
                                     {"shortcut", profile.has_shortcut},
                                     {"runs", !profile.runs.empty()}}) {
    if (is_set) {
      fail<TargetError>("the profile's \"{}\" is for plug-ins, and not for an exec: worker", name);
    }
  }
}

// These are younger than protocol 2, so a worker gets them only if its profile shows that it has
// heard of them: by their names, or by `callers`.
const Operator* find_unheard_of(const Program& program, const Profile& profile) {
  const auto is_unheard_of = [&](const Operator* op) {
    return (op == &while_operator() || op == &apply_operator()) && !profile.callers &&
           (!profile.operators || std::ranges::count(*profile.operators, op->full_name) == 0);
  };
  for (const Function& function : program.functions) {
    for (const Statement& statement : function.body) {
      if (statement.call() != nullptr && is_unheard_of(statement.call()->op)) {
        return statement.call()->op;
      }
    }
  }
  return nullptr;
}

// What a worker's greeting settles. It is kept, so that judging a crash starts no process.
struct Terms {
  Profile profile;
  Contract contract;
  bool takes_data = false;
  std::string versions;
};

Terms terms_of(const Hello& hello) {
  Terms terms{.profile = hello.profile.value_or(Profile{}),
              .takes_data = hello.profile.has_value(),
              .versions = hello.versions};
  refuse_plugin_fields(terms.profile);
  terms.contract = make_contract(terms.profile);
  if (!hello.skips.empty()) {
    terms.contract.excuses = [skips = hello.skips, others = terms.contract.excuses](
                                 const Mismatch& mismatch, const Program& program,
                                 const Observation& expected) {
      return std::ranges::count(skips, mismatch.kind) > 0 ||
             (others && others(mismatch, program, expected));
    };
  }
  return terms;
}

class ExecTarget final : public Target {
 public:
  ExecTarget(const std::string& command, double seconds)
      : command_(command),
        given_seconds_(seconds),
        worker_(
            [command](const std::string& /*scratch*/) -> std::vector<std::string> {
              return {"/bin/sh", "-c", command};
            },
            seconds_for(Profile{}) * kStartFactor) {}

  std::string name() const override { return "exec:" + command_; }
  const Contract& contract() const override { return terms().contract; }
  const Profile* profile() const override { return &terms().profile; }
  bool is_external() const override { return true; }
  bool is_costly() const override { return terms().profile.is_costly; }

  void describe() override {
    terms();
    worker_.stop();
  }

  Outcome run(const Program& program) override {
    if (program.has_main() && !terms().profile.callers) {  // not even under --strict
      return {.kind = Outcome::Kind::Unsupported, .message = "the worker does not run a `main`"};
    }
    if (const Operator* op = find_unheard_of(program, terms().profile)) {
      return {.kind = Outcome::Kind::Unsupported,
              .message = text("the worker's profile does not name `{}`", op->full_name)};
    }
    Answer answer = worker_.ask({.programs = {print_program(program)},
                                 .data = terms().takes_data ? program_data(program) : ""},
                                seconds_for(terms().profile));
    if (answer.exhausted) {
      fail<TargetError>("the worker seems to have run out of memory or disk, twice: {}",
                        answer.message);
    }
    return take_outcome(answer, 0);
  }

  Diagnosis diagnose(const Program& program, MismatchKind kind, bool strict) override {
    worker_.stop();
    const Verdict again = check(*this, program, strict);
    return {.flaky = std::ranges::count(again.mismatches, kind, &Mismatch::kind) == 0,
            .versions = terms().versions};
  }

 private:
  double seconds_for(const Profile& profile) const {
    return given_seconds_ > 0 ? given_seconds_ : profile.timeout_seconds;
  }

  const Terms& terms() const {
    if (!terms_) {
      terms_ = terms_of(worker_.hello());
    }
    return *terms_;
  }

  std::string command_;
  double given_seconds_;
  mutable Worker worker_;  // a question about the target may start it
  mutable std::optional<Terms> terms_;
};

}  // namespace

std::unique_ptr<Target> make_exec_target(const std::string& command, double timeout_seconds) {
  return std::make_unique<ExecTarget>(command, timeout_seconds);
}

}  // namespace viewsmith
