#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "core/ops/call.h"

// The fixed operators outside the table. An executor's results hold only tensors: the Nones in
// Python's tuples are left to the parser and the printer, so take them apart with add_item().
namespace viewsmith {

// `_print(str s) -> ()` writes `s` and a line break.
const Operator& print_operator();

// `cond(Tensor pred, Function true_fn, Function false_fn, Tensor[] operands) -> Tensor[]`:
//   BoundCall<ValueId>(cond_operator(), pred, FunctionRef{0}, FunctionRef{1}, operands)
// The operands are slots 1 and up. plan_cond() in core/machine/dry_run.h has the rules.
const Operator& cond_operator();

// `while_loop(Function cond_fn, Function body_fn, Tensor[] carried_inputs) -> Tensor[]`. Its
// `cond_fn` has Function::returns_bare. plan_while() in core/machine/dry_run.h has the rules.
const Operator& while_operator();

// The functions that a call names, in order.
SmallVector<FunctionRef, 2> functions_named_by(const Call& call);

// `with_effects(Tensor token) -> Tensor[]` makes the inner call, and gives a new token and then
// that call's results. Any tensor will do as a token. A new one is float32, of size [0].
const Operator& with_effects_operator();

// `auto_functionalized_v2(Tensor[] _all_bases) -> Tensor[]` copies each base, makes the inner call
// on views of the copies, and gives that call's results and then the copies. A copy has its base's
// layout, offset included, on a storage that ends with its last element. Each written parameter
// holds ViewRecipes, or None. The other arguments are passed as they are: they never see the
// writes, even if they share memory with a base, and neither does another base.
const Operator& auto_functionalized_operator();

// `_print`, or a custom operator that neither writes nor aliases, and returns no list.
bool can_take_token(const Operator& op);

// A custom operator that writes, and returns no alias and no list.
bool can_auto_functionalize(const Operator& op);

// How many Nones come before the tensors in the tuple that Python gets from the call.
int64_t leading_nones(const Call& call);

template <class Handle>
BoundCall<Handle> with_effects_call(const Handle& token, const Call& inner,
                                    std::span<const Handle> tensors) {
  BoundCall<Handle> bound(with_effects_operator(), token);
  bound.call.inner = inner.op;
  for (const Argument& argument : inner.arguments) {
    bound.append_from(argument, tensors);
  }
  return bound;
}

// Takes `inner` with ViewRecipes in the place of its written tensors. Only the slots that it still
// names are looked up in `tensors`.
template <class Handle>
BoundCall<Handle> auto_functionalized_call(const Handles<Handle>& bases, const Call& inner,
                                           std::span<const Handle> tensors) {
  BoundCall<Handle> bound(auto_functionalized_operator(), bases);
  bound.call.inner = inner.op;
  for (const Argument& argument : inner.arguments) {
    bound.append_from(argument, tensors);
  }
  return bound;
}

// The calls of one tensor that copy a base as PyTorch does, each taking the result of the last.
std::vector<Call> calls_to_copy_base(const Layout& base);

// The call of one tensor that follows a recipe other than Base.
Call call_to_make_view(const ViewRecipe& recipe);

// The call that makes a new token.
const Call& call_to_make_token();

// The call inside either wrapper. `view(recipe)` gives a written tensor.
template <class Handle, class View>
BoundCall<Handle> inner_call(const Call& call, std::span<const Handle> tensors, View view) {
  BoundCall<Handle> inner;
  inner.start(*call.inner);
  for (size_t i = 1; i < call.arguments.size(); ++i) {
    const auto* recipes = std::get_if<ViewRecipes>(&call.arguments[i]);
    if (recipes == nullptr) {
      inner.append_from(call.arguments[i], tensors);
    } else if (call.parameter(i).type == ParameterType::Tensor) {
      inner.append(view(recipes->front()));
    } else {
      Handles<Handle> views;
      for (const ViewRecipe& recipe : *recipes) {
        views.push_back(view(recipe));
      }
      inner.append(views);
    }
  }
  return inner;
}

// Runs with_effects or auto_functionalized_v2 as plain calls. `execute(call, span<const Handle>)`
// gives a call's Handles, and `layout_of(handle)` a Layout.
template <class Handle, class Execute, class LayoutOf>
Handles<Handle> run_wrapped(const Call& call, std::span<const Handle> tensors, Execute execute,
                            LayoutOf layout_of) {
  const auto apply = [&](const Call& step, const Handle& tensor) -> Handle {
    return execute(step, std::span<const Handle>(&tensor, 1)).front();
  };
  Handles<Handle> copies;
  if (const auto* bases = std::get_if<TensorSlots>(&call.arguments.front())) {
    for (const Slot slot : bases->slots) {
      Handle copy = tensors[slot];
      for (const Call& step : calls_to_copy_base(layout_of(copy))) {
        copy = apply(step, copy);
      }
      copies.push_back(std::move(copy));
    }
  }
  const BoundCall<Handle> inner = inner_call(call, tensors, [&](const ViewRecipe& recipe) {
    const Handle& copy = copies.at(static_cast<size_t>(recipe.base));
    return recipe.kind == ViewRecipe::Kind::Base ? copy : apply(call_to_make_view(recipe), copy);
  });
  Handles<Handle> results = execute(inner.call, span_of(inner.tensors));
  if (call.op == &with_effects_operator()) {
    results.insert(results.begin(),
                   execute(call_to_make_token(), std::span<const Handle>()).front());
  }
  results.insert(results.end(), copies.begin(), copies.end());
  return results;
}

}  // namespace viewsmith
