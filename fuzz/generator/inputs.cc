#include "fuzz/generator/inputs.h"

#include <algorithm>

#include "fuzz/generator/calls.h"
#include "fuzz/generator/constants.h"
#include "fuzz/generator/moves.h"
#include "fuzz/generator/operands.h"
#include "fuzz/generator/sources.h"

namespace viewsmith::generator {
namespace {

using MakeInput = Variable* (*)(Builder&, const Dims&, DType);

// Eager cannot tell this from a plain tensor, but a compiler sees that it has a base.
Variable* view_of_flat(Builder& b, const Dims& size, DType dtype) {
  return b.call(aten<"view.default">(), new_source(b, {numel(size)}, dtype), size);
}

Variable* transposed(Builder& b, const Dims& size, DType dtype) {
  if (size.size() < 2) {
    return nullptr;
  }
  const int64_t dim = b.dice.below(std::ssize(size) - 1);
  Dims stored = size;
  std::swap(stored[dim], stored.back());
  return b.call(aten<"transpose.int">(), new_source(b, stored, dtype), dim, -1);
}

// Offset or gapped, by where the cut falls.
Variable* part_of_larger(Builder& b, const Dims& size, DType dtype) {
  Dims stored = size;
  if (size.empty() || b.dice.chance(15)) {
    stored.push_back(2);
  } else {
    int64_t& extent = stored[b.dice.below(std::ssize(size))];
    extent += numel(size) <= 16 && b.dice.chance(35) ? extent : b.dice.between(1, 2);
  }
  return take_part(b, new_source(b, stored, dtype), size);
}

Variable* broadcast(Builder& b, const Dims& size, DType dtype) {
  Dims stored = size;
  if (!size.empty()) {
    stored[b.dice.below(std::ssize(size))] = 1;
  }
  return b.call(aten<"expand.default">(), new_source(b, stored, dtype), size);
}

Variable* channels_last(Builder& b, const Dims& size, DType dtype) {
  if (size.size() != 4 && size.size() != 5) {
    return nullptr;
  }
  return b.call(aten<"contiguous.default">(), new_source(b, size, dtype),
                size.size() == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d);
}

Variable* degenerate(Builder& b, const Dims& size, DType dtype) {
  Dims own;
  if (!size.empty() && b.dice.chance(50)) {
    own = size;
    own[b.dice.below(std::ssize(size))] = 0;
  }
  return b.takes(Trait::PartialInput, 50) ? part_of_larger(b, own, dtype)
                                          : new_source(b, own, dtype);
}

Variable* any_view(Builder& b, const Dims& size, DType dtype) {
  return view_of(b, new_source(b, size, dtype));
}

Variable* separate_input(Builder& b, bool is_first) {
  const DType dtype = is_first ? b.policy.dtype : some_dtype(b, b.policy.dtype);
  Dims size = b.policy.size;
  if (!is_first && size.size() > 1 && b.dice.chance(22)) {
    size.erase(size.begin() + b.dice.pick({0, 0, 1}));
  }
  const auto odds = [&](Trait trait, int weight) { return b.allows(trait) ? weight : 0; };
  const int strided = odds(Trait::NonContiguousInput, 1);
  const int partial = odds(Trait::PartialInput, 1);
  const int movable = b.policy.caller.calls_again ? 20 : 0;  // a second call can take another part
  const MakeInput make = choose<MakeInput>(
      b.dice, {{new_source, 50},
               {view_of_flat, 6},
               {transposed, 16 * strided},
               {part_of_larger, partial * (16 + movable + odds(Trait::AsStrided, 30) +
                                           odds(Trait::AliasedInputs, 30))},
               {any_view, 3 * strided * partial},
               {broadcast, odds(Trait::BroadcastInput, 60)},
               {channels_last, strided * odds(Trait::ChannelsLastInput, 90)},
               {degenerate, odds(Trait::EmptyTensor, is_first ? 10 : 70)}});
  Variable* input = make(b, size, dtype);
  return input != nullptr ? input : new_source(b, size, dtype);
}

// The same object, its base, a view of either, or a sibling of its size.
Variable* aliased_input(Builder& b, Variable* earlier) {
  if (b.takes(Trait::DtypeView, 40)) {
    return apply(b, &aten<"view.dtype">(), {.subject = any_alias(b, earlier)});
  }
  if (b.requires_grad(*earlier) && b.dice.chance(12)) {
    return b.call(aten<"detach.default">(), b.dice.chance(50) ? earlier : earlier->root);
  }
  switch (b.dice.below(7)) {
    case 0:
      return earlier;
    case 1:
      return earlier->root == earlier ? b.call(aten<"alias.default">(), earlier) : earlier->root;
    case 2:
    case 3:
      return view_of(b, earlier->root);
    case 4:
      return view_of(b, view_of(b, earlier));
    default:
      return earlier->root == earlier ? view_of(b, earlier)
                                      : take_part(b, earlier->root, earlier->size());
  }
}

// A compiler cannot know the values of an index or a mask that is an input.
Variable* selector_input(Builder& b) {
  const Dims& size = b.policy.size;
  if (b.may_use(DType::Bool) && (!b.may_use(DType::Int64) || b.dice.chance(25))) {
    return as_scaffold(distinct_values(b, size, DType::Bool));
  }
  const int64_t bound = b.dice.chance(50) ? *std::ranges::min_element(size) : size.front();
  return index_vector(b, {.bound = bound, .repeats = b.dice.chance(30)});
}

}  // namespace

Variables build_inputs(Builder& b) {
  int64_t count = b.dice.pick({1, 2, 2, 2, 3}) + std::min<int64_t>(b.room() / 14, 4);
  if (b.allows(Trait::AliasedInputs) || (b.policy.caller.makes_leaves && b.dice.chance(60))) {
    count = std::max<int64_t>(count, 2);
  }
  Variables inputs{separate_input(b, true)};
  while (std::ssize(inputs) < count) {
    const bool aliased = b.takes(Trait::AliasedInputs, inputs.size() == 1 ? 90 : 40);
    Variable* input = aliased ? aliased_input(b, b.dice.pick(inputs)) : nullptr;
    inputs.push_back(input != nullptr ? input : separate_input(b, false));
  }
  if (b.dice.chance(50)) {
    std::ranges::reverse(inputs);
  }
  if ((b.may_use(DType::Int64) || b.may_use(DType::Bool)) && b.dice.chance(30)) {
    inputs.push_back(selector_input(b));
  }
  return inputs;
}

}  // namespace viewsmith::generator
