#include "targets/baseline.h"

#include <utility>

#include "targets/isolation/isolate.h"

namespace viewsmith {
namespace {

class GatedTarget final : public Target {
 public:
  GatedTarget(std::shared_ptr<Target> own, std::shared_ptr<Target> baseline, bool same_setup)
      : own_(std::move(own)), baseline_(std::move(baseline)), same_setup_(same_setup) {}

  std::string name() const override { return own_->name(); }
  const Contract& contract() const override { return own_->contract(); }
  const Profile* profile() const override { return own_->profile(); }
  size_t batch_size() const override { return own_->batch_size(); }
  bool is_external() const override { return own_->is_external() || baseline_->is_external(); }
  bool is_costly() const override { return own_->is_costly(); }
  bool yields_graphs() const override { return own_->yields_graphs(); }
  Graph graph(const Program& program) override { return own_->graph(program); }
  void describe() override { own_->describe(); }
  void refresh() override { own_->refresh(); }

  // The layer below a pure target runs on copies as that does, and so shows the same bugs.
  Target* baseline() override {
    const Profile* own = own_->profile();
    return own != nullptr && own->is_pure && is_lower_layer() ? own_->lower_layer()
                                                              : baseline_.get();
  }

  Outcome run(const Program& program) override {
    start_baseline(program);
    return own_->run(program);
  }

  std::vector<Outcome> run_batch(std::span<const Program* const> programs) override {
    start_baseline(*programs.front());
    return own_->run_batch(programs);
  }

  Target* lower_layer() override { return is_lower_layer() ? baseline() : own_->lower_layer(); }

  Target* shortcut() override {
    if (!shortcut_ && own_->shortcut() != nullptr) {
      shortcut_ = std::make_unique<GatedTarget>(std::shared_ptr<Target>(own_, own_->shortcut()),
                                                baseline_, same_setup_);
    }
    return shortcut_.get();
  }

  Located locate(const Program& program, const Mismatch& mismatch, const Cause* expected) override {
    return own_->locate(program, mismatch, expected);
  }

  Diagnosis diagnose(const Program& program, MismatchKind kind, bool strict) override {
    return own_->diagnose(program, kind, strict);
  }

 private:
  bool is_lower_layer() {
    const Target* lower = own_->lower_layer();
    return lower != nullptr && same_setup_ && lower->name() == baseline_->name();
  }

  // A baseline that cannot start must not go unnoticed until the day that a program fails.
  void start_baseline(const Program& program) {
    if (!std::exchange(has_started_, true)) {
      baseline()->run(program);
    }
  }

  std::shared_ptr<Target> own_;
  std::shared_ptr<Target> baseline_;
  std::unique_ptr<Target> shortcut_;
  bool same_setup_;
  bool has_started_ = false;
};

}  // namespace

std::unique_ptr<Target> with_baseline(std::shared_ptr<Target> target,
                                      std::shared_ptr<Target> baseline, bool same_setup,
                                      double timeout_seconds) {
  // Nobody isolates an external target, which the pair is if either one is.
  if (baseline->is_external()) {
    target = isolate(std::move(target), timeout_seconds);
  }
  return std::make_unique<GatedTarget>(std::move(target), std::move(baseline), same_setup);
}

}  // namespace viewsmith
