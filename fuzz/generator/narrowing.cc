#include "fuzz/generator/narrowing.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/ops/autograd_function.h"
#include "core/ops/higher_order.h"
#include "fuzz/generator/catalog.h"

namespace viewsmith::generator {
namespace {

// With fewer than these, each was asked for, and gets its turn however exotic it is.
constexpr size_t kFewOverloads = 120;
constexpr size_t kFewDTypes = 6;

using Operators = std::vector<const Operator*>;

// Each on the right is the only way, or the usual one, to the one on its left.
constexpr auto kWaysTo = std::to_array<std::array<Trait, 2>>({
    {Trait::StridedOrResizedOut, Trait::StridedOut},
    {Trait::StridedOrResizedOut, Trait::ResizedOut},
    {Trait::InPlaceViewOnInput, Trait::ChangesInputMetadata},
    {Trait::ResizeInput, Trait::ChangesInputMetadata},
    {Trait::SetOnInput, Trait::ChangesInputMetadata},
    {Trait::WritesSharedInput, Trait::AliasedInputs},
    {Trait::NonContiguousInput, Trait::BroadcastInput},
    {Trait::OverlappingInput, Trait::BroadcastInput},
    {Trait::WritesBroadcastInput, Trait::BroadcastInput},
    {Trait::EmptyInput, Trait::EmptyTensor},
});

bool has_any(const Operators& operators, Family family, Form form) {
  return std::ranges::any_of(
      operators, [&](const Operator* op) { return op->family == family && op->form == form; });
}

// False if none would be left, and then the menu stays as it is.
template <class T, class Keeps>
bool keep_only(Menu<T>& menu, Keeps keeps) {
  if (std::ranges::none_of(menu, keeps, &Weighted<T>::item)) {
    return false;
  }
  for (Weighted<T>& entry : menu) {
    entry.weight = keeps(entry.item) ? entry.weight : 0;
  }
  return true;
}

// Lets the program call one of the operators, and perhaps a few more.
const Operator& feature(Dice& dice, const Operators& operators, Policy& policy) {
  const Operator& featured = *dice.pick(operators);
  policy.barred = policy.barred - traits_needed(featured);
  for (int more = 0; more < 4; ++more) {
    policy.barred = policy.barred - (traits_needed(*dice.pick(operators)) - TraitSet{Trait::Out});
  }
  while (std::ssize(policy.size) < recipe_of(featured).least_rank) {
    policy.size.insert(policy.size.begin(), numel(policy.size) > 12 ? 1 : 2);
  }
  return featured;
}

void narrow_dtype(Dice& dice, const Scope& scope, const Operator* featured, Policy& policy) {
  const auto fits = [&](DType dtype) {
    if (policy.caller.makes_leaves && !is_float(dtype)) {
      return false;
    }
    return featured == nullptr ? scope.dtypes.has(dtype)
                               : scope.allows(*featured, {dtype}) && takes_dtype(*featured, dtype);
  };
  if (!fits(policy.dtype) || scope.dtypes.size() < kFewDTypes) {
    const DType* found = dice.weighted(kDTypes, fits);
    policy.dtype = found != nullptr ? *found : dice.pick(scope.dtypes.members());
  }
}

void narrow_mechanisms(const Scope& scope, Policy& policy) {
  const auto is_allowed = [&](Mechanism mechanism) {
    switch (mechanism) {
      case Mechanism::Print:
        return scope.operators.has(print_operator()) && policy.allows(Trait::Print);
      case Mechanism::NoGrad:
        return policy.allows(Trait::NoGrad);
      case Mechanism::Inference:
        return policy.allows(Trait::Inference);
      case Mechanism::CustomOperator:
        return scope.operators.has_custom() && policy.allows(Trait::Custom);
      case Mechanism::Cond:
        return scope.operators.has(cond_operator()) && policy.allows(Trait::Cond);
      case Mechanism::Loop:
        return scope.operators.has(while_operator()) && policy.allows(Trait::WhileLoop);
      case Mechanism::Function:
        return scope.operators.has(apply_operator()) && policy.allows(Trait::AutogradFunction) &&
               policy.allows(Trait::SaveForBackward);
    }
    return false;
  };
  keep_only(policy.mechanisms, is_allowed);
  if (std::ranges::none_of(policy.mechanisms, [&](const Weighted<Mechanism>& entry) {
        return entry.weight > 0 && is_allowed(entry.item);
      })) {
    policy.mechanisms.clear();
  }
}

}  // namespace

Scope spell_out(Scope scope) {
  if (scope.plain_inputs) {
    scope.barred = scope.barred | TraitSet{Trait::AliasedInputs, Trait::NonContiguousInput,
                                           Trait::OffsetInput, Trait::PartialInput};
  }
  if (scope.barred.empty()) {
    return scope;
  }
  for (const auto& [goal, way] : kWaysTo) {
    if (scope.barred.has(goal)) {
      scope.barred.add(way);
    }
  }
  OperatorSet barred;
  for (const Operator& op : generated_operators()) {
    if (scope.barred.has(trait_of(op)) ||
        (op.family == Family::Foreach && scope.barred.has(Trait::Foreach))) {
      barred.add(op);
    }
  }
  scope.operators = scope.operators - barred;
  for (const DType dtype : kDTypes) {
    if (scope.barred.has(trait_of(dtype))) {
      scope.dtypes = scope.dtypes - DTypeSet{dtype};
    }
  }
  return scope;
}

void narrow_policy(Dice& dice, const Scope& scope, Policy& policy) {
  Operators operators;
  for (const Operator& op : generated_operators()) {
    if (scope.operators.has(op) && &op != &literal_operator()) {
      operators.push_back(&op);
    }
  }
  const bool are_few = !operators.empty() && operators.size() < kFewOverloads;
  const Operator* featured = are_few ? &feature(dice, operators, policy) : nullptr;
  narrow_dtype(dice, scope, featured, policy);
  policy.barred = policy.barred | scope.barred;
  if (!scope.operators.has(aten<"fill_.Scalar">()) &&
      !scope.operators.has(aten<"zero_.default">())) {
    policy.barred.add(Trait::Empty);
  }
  policy.habits = draw_habits(dice, policy, are_few ? 2 : policy.temper);
  keep_only(policy.readers, [&](Family family) { return has_any(operators, family, Form::Pure); });
  if (!keep_only(policy.writers,
                 [&](Family family) { return has_any(operators, family, Form::InPlace); })) {
    policy.out_writes = 100;
  }
  if (!has_any(operators, Family::View, Form::Pure)) {
    policy.composite_views = 100;
  } else if (!has_any(operators, Family::Composite, Form::Pure)) {
    policy.composite_views = 0;
  }
  narrow_mechanisms(scope, policy);
}

}  // namespace viewsmith::generator
