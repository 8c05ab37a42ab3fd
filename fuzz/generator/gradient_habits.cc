#include "fuzz/generator/gradient_habits.h"

#include "fuzz/generator/calls.h"
#include "fuzz/generator/moves.h"
#include "fuzz/generator/operands.h"

namespace viewsmith::generator {
namespace {

// `preferred` if it requires grad, or does not, as wanted. Otherwise another tensor, or null.
Variable* with_need(Builder& b, bool requires_grad, Variable* preferred, const Dims& size) {
  const auto fits = [&](const Variable& each) {
    return !each.scaffold && is_float(each.dtype()) && b.requires_grad(each) == requires_grad;
  };
  if (fits(*preferred)) {
    return preferred;
  }
  return b.pick([&](const Variable& each) {
    return fits(each) ? (each.size() == size ? 4 : 1) * (each.object->is_input ? 3 : 1) : 0;
  });
}

// A plain tensor to go with one that requires grad: best an input, as a module's buffer is.
Variable* plain_beside(Builder& b, Variable* tracked) {
  Variable* plain = with_need(b, false, tracked, tracked->size());
  return plain != nullptr ? plain : map_elements(b, b.call(aten<"detach.default">(), tracked));
}

// A call whose backward needs the values of its operands.
Variable* weigh_by(Builder& b, Variable* tracked, Variable* origin) {
  const Operator& op = b.pick_operator(Menu<const Operator*>{
      {&aten<"mul.Tensor">(), 10},
      {&aten<"mul_.Tensor">(), b.is_leaf(*tracked) ? 0 : 3},
      {&aten<"addcmul.default">(), 2},
      {&aten<"maximum.default">(), 2},
      {&aten<"mm.default">(), 1},
      {&aten<"relu.default">(), 1},
      {&aten<"abs.default">(), 1},
  });
  return apply(b, &op, {.subject = tracked, .origin = origin});
}

// The values change, and the history does not.
void write_behind_autograd(Builder& b, Variable* tracked) {
  if (b.dice.chance(40)) {
    apply_pure_op(b, tracked);
  }
  write_unrecorded(b, nearby(b, tracked));
  if (b.room() > 0 && b.dice.chance(45)) {
    b.dice.chance(50) ? write(b, nearby(b, tracked)) : apply_pure_op(b, any_alias(b, tracked));
  }
}

// One storage then has two histories.
void give_detached_a_history(Builder& b, Variable* tracked) {
  Variable* detached = b.call(aten<"detach.default">(), nearby(b, tracked));
  if (detached == nullptr) {
    return;
  }
  Variable* other = b.pick([&](const Variable& each) {
    return !b.requires_grad(each) ? 0 : each.storage() == tracked->storage() ? 1 : 4;
  });
  write(b, nearby(b, detached), other);
  detached->used = detached->used && b.dice.chance(30);
}

// A plain tensor, and with it its base and its views, comes to require grad.
void give_plain_a_history(Builder& b, Variable* tracked) {
  Variable* plain = plain_beside(b, tracked);
  if (plain == nullptr) {
    return;
  }
  if (b.dice.chance(25)) {
    view_of(b, plain);
  }
  write(b, nearby(b, plain), tracked);
}

// Backward needs values as they were before a write. Eager has them if it saved a tensor that was
// computed from them, which a compiler may choose to compute again.
void change_after_use(Builder& b, Variable* tracked) {
  Variable* changed = b.dice.chance(70) ? plain_beside(b, tracked) : tracked;
  if (changed == nullptr) {
    return;
  }
  const bool saves_it = b.policy.overwrites_saved && b.dice.chance(70);
  Variable* saved = saves_it            ? changed
                    : b.dice.chance(50) ? map_elements(b, changed)
                                        : move_elements(b, changed);
  if (saved != nullptr && weigh_by(b, changed == tracked ? saved : tracked, saved) != nullptr) {
    write(b, nearby(b, changed));
  }
}

// Without such a call, a gradient would not depend on any value.
void multiply(Builder& b, Variable* tracked) {
  Variable* factor = b.dice.chance(50) ? map_elements(b, tracked) : nearby(b, tracked);
  Variable* product = factor == nullptr ? nullptr : weigh_by(b, factor, nullptr);
  if (product != nullptr && b.room() > 0 && b.dice.chance(40)) {
    write(b, nearby(b, product));
  }
}

}  // namespace

void follow_gradient_habit(Builder& b, Variable* tensor) {
  using Follow = void (*)(Builder&, Variable*);
  const auto follow = choose<Follow>(b.dice, {{change_after_use, 6},
                                              {write_behind_autograd, 5},
                                              {give_plain_a_history, 4},
                                              {give_detached_a_history, 3},
                                              {multiply, 3}});
  if (Variable* tracked = with_need(b, true, tensor, tensor->size())) {
    follow(b, tracked);
  }
}

}  // namespace viewsmith::generator
