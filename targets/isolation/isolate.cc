#include "targets/isolation/isolate.h"

#include <optional>
#include <utility>

#include "targets/isolation/forked_server.h"
#include "targets/isolation/wire.h"

namespace viewsmith {

void transfer(Wire& wire, Outcome& outcome) {
  wire(outcome.kind, outcome.observation, outcome.message, outcome.impurity, outcome.second_call,
       outcome.frame, outcome.handed_back);
}

void transfer(Wire& wire, Located& located) {
  wire(located.cause, located.owner, located.remaining);
}

namespace {

// To run the program, or to locate its mismatch.
struct Errand {
  Program program;
  std::optional<Mismatch> mismatch;
  std::optional<Cause> expected;
};

void transfer(Wire& wire, Errand& request) {
  wire(request.program, request.mismatch, request.expected);
}

class IsolatedTarget : public Target {
 public:
  IsolatedTarget(std::shared_ptr<Target> inner, double timeout_seconds)
      : inner_(std::move(inner)), timeout_seconds_(timeout_seconds) {}

  std::string name() const override { return inner_->name(); }
  const Contract& contract() const override { return inner_->contract(); }
  Target* baseline() override { return inner_->baseline(); }
  bool yields_graphs() const override { return inner_->yields_graphs(); }
  Graph graph(const Program& program) override { return inner_->graph(program); }

  Diagnosis diagnose(const Program& program, MismatchKind kind, bool strict) override {
    return inner_->diagnose(program, kind, strict);
  }

  Outcome run(const Program& program) override {
    Outcome fatal;
    const std::optional<std::string> answer = ask({program}, time_limit(program), fatal);
    return answer ? decode<Outcome>(*answer) : fatal;
  }

  // A search that crashes or hangs has found nothing. The program's verdict stands.
  Located locate(const Program& program, const Mismatch& mismatch, const Cause* expected) override {
    Outcome fatal;
    const std::optional<std::string> answer =
        ask({program, mismatch, expected != nullptr ? std::optional(*expected) : std::nullopt},
            kSecondsForSearch + kRunsPerSearch * time_limit(program), fatal);
    return answer ? decode<Located>(*answer) : Located{{.pass = std::string(kUnknownPass)}};
  }

 private:
  // A run takes a small part of its limit, so a search needs few times as long.
  static constexpr double kSecondsForSearch = 2;
  static constexpr double kRunsPerSearch = 3;

  std::string answer(const Errand& request) {
    const Cause* expected = request.expected ? &*request.expected : nullptr;
    return request.mismatch ? encode(inner_->locate(request.program, *request.mismatch, expected))
                            : encode(inner_->run(request.program));
  }

  // If there is no answer, `fatal` says why.
  std::optional<std::string> ask(Errand request, double limit, Outcome& fatal) {
    if (!server_ || server_->is_finished()) {
      server_.emplace([this] {
        return [this](const std::string& message) { return answer(decode<Errand>(message)); };
      });
    }
    server_->send(encode(std::move(request)));
    while (!server_->wait_until_readable(limit / 4)) {
      if (server_->has_spent(limit)) {
        server_.reset();
        fatal = {.kind = Outcome::Kind::Hung, .message = text("no answer in {:.3g} s", limit)};
        return std::nullopt;
      }
    }
    std::optional<std::string> received = server_->receive();
    if (!received) {
      fatal = {.kind = Outcome::Kind::Crashed, .message = server_->finish()};
      server_.reset();
    }
    return received;
  }

  double time_limit(const Program& program) const {
    const auto statements =
        static_cast<double>(program.inputs().body.size() + program.forward().body.size());
    return timeout_seconds_ > 0 ? timeout_seconds_ : 10 + 1e-3 * statements;
  }

  std::shared_ptr<Target> inner_;
  double timeout_seconds_;
  std::optional<ForkedServer> server_;
};

}  // namespace

std::shared_ptr<Target> isolate(std::shared_ptr<Target> target, double timeout_seconds) {
  if (target->is_external()) {
    return target;
  }
  return std::make_shared<IsolatedTarget>(std::move(target), timeout_seconds);
}

}  // namespace viewsmith
