#include "targets/torch/torch_target.h"

#include <utility>

#include "oracle/finding.h"
#include "reference/reference.h"
#include "targets/check.h"
#include "targets/torch/contracts.h"
#include "targets/torch/diagnose.h"
#include "targets/torch/packing.h"
#include "targets/torch/subclass_target.h"

namespace viewsmith::pytorch {
namespace {

std::unique_ptr<Target> make_aot_eager(std::shared_ptr<Session> session);

class TorchTarget final : public Target {
 public:
  TorchTarget(std::string name, Layer layer, std::shared_ptr<Session> session)
      : name_(std::move(name)),
        layer_(layer),
        contract_(make_contract(layer)),
        session_(std::move(session)) {
    if (layer == Layer::Inductor) {
      lower_ = make_aot_eager(session_);
    }
  }

  std::string name() const override { return name_; }
  const Contract& contract() const override { return contract_; }
  bool is_external() const override { return true; }
  Target* lower_layer() override { return lower_.get(); }
  size_t batch_size() const override { return is_traced(layer_) ? kPackSize : 1; }

  Outcome run(const Program& program) override {
    return unless_inherited(program, session_->run(program, layer_));
  }

  std::vector<Outcome> run_batch(std::span<const Program* const> programs) override {
    if (!is_traced(layer_)) {
      return Target::run_batch(programs);
    }
    std::vector<Outcome> outcomes = run_packed(*session_, layer_, programs);
    for (size_t i = 0; i < outcomes.size(); ++i) {
      outcomes[i] = unless_inherited(*programs[i], std::move(outcomes[i]));
    }
    return outcomes;
  }

  bool yields_graphs() const override {
    return layer_ == Layer::Functionalize || layer_ == Layer::FunctionalizeCopy ||
           layer_ == Layer::Export;
  }
  Graph graph(const Program& program) override { return session_->trace(program, layer_); }

  Diagnosis diagnose(const Program& program, MismatchKind kind, bool strict) override {
    return diagnose_finding(*session_, layer_, program, kind, strict);
  }

 private:
  // Messages are not compared: one cause raises differently with and without a backend above it.
  Outcome unless_inherited(const Program& program, Outcome outcome) {
    if (!session_->settings().skip_inherited || layer_ == Layer::AotEager) {
      return outcome;
    }
    const Observation expected = reference::run(program);
    const Verdict own = judge(contract_, program, expected, outcome, false);
    if (own.kind != Verdict::Kind::Mismatch) {
      return outcome;
    }
    const Verdict below =
        judge(contract_, program, expected, session_->run(program, Layer::AotEager), false);
    if (below.kind == Verdict::Kind::Mismatch &&
        gravity(symptom_of(below).kind) == gravity(symptom_of(own).kind)) {
      return {.kind = Outcome::Kind::Unsupported,
              .message = "aot_eager fails it in the same way, so the bug lies below the backend"};
    }
    return outcome;
  }

  std::string name_;
  Layer layer_;
  Contract contract_;
  std::shared_ptr<Session> session_;
  std::unique_ptr<Target> lower_;
};

std::unique_ptr<Target> make_aot_eager(std::shared_ptr<Session> session) {
  return std::make_unique<TorchTarget>("torch-aot-eager", Layer::AotEager, std::move(session));
}

}  // namespace

std::unique_ptr<Target> make_torch_target(std::string name, Settings settings) {
  const Layer layer = settings.layer;
  auto session = std::make_shared<Session>(std::move(settings));
  if (is_on_subclass(layer)) {
    return make_subclass_target(std::move(name), session, make_aot_eager(session));
  }
  return std::make_unique<TorchTarget>(std::move(name), layer, std::move(session));
}

}  // namespace viewsmith::pytorch
