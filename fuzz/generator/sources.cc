#include "fuzz/generator/sources.h"

#include "core/ops/caller.h"
#include "fuzz/generator/constants.h"

namespace viewsmith::generator {
namespace {

Variable* new_leaf(Builder& b, const Dims& size, DType dtype) {
  Variable* leaf = b.call(leaf_operator(), distinct_numbers(b, numel(size), dtype), size, dtype);
  if (leaf != nullptr) {
    b.leaves.push_back(leaf);
  }
  return leaf;
}

// The first always has one, or a program might have no gradient at all.
History draw_history(Builder& b) {
  if (!b.policy.caller.makes_leaves) {
    return History::None;
  }
  return choose<History>(
      b.dice,
      {{History::Computed, 45}, {History::Leaf, 20}, {History::None, b.leaves.empty() ? 0 : 45}});
}

}  // namespace

Variable* make_source(Builder& b, History history, const Dims& size, DType dtype) {
  if (history == History::None || !is_float(dtype) || numel(size) == 0) {
    return distinct_values(b, size, dtype);
  }
  if (!can_spell(b, size)) {
    const Dims row{can_spell(b, {size.back()}) ? size.back() : 1};
    Variable* leaf = new_leaf(b, row, dtype);
    return b.call(aten<"add.Tensor">(), distinct_values(b, size, dtype), leaf);
  }
  Variable* leaf = new_leaf(b, size, dtype);
  if (history == History::Leaf) {
    return leaf;
  }
  Variable* doubled = b.dice.chance(15) ? b.call(aten<"mul.Tensor">(), leaf, 2) : nullptr;
  return doubled != nullptr ? doubled : b.call(aten<"clone.default">(), leaf);
}

Variable* new_source(Builder& b, const Dims& size, DType dtype) {
  const History history = draw_history(b);
  Variable* source = make_source(b, history, size, dtype);
  if (source != nullptr && b.policy.caller.has_main()) {
    b.sources.push_back({source, source->name, history, size, dtype});
  }
  return source;
}

History history_of(const Builder& b, const Variable& tensor) {
  if (!b.requires_grad(tensor)) {
    return History::None;
  }
  return b.is_leaf(tensor) ? History::Leaf : History::Computed;
}

}  // namespace viewsmith::generator
