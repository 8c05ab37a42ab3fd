#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/program/join.h"
#include "core/program/printer.h"
#include "reference/reference.h"
#include "targets/target.h"

namespace viewsmith {

inline bool forward_has(const Program& program, const std::string& word) {
  return print_function(program.forward(), program.functions).find(word) != std::string::npos;
}

// A built-in target as a foreign backend would be: it cannot say where it goes wrong.
class WithoutStages : public Target {
 public:
  explicit WithoutStages(std::unique_ptr<Target> inner) : inner_(std::move(inner)) {}

  std::string name() const override { return inner_->name(); }
  Outcome run(const Program& program) override { return inner_->run(program); }

 private:
  std::unique_ptr<Target> inner_;
};

// Stands in for a compiler. It starts from the result of its lower layer, or else the reference's,
// and its flaw sees the whole function that was compiled: a pack, or the program alone.
class FakeBackend : public Target {
 public:
  using Flaw = std::function<void(const Program& compiled, Outcome&)>;

  FakeBackend(std::string name, Flaw flaw, std::shared_ptr<FakeBackend> lower = nullptr)
      : name_(std::move(name)), flaw_(std::move(flaw)), lower_(std::move(lower)) {}

  std::string name() const override { return name_; }
  bool is_external() const override { return true; }
  size_t batch_size() const override { return 8; }
  Target* lower_layer() override { return lower_.get(); }
  Outcome run(const Program& program) override { return run_inside(program, program); }
  Target* shortcut() override { return shortcut_.get(); }

  void add_shortcut(Flaw flaw) {
    shortcut_ = std::make_shared<FakeBackend>(name_, std::move(flaw), lower_);
  }

  std::vector<Outcome> run_batch(std::span<const Program* const> programs) override {
    std::vector<size_t> members;
    std::vector<const Program*> packed;
    for (size_t i = 0; i < programs.size(); ++i) {
      if (!programs[i]->has_main()) {
        members.push_back(i);
        packed.push_back(programs[i]);
      }
    }
    const Program pack = packed.empty() ? Program() : join_programs(packed);
    std::vector<Outcome> outcomes;
    for (const Program* program : programs) {
      outcomes.push_back(run_inside(program->has_main() ? *program : pack, *program));
      outcomes.back().pack = program->has_main() ? std::vector<size_t>() : members;
    }
    return outcomes;
  }

  // Makes an element of each output wrong: the first, or the last.
  static void spoil(Outcome& outcome, bool last = false) {
    for (ObservedTensor& output : outcome.observation.outputs) {
      const int64_t count = output.layout.numel();
      if (count > 0) {
        const int64_t at = last ? count - 1 : 0;
        encode_element(output.layout.dtype, Scalar(int64_t{output.value(at).real() == 0 ? 1 : 0}),
                       &output.elements[at * item_size(output.layout.dtype)]);
      }
    }
  }

  static Flaw spoils(const std::string& word, bool last = false) {
    return [word, last](const Program& compiled, Outcome& outcome) {
      if (forward_has(compiled, word)) {
        spoil(outcome, last);
      }
    };
  }

  static Flaw raises(const std::string& word, const std::string& frame) {
    return [word, frame](const Program& compiled, Outcome& outcome) {
      if (forward_has(compiled, word)) {
        outcome = {.kind = Outcome::Kind::Raised, .message = "IndexError: no", .frame = frame};
      }
    };
  }

  static Flaw flawless() {
    return [](const Program&, Outcome&) {};
  }

 private:
  Outcome run_inside(const Program& compiled, const Program& program) {
    Outcome outcome = lower_ ? lower_->run_inside(compiled, program)
                             : Outcome{.observation = reference::run(program)};
    flaw_(compiled, outcome);
    return outcome;
  }

  std::string name_;
  Flaw flaw_;
  std::shared_ptr<FakeBackend> lower_;
  std::shared_ptr<FakeBackend> shortcut_;
};

}  // namespace viewsmith
