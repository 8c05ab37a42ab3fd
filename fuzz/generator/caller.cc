#include "fuzz/generator/caller.h"

#include <algorithm>
#include <utility>

#include "core/ops/caller.h"
#include "fuzz/generator/constants.h"
#include "fuzz/generator/habits.h"
#include "fuzz/generator/inputs.h"
#include "fuzz/generator/later_arguments.h"
#include "fuzz/generator/outputs.h"
#include "reference/reference.h"

namespace viewsmith::generator {
namespace {

constexpr int kTriesInMain = 4;

// What `main` does from the end of the first call on.
class CallerWriter {
 public:
  CallerWriter(Builder& b, const FirstArguments& first) : b_(b), first_(first) {}

  // What `main` returns; nothing if it could not do all that the policy asks.
  Variables write(const Variables& first_results) {
    const CallerKind& kind = b_.policy.caller;
    note_call(first_.tensors, first_results);
    if (kind.calls_again) {
      // A compiled call is one node to autograd, so no backward pass meets a call twice.
      const bool trains_each = kind.differentiates && b_.dice.chance(50);
      if (trains_each && !differentiate()) {
        return {};
      }
      change_tensors(45);
      if (!call_again(trains_each)) {
        return {};
      }
    }
    change_tensors(kind.differentiates ? 18 : 30);
    return !kind.differentiates || differentiate() ? shown_ : Variables{};
  }

 private:
  void note_call(const Variables& arguments, const Variables& results) {
    shown_.insert(shown_.end(), results.begin(), results.end());
    for (Variable* result : results) {
      note_tensor(result);
    }
    for (Variable* argument : arguments) {
      note_tensor(argument);
      note_tensor(argument->root);
    }
  }

  void note_tensor(Variable* tensor) {
    for (Variables* list : {&touched_, &undifferentiated_}) {
      if (!tensor->scaffold && std::ranges::count(*list, tensor->object, &Variable::object) == 0) {
        list->push_back(tensor);
      }
    }
  }

  // Plainly: this runs in eager, and only shows whether the call's tensors still belong together.
  void change_tensors(int percent) {
    for (; !touched_.empty() && b_.takes(Trait::CallerWrites, percent); percent /= 2) {
      Variable* tensor = b_.dice.pick(touched_);
      if (tensor->rank() > 0 && tensor->numel() > 0 && b_.dice.chance(30)) {
        tensor = b_.call(aten<"select.int">(), tensor, 0, b_.dice.below(tensor->size().front()));
      }
      if (tensor == nullptr) {
        continue;
      }
      const bool hides = b_.is_leaf(*tensor) || (b_.requires_grad(*tensor) && b_.dice.chance(20));
      const Operator& op = b_.pick_operator(
          {&aten<"mul_.Tensor">(), &aten<"add_.Tensor">(), &aten<"fill_.Scalar">()});
      b_.set_mode(hides ? GradMode::NoGrad : GradMode::Enabled);
      b_.call(op, tensor, small_number(b_, tensor->dtype()));
      b_.set_mode(GradMode::Enabled);
    }
  }

  // Most `forward`s spell their sizes out, so other sizes are tried more often than they succeed.
  // Other aliasing is rare, since compilers get it wrong so often that it would bury the rest.
  Variation draw_variation() {
    const auto odds = [&](Trait trait, int weight) { return b_.allows(trait) ? weight : 0; };
    const int moves = odds(Trait::PartialInput, 1);
    return choose<Variation>(b_.dice,
                             {{Variation::Values, 12},
                              {Variation::None, 14},
                              {Variation::Offsets, moves * odds(Trait::SecondCallOffsets, 26)},
                              {Variation::Strides, moves * odds(Trait::SecondCallStrides, 24)},
                              {Variation::Sizes, odds(Trait::SecondCallSizes, 60)},
                              {Variation::Aliasing, moves * odds(Trait::SecondCallAliasing, 14)}});
  }

  bool call_again(bool is_spent) {
    for (int tries = 0; tries < kTriesInMain; ++tries) {
      const size_t leaves_before = b_.leaves.size();
      const Variables arguments = later_arguments(b_, first_, draw_variation(), is_spent);
      const Variables results = arguments.empty() ? Variables{} : b_.call_forward(arguments);
      if (!results.empty()) {
        note_call(arguments, results);
        return true;
      }
      b_.leaves.resize(leaves_before);
    }
    return false;
  }

