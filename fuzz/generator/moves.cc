#include "fuzz/generator/moves.h"

#include <algorithm>

#include "fuzz/generator/calls.h"
#include "fuzz/generator/catalog.h"
#include "fuzz/generator/constants.h"
#include "fuzz/generator/operands.h"

namespace viewsmith::generator {
namespace {

constexpr int kTries = 4;

template <class Attempt>
Variable* retry(const Variable* tensor, Attempt attempt) {
  Variable* result = nullptr;
  for (int i = 0; i < kTries && tensor != nullptr && result == nullptr; ++i) {
    result = attempt();
  }
  return result;
}

Variable* apply_pure(Builder& b, Family family, const Request& request) {
  return apply(b, choose_operator(b, family, Form::Pure, *request.subject), request);
}

bool draws_neutral(Builder& b) { return b.dice.chance(b.policy.neutrality); }

const Menu<const Operator*>& moving_operators() {
  static const Menu<const Operator*> menu{
      {&aten<"flip.default">(), 20},         {&aten<"clone.default">(), 32},
      {&aten<"transpose.int">(), 22},        {&aten<"roll.default">(), 10},
      {&aten<"index.Tensor">(), 7},          {&aten<"index_select.default">(), 3},
      {&aten<"gather.default">(), 4},        {&aten<"cumsum.default">(), 4},
      {&aten<"cat.default">(), 3},           {&aten<"mm.default">(), 3},
      {&aten<"slice_scatter.default">(), 3}, {&aten<"select_scatter.default">(), 2},
      {&aten<"index_put.default">(), 2},     {&aten<"tril.default">(), 1},
  };
  return menu;
}

// Operators that some arguments turn into a copy.
const Menu<const Operator*>& foldable_operators() {
  static const Menu<const Operator*> menu{
      {&aten<"clone.default">(), 6},   {&aten<"add.Tensor">(), 4},
      {&aten<"mul.Tensor">(), 4},      {&aten<"sub.Tensor">(), 1},
      {&aten<"div.Tensor">(), 1},      {&aten<"_to_copy.default">(), 3},
      {&aten<"copy.default">(), 4},    {&aten<"where.self">(), 1},
      {&aten<"lerp.Scalar">(), 1},     {&aten<"clamp.default">(), 1},
      {&aten<"sum.dim_IntList">(), 1}, {&aten<"alias_copy.default">(), 1},
      {&aten<"cat.default">(), 2},     {&aten<"repeat.default">(), 1},
  };
  return menu;
}

Variable* split_and_join(Builder& b, Variable* tensor) {
  const int64_t dim = wide_dim(b, *tensor);
  const int64_t extent = tensor->rank() == 0 ? 0 : tensor->size()[dim];
  if (extent < 2 || b.room() < 2) {
    return nullptr;
  }
  const int64_t cut = b.dice.between(1, extent - 1);
  const bool unbinds = extent == 2 && b.dice.chance(50);
  using Bound = BoundCall<Variable*>;
  const Variables pieces = b.emit(
      unbinds ? Bound(aten<"unbind.int">(), tensor, dim)
              : Bound(aten<"split_with_sizes.default">(), tensor, Dims{cut, extent - cut}, dim),
      2);
  return pieces.empty()
             ? nullptr
             : b.call(unbinds ? aten<"stack.default">() : aten<"cat.default">(), pieces, dim);
}

Variable* join_and_cut(Builder& b, Variable* tensor) {
  if (tensor->rank() == 0 || 2 * tensor->numel() > b.policy.most_elements) {
    return nullptr;
  }
  Variable* other = operand(b, {.size = tensor->size(), .dtype = tensor->dtype()});
  Variable* joined = b.call(aten<"cat.default">(), Variables{tensor, other});
  const int64_t length = tensor->size().front();
  return b.dice.chance(50)
             ? b.call(aten<"split_with_sizes.default">(), joined, Dims{length, length})
             : b.call(aten<"slice.Tensor">(), joined, 0, 0, length);
}

// An operator and then its inverse.
Variable* round_trip(Builder& b, Variable* tensor) {
  const auto twice = [&](const Operator& op, const auto&... rest) {
    return b.call(op, b.call(op, tensor, rest...), rest...);
  };
  const DType own = tensor->dtype();
  switch (b.dice.below(6)) {
    case 0:
      return twice(aten<"flip.default">(), some_dims(b, tensor->rank()));
    case 1:
      return twice(is_float(own) ? aten<"neg.default">() : aten<"bitwise_not.default">());
    case 2:
      return twice(aten<"transpose_copy.int">(), 0, -1);
    case 3: {
      const DType wide = is_float(own) ? DType::Float64 : DType::Int64;
      return b.call(aten<"_to_copy.default">(), b.call(aten<"_to_copy.default">(), tensor, wide),
                    own);
    }
    case 4:
      return join_and_cut(b, tensor);
    default:
      return split_and_join(b, tensor);
  }
}

// Eager promises an answer only for one value everywhere, or for a part without overlap.
Variable* write_overlapping(Builder& b, Variable* destination, Variable* origin) {
  if (b.dice.chance(50)) {
    const Dims& stride = destination->layout().stride;
    const int64_t dim = std::ranges::min_element(stride) - stride.begin();
    const int64_t index = b.dice.below(destination->size()[dim]);
    return write(b, b.call(aten<"select.int">(), destination, dim, index), origin);
  }
  const Operator* op = &b.pick_operator({&aten<"fill_.Scalar">(), &aten<"zero_.default">()});
  return apply(b, op, {.subject = destination});
}

Variable* write_as_out(Builder& b, Variable* destination, Variable* origin) {
  Variable* subject = operand(b, {.size = destination->size(),
                                  .dtype = destination->dtype(),
                                  .destinations = {destination},
                                  .origin = origin});
  if (subject == nullptr) {
    return nullptr;
  }
  const Family family = b.dice.chance(45) ? choose(b.dice, b.policy.readers) : Family::Pointwise;
  return apply(b, choose_operator(b, family, Form::Out, *subject),
               {.subject = subject, .out = destination, .same_size = true});
}

}  // namespace

Variable* view_of(Builder& b, Variable* tensor) {
  return retry(tensor, [&] {
    const Family family =
        b.dice.chance(b.policy.composite_views) ? Family::Composite : Family::View;
    return apply_pure(b, family, {.subject = tensor, .neutral = draws_neutral(b)});
  });
}

Variable* nearby(Builder& b, Variable* tensor) {
  const int64_t kind = b.dice.below(100);
  if (kind < 45 || b.room() <= 0) {
    return tensor;
  }
  Variable* other = kind < 62 ? any_alias(b, tensor) : view_of(b, tensor);
  return other == nullptr ? tensor : other;
}

Variable* apply_pure_op(Builder& b, Variable* tensor) {
  return retry(tensor, [&] {
    const Family family = choose(b.dice, b.policy.readers);
    return apply_pure(b, family,
                      {.subject = tensor,
                       .origin = b.dice.chance(b.policy.own_sources) ? tensor : nullptr,
                       .neutral = draws_neutral(b)});
  });
}

Variable* move_elements(Builder& b, Variable* tensor) {
  if (tensor != nullptr && tensor->numel() <= 1) {
    return map_elements(b, tensor);
  }
  return retry(tensor, [&]() -> Variable* {
    const int64_t kind = b.dice.below(100);
    const Request request{.subject = tensor, .same_size = true};
    Variable* result = kind < 72   ? apply(b, &b.pick_operator(moving_operators()), request)
                       : kind < 85 ? map_elements(b, tensor)
                       : kind < 94 ? apply_pure(b, Family::Pointwise, request)
                                   : apply_no_op(b, tensor);
    return result != nullptr && result->size() == tensor->size() ? result : nullptr;
  });
}

Variable* map_elements(Builder& b, Variable* tensor) {
  return retry(tensor, [&] {
    if (!b.may_call(aten<"add.Tensor">()) && !b.may_call(aten<"mul.Tensor">())) {
      Variable* result = apply_pure(b, Family::Pointwise, {.subject = tensor, .same_size = true});
      const bool is_alike = result != nullptr && result->size() == tensor->size() &&
                            result->dtype() == tensor->dtype();
      return is_alike ? result : nullptr;
    }
    if (tensor->dtype() == DType::Bool) {
      return b.call(aten<"bitwise_not.default">(), tensor);
    }
    if (b.dice.chance(20)) {
      return b.call(b.pick_operator({&aten<"neg.default">(), &aten<"clone.default">()}), tensor);
    }
    const Operator& op = b.pick_operator({&aten<"add.Tensor">(), &aten<"mul.Tensor">()});
    return b.call(op, tensor, small_number(b, tensor->dtype()));
  });
}

Variable* apply_no_op(Builder& b, Variable* tensor) {
  return retry(tensor, [&] {
    const int64_t kind = b.dice.below(100);
    const Request request{.subject = tensor, .neutral = true};
    if (kind < 42) {
      return apply(b, &b.pick_operator(foldable_operators()), request);
    }
    if (kind < 60) {
      return round_trip(b, tensor);
    }
    return apply_pure(b,
                      b.dice.pick({Family::Composite, Family::ViewCopy, Family::ViewScatter,
                                   Family::ViewScatter, Family::Rearrange, Family::Indexed,
                                   Family::ViewCopy, Family::Pointwise, Family::Foreach}),
                      request);
  });
}

Variable* write_unrecorded(Builder& b, Variable* destination, Variable* origin) {
  if (!b.allows(Trait::NoGrad) || (b.may_call(aten<"detach.default">()) && b.dice.chance(40))) {
    return write(b, b.call(aten<"detach.default">(), destination), origin);
  }
  const GradMode outside = b.set_mode(stricter(b.mode(), GradMode::NoGrad));
  Variable* written = write(b, destination, origin);
  b.set_mode(outside);
  return written;
}

Variable* write(Builder& b, Variable* destination, Variable* origin) {
  if (destination != nullptr && b.mode() == GradMode::Enabled && b.is_leaf(*destination)) {
    return write_unrecorded(b, destination, origin);
  }
  if (destination != nullptr && destination->object->overlaps_itself) {
    return write_overlapping(b, destination, origin);
  }
  if (origin == nullptr && b.dice.chance(b.policy.own_sources / 2)) {
    origin = destination;
  }
  return retry(destination, [&] {
    if (b.takes(Trait::Out, b.policy.out_writes) && may_be_out(b, *destination)) {
      return write_as_out(b, destination, origin);
    }
    const Family family = choose(b.dice, b.policy.writers);
    const bool neutral = origin == nullptr && b.dice.chance(b.policy.neutrality / 4);
    const Operator* op = choose_operator(b, family, Form::InPlace, *destination, origin != nullptr);
    if (op == nullptr && b.is_confined()) {
      op = choose_operator(b, family, Form::InPlace, *destination);
    }
    return apply(b, op, {.subject = destination, .origin = origin, .neutral = neutral});
  });
}

}  // namespace viewsmith::generator
