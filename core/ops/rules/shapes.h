#pragma once

#include <cstdint>

#include "core/layout.h"

// Size and layout arithmetic that several families of rules share. All of it throws EagerError.
namespace viewsmith::rules {

Dims broadcast_sizes(const Dims& a, const Dims& b);
bool broadcasts_to(const Dims& size, const Dims& target);

// `size` with its one -1 worked out, so that it holds `count` elements.
Dims inferred_size(const Dims& size, int64_t count);

// A bit for each of `dims`, none of which may appear twice.
uint64_t dim_set(const Dims& dims, int64_t rank);
constexpr bool contains(uint64_t set, int64_t dim) { return ((set >> dim) & 1U) != 0; }

// Wraps `dim` for an operator that cannot take a tensor of rank 0.
int64_t existing_dim(int64_t dim, const Layout& layout);

// What the views of these names make of a layout. Dimensions must be wrapped, and ranges inside.
Layout viewed(const Layout& layout, const Dims& size);
Layout expanded(const Layout& layout, const Dims& size);
Layout permuted(const Layout& layout, const Dims& order);
Layout narrowed(Layout layout, int64_t dim, int64_t start, int64_t length);
Layout selected(Layout layout, int64_t dim, int64_t index);
Layout unsqueezed(Layout layout, int64_t dim);

// Unlike those above, this checks its arguments.
Layout unfolded(Layout layout, int64_t dimension, int64_t window, int64_t step);

// Refuses strides and offsets that no tensor may have.
Layout strided_layout(DType dtype, const Dims& size, const Dims& stride, int64_t offset);

// For empty_strided and set_, where PyTorch misses a negative stride that places no element.
Layout laxly_strided_layout(DType dtype, const Dims& size, const Dims& stride, int64_t offset);

}  // namespace viewsmith::rules
