#include "fuzz/generator/outputs.h"

#include <algorithm>

namespace viewsmith::generator {
namespace {

constexpr int kMostExtraOutputs = 3;

// A variable's `used` flag is cleared to ask for it.
class Outputs {
 public:
  explicit Outputs(Builder& b) : b_(b) {}

  std::vector<Variable*> choose() {
    for (Variable& variable : b_.variables()) {
      variable.used = variable.used || variable.scaffold || is_parameter(variable);
    }
    show_unread_writes();
    show_other_aliases();
    show_bases();
    // Returning an intermediate stops a compiler from removing it, so few are.
    while (extras_left_-- > 0 && b_.dice.chance(22)) {
      b_.pick([](const Variable& each) { return each.scaffold ? 0 : 1; })->used = false;
    }
    std::vector<Variable*> outputs;
    for (Variable& variable : b_.variables()) {
      if (!variable.used) {
        outputs.push_back(&variable);
      }
    }
    if (outputs.empty() || b_.dice.chance(4)) {
      outputs.push_back(outputs.empty() ? b_.visible().front() : b_.dice.pick(outputs));
    }
    if (b_.dice.chance(30)) {
      std::ranges::reverse(outputs);
    }
    return outputs;
  }

 private:
  static bool is_parameter(const Variable& variable) {
    return variable.object->is_input && variable.root == &variable;
  }

  // The caller sees a write to an input anyway.
  void show_unread_writes() {
    for (Variable* written : b_.unread()) {
      Variable* shown = overlap(written->root, written) ? written->root : written;
      shown->used = shown->used && is_parameter(*shown);
    }
  }

  // Another name for bytes that were written: nearly always for one write, and at times for more.
  void show_other_aliases() {
    int odds = 95;
    const std::vector<Variable*>& written = b_.written();
    for (auto write = written.rbegin(); write != written.rend() && extras_left_ > 0; ++write) {
      Variable* alias = b_.pick([&](const Variable& each) {
        if (each.object == (*write)->object || !overlap(&each, *write)) {
          return 0;
        }
        return !each.used ? 12 : each.root == &each ? 4 : 1;
      });
      if (alias != nullptr) {
        alias->used = alias->used && !b_.dice.chance(odds);
        odds = 25;
        --extras_left_;
      }
    }
  }

  // A compiler chooses the memory of an intermediate, and must still return its views as views.
  void show_bases() {
    for (const Variable& view : b_.variables()) {
      Variable* base = view.root;
      if (!view.used && base->used && !base->scaffold && !base->object->is_input &&
          b_.dice.chance(50)) {
        base->used = false;
      }
    }
  }

  Builder& b_;
  int extras_left_ = kMostExtraOutputs;
};

}  // namespace

std::vector<Variable*> choose_outputs(Builder& b) { return Outputs(b).choose(); }

}  // namespace viewsmith::generator