  // Results, arguments and their bases. An argument that nothing wrote only adds a constant.
  Variables choose_roots() {
    Variables roots;
    for (Variable* tensor : std::exchange(undifferentiated_, {})) {
      const bool is_result = std::ranges::count(shown_, tensor) > 0;
      if (!b_.requires_grad(*tensor) || (b_.is_leaf(*tensor) && !is_result)) {
        continue;
      }
      // Eager raises for an overwritten tensor only if backward comes by, and a compiler always.
      const bool is_wanted =
          b_.policy.overwrites_saved || roots.empty() || !b_.dice.chance(is_result ? 10 : 30);
      // Where autograd forbids the use of a tensor, it forbids a view too.
      if (is_wanted && b_.call(aten<"alias.default">(), tensor) != nullptr) {
        roots.push_back(tensor);
      }
    }
    return roots;
  }

  // As a loss, a root that has lost its history gives a wrong gradient, and not an error.
  Variable* weighted_total(const Variables& roots, const Variables& weights) {
    Variable* total = nullptr;
    for (size_t i = 0; i < roots.size(); ++i) {
      Variable* term =
          b_.call(aten<"sum.default">(), b_.call(aten<"mul.Tensor">(), roots[i], weights[i]));
      total = i == 0 ? term : b_.call(aten<"add.Tensor">(), total, term);
    }
    return total;
  }

  Variables gradients_of(const Variables& roots) {
    Variables weights;
    for (const Variable* root : roots) {
      weights.push_back(weights_for(b_, root->size(), root->dtype()));
    }
    using Bound = BoundCall<Variable*>;
    Variable* total = b_.dice.chance(25) ? weighted_total(roots, weights) : nullptr;
    return b_.emit(total != nullptr ? Bound(grad_operator(), Variables{total}, b_.leaves)
                                    : Bound(grad_operator(), roots, b_.leaves, weights),
                   Builder::kEveryItem);
  }

  bool differentiate() {
    Variables roots = choose_roots();
    for (int tries = 0; tries < kTriesInMain && !roots.empty(); ++tries) {
      const Variables gradients = gradients_of(roots);
      if (!gradients.empty()) {
        shown_.insert(shown_.end(), gradients.begin(), gradients.end());
        return true;
      }
      if (roots.size() > 1 && !b_.policy.overwrites_saved) {
        roots.erase(roots.begin() + b_.dice.below(std::ssize(roots)));
      }
    }
    return false;
  }

  Builder& b_;
  const FirstArguments& first_;
  Variables shown_;
  Variables touched_;           // the arguments, their bases, and the results
  Variables undifferentiated_;  // those of them since the last backward pass
};

// How a tensor leaves `forward` decides which of a compiler's wrappers handles it.
void vary_outputs(Builder& b, std::vector<Variable*>& outputs) {
  if (!b.written().empty() && b.dice.chance(25)) {
    Variable* written = b.dice.pick(b.written());
    if (!written->scaffold && std::ranges::count(outputs, written) == 0) {
      outputs.push_back(written);
    }
  }
  if (b.dice.chance(10)) {
    outputs = {b.dice.pick(outputs)};
  }
}

}  // namespace

std::optional<Generated> build_with_main(Builder& b, bool records) {
  const Variables arguments = build_inputs(b);
  const auto is_tracked = [&](const Variable* each) { return b.requires_grad(*each); };
  const auto is_odd = [&](const Variable* each) {
    return is_tracked(each) && each->object->overlaps_itself && !b.policy.strains_autograd;
  };
  if (b.policy.caller.makes_leaves &&
      (std::ranges::none_of(arguments, is_tracked) || std::ranges::any_of(arguments, is_odd))) {
    return std::nullopt;
  }
  const FirstArguments first(b, arguments);
  b.begin_forward(arguments);
  build_forward(b);
  std::vector<Variable*> outputs = choose_outputs(b);
  vary_outputs(b, outputs);
  const Variables results =
      b.end_forward(outputs, outputs.size() == 1 && b.takes(Trait::ReturnsBare, 60));
  const Variables shown = CallerWriter(b, first).write(results);
  if (shown.empty()) {
    return std::nullopt;
  }
  // The session cannot take back all that a call which failed has done, so it is not the judge.
  Program program = b.finish_main(shown);
  Observation expected = records ? reference::run_recorded(program) : reference::run(program);
  if (expected.status != Status::Ok || expected.inexact || !expected.convention.empty() ||
      (!expected.overwritten.empty() && !b.policy.overwrites_saved)) {
    return std::nullopt;
  }
  return Generated{std::move(program), std::move(expected)};
}

}  // namespace viewsmith::generator
