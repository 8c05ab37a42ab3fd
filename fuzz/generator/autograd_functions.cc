// Subclasses of `torch.autograd.Function`. A `backward` is never the derivative of its `forward`,
// so that a compiler which ignores it shows. It is linear in the gradients, since a compiler may
// run it on zeros where eager would skip it.

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "core/ops/autograd_function.h"
#include "fuzz/generator/mechanisms.h"
#include "fuzz/generator/moves.h"

namespace viewsmith::generator {
namespace {

// A `forward` in the making.
struct ForwardDraft {
  Variables parameters;
  Variables outputs;
  Variables saved;
};

Handles<ValueId> names_in(const Variables& tensors) {
  Handles<ValueId> names;
  for (const Variable* tensor : tensors) {
    names.push_back(tensor->name);
  }
  return names;
}

Variables function_outputs(Builder& callee, const Variables& parameters, bool may_add_one) {
  Variable* first = parameters.front();
  Variables outputs;
  if (!first->read_only) {
    outputs.push_back(write(callee, first, callee.dice.pick(parameters)) != nullptr ? first
                                                                                    : nullptr);
  } else if (callee.dice.chance(25)) {
    outputs.push_back(callee.dice.chance(50) ? first : view_of(callee, first));
  } else {
    outputs.push_back(fresh_result(callee, map_elements(callee, first), {}));
  }
  if (may_add_one && callee.dice.chance(25)) {
    Variable* value = apply_pure_op(callee, callee.dice.pick(parameters));
    outputs.push_back(fresh_result(callee, value, outputs));
  }
  return outputs;
}

class BackwardWriter {
 public:
  BackwardWriter(Builder& b, const ForwardDraft& forward) : b_(b), forward_(forward) {
    for (size_t i = 0; i < forward.outputs.size(); ++i) {
      backward_.parameters.push_back(backward_.add_value(i == 0 ? "g" : "h"));
    }
    if (!forward.saved.empty()) {
      const ValueId all = backward_.add_call(BoundCall<ValueId>(saved_tensors_operator()), "saved");
      saved_ = backward_.add_item(all, 0);
    }
  }

  Function write() && {
    for (int64_t i = 0; i < std::ssize(forward_.parameters); ++i) {
      const Variable& parameter = *forward_.parameters[i];
      const bool wants_one = is_float(parameter.dtype()) && !b_.dice.chance(i == 0 ? 5 : 25);
      if (const std::optional<ValueId> gradient =
              wants_one ? gradient_for(parameter) : std::nullopt) {
        backward_.returns.push_back(*gradient);
      } else {
        backward_.nones.push_back(i);
      }
    }
    drop_dead_statements(backward_);
    return std::move(backward_);
  }

 private:
  // Gives the operand as it is if the operator is out of scope.
  template <class... Args>
  ValueId apply(const Operator& op, ValueId operand, Args&&... others) {
    return b_.may_call(op)
               ? backward_.add_call(BoundCall<ValueId>(op, operand, std::forward<Args>(others)...))
               : operand;
  }

  std::optional<ValueId> gradient_for(const Variable& parameter) {
    const Operator& sum = aten<"sum.default">();
    const Operator& expand = aten<"expand.default">();
    Variable* const* output = b_.dice.weighted(forward_.outputs, [&](const Variable* each) {
      const bool may_spread = b_.may_call(sum) && b_.may_call(expand);
      return !is_float(each->dtype())           ? 0
             : each->size() == parameter.size() ? 4
             : may_spread                       ? 1
                                                : 0;
    });
    if (output == nullptr) {
      return std::nullopt;
    }
    ValueId gradient = backward_.parameters[output - forward_.outputs.data()];
    if ((*output)->size() != parameter.size()) {
      gradient = apply(expand, apply(sum, gradient), parameter.size());
    } else if (parameter.rank() > 0 && b_.dice.chance(25)) {
      gradient = apply(aten<"flip.default">(), gradient, Dims(1, b_.dice.below(parameter.rank())));
    }
    if (!forward_.saved.empty() && forward_.saved.front()->size() == parameter.size()) {
      gradient = apply(aten<"mul.Tensor">(), gradient, saved_);
    }
    return apply(aten<"mul.Tensor">(), gradient, b_.dice.pick({3, 5, 7}));
  }

  Builder& b_;
  const ForwardDraft& forward_;
  Function backward_{.method = Method::Backward};
  ValueId saved_{};
};

// Gives the `forward`, after which the `backward` stands.
std::optional<FunctionRef> define_function(Builder& b, const Variables& arguments, bool is_dirty) {
  std::vector<bool> writable(arguments.size());
  writable.front() = is_dirty;
  const GradMode outside = b.set_mode(stricter(b.mode(), GradMode::NoGrad));
  Builder callee(b, arguments, writable);
  b.set_mode(outside);
  ForwardDraft draft{.parameters = callee.parameters()};
  const bool is_view = arguments.front()->root != arguments.front();
  draft.outputs = function_outputs(callee, draft.parameters, !is_dirty || !is_view);
  if (std::ranges::count(draft.outputs, nullptr) > 0) {
    return std::nullopt;
  }
  if (Variable* kept = b.dice.pick(b.dice.chance(60) ? draft.parameters : draft.outputs);
      kept->dtype() == arguments.front()->dtype() && b.dice.chance(60)) {
    draft.saved.push_back(kept);
  }
  Function forward = callee.finish_callee("Function", draft.outputs);
  forward.method = Method::Forward;
  if (is_dirty) {
    forward.add_effect(
        BoundCall<ValueId>(mark_dirty_operator(), names_in({draft.outputs.front()})));
  }
  if (!draft.saved.empty()) {
    forward.add_effect(BoundCall<ValueId>(save_operator(), names_in(draft.saved)));
  }
  Function backward = BackwardWriter(b, draft).write();
  const FunctionRef added = b.library().add_function(std::move(forward));
  backward.name = b.library().at(added).name + "_backward";
  b.library().add_function(std::move(backward));
  return added;
}

}  // namespace

void apply_function(Builder& b, Variable* tensor) {
  Variable* differentiable = b.requires_grad(*tensor) ? tensor : b.pick([&](const Variable& each) {
    return b.requires_grad(each) && !each.scaffold;
  });
  Variables arguments{nearby(b, differentiable != nullptr ? differentiable : tensor)};
  if (b.dice.chance(45)) {
    const bool aliased = b.dice.chance(30);
    if (Variable* next = further_argument(b, arguments, aliased)) {
      arguments.push_back(next);
    }
  }
  // Without gradients, Dynamo refuses `mark_dirty`.
  const bool is_dirty = !b.is_leaf(*arguments.front()) &&
                        b.takes(Trait::MarkDirty, differentiable != nullptr ? 50 : 20);
  const std::optional<FunctionRef> forward = define_function(b, arguments, is_dirty);
  if (!forward) {
    return;
  }
  const Variables outputs =
      b.emit(BoundCall<Variable*>(apply_operator(), *forward, FunctionRef{forward->position + 1},
                                  arguments),
             2);
  if (is_dirty) {
    arguments.front()->root->used = false;  // so that the write is returned
  }
  if (!outputs.empty() && b.room() > 0 && b.dice.chance(30)) {
    write(b, nearby(b, outputs.front()));
  }
}

}  // namespace viewsmith::generator
