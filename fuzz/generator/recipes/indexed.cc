// Operators that read or write chosen elements: by index tensors, or through a view.

#include <algorithm>
#include <array>

#include "fuzz/generator/catalog.h"
#include "fuzz/generator/constants.h"
#include "fuzz/generator/moves.h"
#include "fuzz/generator/operands.h"
#include "fuzz/generator/recipes/recipe.h"

namespace viewsmith::generator {
namespace {

// Whether a write should be an update, `x[i] = f(x[i])`. Equal indices then get equal values.
bool draws_update(Builder& b, const Request& request) {
  if (request.neutral) {
    return true;
  }
  const bool from_own =
      request.origin != nullptr && request.origin->storage() == request.subject->storage();
  return b.room() > 0 && b.dice.chance(from_own ? 45 : request.origin == nullptr ? 12 : 0);
}

// The values to write at the elements that `reader`, given the same arguments, would read.
Variable* source_for(Builder& b, const Draft& draft, const Operator& reader, const Request& request,
                     bool update) {
  const Draft read = draft.as(reader);
  if (update) {
    Variable* old = first(read.emit(b));
    return request.neutral ? old : map_elements(b, old);
  }
  const auto layouts = read.predict(b);
  if (layouts.empty()) {
    return nullptr;
  }
  return operand(b, {.size = layouts.front().size,
                     .dtype = request.subject->dtype(),
                     .broadcasts = draft.op().has(Tag::WritesByMask),
                     .casts = draft.op().family == Family::ViewScatter,
                     .destinations = {destination_of(draft, request)},
                     .origin = request.origin});
}

Variable* single_value(Builder& b, const Draft& draft, const Request& request) {
  return operand(b, {.dtype = request.subject->dtype(),
                     .destinations = {destination_of(draft, request)},
                     .origin = request.origin});
}

IndexNeed index_need(Builder& b, const Draft& draft, const Request& request, int64_t dim,
                     bool may_repeat) {
  const int64_t bound = request.subject->size()[dim];
  const bool reads = draft.op().form != Form::InPlace;
  return {.bound = bound,
          .length = request.same_size && reads ? bound : 0,
          .repeats = may_repeat && !request.neutral && b.dice.chance(50),
          .identity = request.neutral,
          .destination = destination_of(draft, request)};
}

void draw_indices(Builder& b, Draft& draft, const Request& request, bool may_repeat) {
  const Variable& self = *request.subject;
  const int64_t dim = b.dice.chance(35) ? wide_dim(b, self) : 0;
  IndexNeed need = index_need(b, draft, request, dim, may_repeat);
  need.negatives = true;
  Variables indices(dim, nullptr);
  Variable* index = index_vector(b, need);
  indices.push_back(index);
  if (index != nullptr && dim + 1 < self.rank() && !request.same_size && !request.neutral &&
      b.dice.chance(20)) {
    const int64_t second = b.dice.between(dim + 1, self.rank() - 1);
    indices.resize(second, nullptr);
    indices.push_back(index_vector(b, {.bound = self.size()[second],
                                       .length = index->numel(),
                                       .repeats = true,
                                       .destination = need.destination}));
  }
  if (indices.back() == nullptr) {
    draft.abandon();
  }
  draft.set_tensors("indices", indices);
}

void draw_mask_index(Builder& b, Draft& draft, const Request& request) {
  Variable* mask = mask_for(b, request.subject, false);
  if (mask == nullptr) {
    draft.abandon();
  }
  draft.set_tensors("indices", {mask});
}

void draw_index(Builder& b, Draft& draft, const Request& request) {
  if (!request.same_size && b.takes(Trait::MaskIndex, 50)) {
    draw_mask_index(b, draft, request);
  } else {
    draw_indices(b, draft, request, true);
  }
}

void draw_index_put(Builder& b, Draft& draft, const Request& request) {
  const bool accumulate = !request.neutral && b.dice.chance(22);
  const bool update = draws_update(b, request);
  const bool single = !update && b.dice.chance(request.origin == nullptr ? 40 : 15);
  draft.set("accumulate", accumulate);
  if (single ? b.dice.chance(65) : b.takes(Trait::MaskIndex, 35)) {
    draw_mask_index(b, draft, request);
  } else {
    draw_indices(b, draft, request, accumulate || update || single);
  }
  draft.set_tensor("values", single
                                 ? single_value(b, draft, request)
                                 : source_for(b, draft, aten<"index.Tensor">(), request, update));
}

void draw_dim_and_index(Builder& b, Draft& draft, const Request& request, bool may_repeat) {
  const int64_t dim = wide_dim(b, *request.subject);
  draft.set("dim", spelled(b, dim, request.subject->rank()));
  draft.set_tensor("index", index_vector(b, index_need(b, draft, request, dim, may_repeat)));
}

void draw_index_select(Builder& b, Draft& draft, const Request& request) {
  draw_dim_and_index(b, draft, request, true);
}

void draw_index_fill(Builder& b, Draft& draft, const Request& request) {
  draw_dim_and_index(b, draft, request, true);
  if (draft.has("value", ParameterType::Tensor)) {
    draft.set_tensor("value", single_value(b, draft, request));
  } else {
    draft.set("value", marker(b, request.subject->dtype()));
  }
}

// index_copy and index_add.
void draw_index_write(Builder& b, Draft& draft, const Request& request) {
  const bool adds = draft.parameter("alpha") != nullptr;
  const bool update = draws_update(b, request);
  draw_dim_and_index(b, draft, request, adds || update);
  if (adds && b.dice.chance(20)) {
    draft.set("alpha", small_number(b, request.subject->dtype()));
  }
  draft.set_tensor("source", source_for(b, draft, aten<"index_select.default">(), request, update));
}

void draw_dim_and_grid(Builder& b, Draft& draft, const Request& request, bool may_repeat) {
  const Variable& self = *request.subject;
  const int64_t dim = wide_dim(b, self);
  const IndexNeed need = index_need(b, draft, request, dim, may_repeat);
  Dims size = self.size();
  if (need.length == 0 && !request.neutral && b.dice.chance(50)) {
    size[dim] = b.dice.between(std::min<int64_t>(1, size[dim]), size[dim]);
  }
  draft.set("dim", spelled(b, dim, self.rank()));
  draft.set_tensor("index", index_grid(b, size, dim, need));
}

void draw_gather(Builder& b, Draft& draft, const Request& request) {
  draw_dim_and_grid(b, draft, request, true);
}

template <bool kAdds>
void draw_scatter(Builder& b, Draft& draft, const Request& request) {
  const bool reduces = draft.parameter("reduce") != nullptr;
  const bool has_source = draft.parameter("src") != nullptr;
  const bool update = has_source && draws_update(b, request);
  draw_dim_and_grid(b, draft, request, reduces || update || !has_source || kAdds);
  if (reduces) {
    draft.set("reduce", std::string(b.dice.pick({"add", "add", "multiply"})));
  }
  if (has_source) {
    draft.set_tensor("src", source_for(b, draft, aten<"gather.default">(), request, update));
  } else {
    const DType dtype = request.subject->dtype();
    draft.set("value", reduces ? small_number(b, dtype) : marker(b, dtype));
  }
}

// A mean that is not exact costs the call, so it is rare.
void draw_reduce(Builder& b, Draft& draft, std::initializer_list<const char*> names) {
  draft.set("reduce", std::string(b.dice.chance(12) ? "mean" : b.dice.pick(names)));
  draft.set("include_self", !b.dice.chance(45));
}

void draw_scatter_reduce(Builder& b, Draft& draft, const Request& request) {
  draw_dim_and_grid(b, draft, request, true);
  draw_reduce(b, draft, {"sum", "amax", "amin", "prod"});
  draft.set_tensor("src", source_for(b, draft, aten<"gather.default">(), request, false));
}

void draw_index_reduce(Builder& b, Draft& draft, const Request& request) {
  draw_dim_and_index(b, draft, request, true);
  draw_reduce(b, draft, {"amax", "amin", "prod"});
  draft.set_tensor("source", source_for(b, draft, aten<"index_select.default">(), request, false));
}

void draw_embedding(Builder& b, Draft& draft, const Request& request) {
  if (request.subject->rank() != 2) {
    draft.abandon();
    return;
  }
  draft.set_tensor("weight", request.subject);
  draft.set_tensor("indices", index_vector(b, index_need(b, draft, request, 0, true)));
}

void draw_flat_index(Builder& b, Draft& draft, const Request& request, bool may_repeat) {
  draft.set_tensor("index", index_vector(b, {.bound = request.subject->numel(),
                                             .repeats = may_repeat && b.dice.chance(50),
                                             .negatives = true,
                                             .identity = request.neutral,
                                             .destination = destination_of(draft, request)}));
}

void draw_take(Builder& b, Draft& draft, const Request& request) {
  draw_flat_index(b, draft, request, true);
}

void draw_put(Builder& b, Draft& draft, const Request& request) {
  const bool accumulate = !request.neutral && b.dice.chance(30);
  const bool update = draws_update(b, request);
  draft.set("accumulate", accumulate);
  draw_flat_index(b, draft, request, accumulate || update);
  draft.set_tensor("source", source_for(b, draft, aten<"take.default">(), request, update));
}

// Also masked_select. A source of the subject's size is long enough for any mask.
void draw_masked_scatter(Builder& b, Draft& draft, const Request& request) {
  draft.set_tensor("mask", mask_for(b, request.subject, true));
  if (draft.parameter("source") != nullptr) {
    draft.set_tensor("source", source_for(b, draft, aten<"clone.default">(), request, false));
  }
}

// A wrapped diagonal leaves a matrix that is not contiguous.
void draw_fill_diagonal(Builder& b, Draft& draft, const Request& request) {
  draft.set("fill_value", marker(b, request.subject->dtype()));
  draft.set("wrap", is_contiguous(request.subject->layout()) && b.dice.chance(40));
}

// A neutral scatter covers its whole subject, or puts back what is there, or both.
void draw_view_scatter(Builder& b, Draft& draft, const Request& request) {
  const Operator& view = *draft.op().pure->view;
  Request part = request;
  part.neutral = request.neutral && b.dice.chance(60);
  recipe_of(view).draw(b, draft, part);
  const bool update = part.neutral ? b.dice.chance(25) : draws_update(b, request);
  draft.set_tensor("src", source_for(b, draft, view, request, update));
}

constexpr auto kIndexedRecipes = std::to_array<Recipe>({
    {"index", draw_index, 7, 1},
    {"index_put", draw_index_put, 6, 1, Trait::None, 14},
    {"index_select", draw_index_select, 3, 1},
    {"index_fill", draw_index_fill, 2, 1},
    {"index_copy", draw_index_write, 3, 1, Trait::None, 4},
    {"index_add", draw_index_write, 3, 1, Trait::None, 4},
    {"gather", draw_gather, 3, 1},
    {"scatter", draw_scatter</*kAdds=*/false>, 4, 1, Trait::None, 6},
    {"scatter_add", draw_scatter</*kAdds=*/true>, 2, 1, Trait::None, 3},
    {"scatter_reduce", draw_scatter_reduce, 2, 1, Trait::None, 3},
    {"index_reduce", draw_index_reduce, 1, 1, Trait::None, 2},
    {"embedding", draw_embedding, 2, 2},
    {"take", draw_take, 1},
    {"put", draw_put, 1, 0, Trait::None, 2},
    {"masked_select", draw_masked_scatter, 3, 0, Trait::MaskIndex},
    {"masked_scatter", draw_masked_scatter, 1, 0, Trait::None, 2},
    {"fill_diagonal", draw_fill_diagonal, 4, 2, Trait::AsStrided},
    {"slice_scatter", draw_view_scatter, 8, 1},
    {"select_scatter", draw_view_scatter, 6, 1},
    {"diagonal_scatter", draw_view_scatter, 4, 2},
    {"as_strided_scatter", draw_view_scatter, 8, 0, Trait::AsStrided},
});

}  // namespace

std::span<const Recipe> indexed_recipes() { return kIndexedRecipes; }

}  // namespace viewsmith::generator
