#include "targets/torch/plugin_target.h"

#include <utility>

#include "targets/torch/diagnose.h"
#include "targets/torch/locate.h"
#include "targets/torch/packing.h"
#include "targets/torch/sequence.h"

namespace viewsmith::pytorch {
namespace {

// Its layers and causes are those of the target that it stands in for.
class Shortcut final : public Target {
 public:
  Shortcut(Target& full, Session& session) : full_(full), session_(session) {}

  std::string name() const override { return full_.name(); }
  const Profile* profile() const override { return full_.profile(); }
  const Contract& contract() const override { return full_.contract(); }
  bool is_external() const override { return true; }
  bool is_costly() const override { return full_.is_costly(); }
  size_t batch_size() const override { return full_.batch_size(); }
  void refresh() override { full_.refresh(); }
  Target* lower_layer() override { return full_.lower_layer(); }

  Outcome run(const Program& program) override {
    return session_.run(program, name(), Session::Calls::Both, "", Session::Route::Shortcut);
  }

  std::vector<Outcome> run_batch(std::span<const Program* const> programs) override {
    return run_packed(session_, name(), programs, Session::Route::Shortcut);
  }

  Located locate(const Program& program, const Mismatch& mismatch, const Cause* expected) override {
    return full_.locate(program, mismatch, expected);
  }

 private:
  Target& full_;
  Session& session_;
};

class PluginTarget final : public Target {
 public:
  PluginTarget(std::string name, std::shared_ptr<Session> session)
      : name_(std::move(name)), session_(std::move(session)) {}

  std::string name() const override { return name_; }
  const Profile* profile() const override { return &session_->profile(name_); }
  void describe() override { session_->describe(); }
  bool is_external() const override { return true; }
  bool is_costly() const override { return profile()->is_costly; }
  size_t batch_size() const override { return profile()->pack; }
  bool yields_graphs() const override { return profile()->yields_graphs; }
  Graph graph(const Program& program) override { return session_->trace(program, name_); }
  void refresh() override { session_->refresh(); }

  const Contract& contract() const override {
    if (!contract_) {
      contract_ = make_contract(*profile());
    }
    return *contract_;
  }

  Target* lower_layer() override {
    if (!lower_ && !profile()->below.empty()) {
      // Importing a compiler may change PyTorch, and its bugs would then pass for PyTorch's.
      const bool is_pytorch = session_->settings().kind == Settings::Kind::Pytorch;
      lower_ = std::make_unique<PluginTarget>(profile()->below,
                                              is_pytorch ? session_ : session_->without_target());
    }
    return lower_.get();
  }

  Target* shortcut() override { return session_->has_shortcut(name_) ? &shortcut_ : nullptr; }

  Outcome run(const Program& program) override {
    return is_sequence() ? run_in_turn(program).outcome : session_->run(program, name_);
  }

  std::vector<Outcome> run_batch(std::span<const Program* const> programs) override {
    if (!is_sequence()) {
      return run_packed(*session_, name_, programs);
    }
    std::vector<Outcome> outcomes;
    for (LayerOutcome& each : run_sequence(*session_, profile()->runs, contract(), programs)) {
      outcomes.push_back(std::move(each.outcome));
    }
    return outcomes;
  }

  Located locate(const Program& program, const Mismatch& mismatch, const Cause* expected) override {
    return is_sequence() ? Located{} : locator_.locate(program, mismatch, expected);
  }

  Diagnosis diagnose(const Program& program, MismatchKind kind, bool strict) override {
    const std::string layer = is_sequence() ? run_in_turn(program).layer : name_;
    return diagnose_finding(*session_, *this, layer, program, kind, strict);
  }

 private:
  bool is_sequence() const { return !profile()->runs.empty(); }

  LayerOutcome run_in_turn(const Program& program) {
    const Program* const alone = &program;
    return std::move(run_sequence(*session_, profile()->runs, contract(), {&alone, 1}).front());
  }

  std::string name_;
  std::shared_ptr<Session> session_;
  mutable std::optional<Contract> contract_;
  std::unique_ptr<Target> lower_;
  Locator locator_{*session_, *this};
  Shortcut shortcut_{*this, *session_};
};

}  // namespace

std::unique_ptr<Target> make_plugin_target(Settings settings) {
  std::string name = settings.target;
  return std::make_unique<PluginTarget>(std::move(name),
                                        std::make_shared<Session>(std::move(settings)));
}

}  // namespace viewsmith::pytorch
