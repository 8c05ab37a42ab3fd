#pragma once

#include <cstdint>

#include "functional/values.h"

// A flat buffer is a value that holds all of a storage's bytes in eager's order. It has one
// dimension, and is contiguous from offset 0. So it is the only kind of value to which as_strided
// and as_strided_scatter are applied.
namespace viewsmith::functional {

// The layout is dense and leaves no byte of the storage out.
bool covers(const Layout& layout, int64_t storage_bytes);

// The same elements, each once if only strides of 0 repeat them.
Layout without_broadcast(Layout layout);

// The value is contiguous, and is all that its storage holds.
bool is_plainly_laid_out(const Tensor& value);

// The buffer for a storage that is covered by `layout`, whose elements are `value`.
Tensor flatten_value(const Tensor& value, const Layout& layout);

Tensor read_absolute(const Tensor& flat, const Layout& layout);

// The result may have another dtype than `flat`. If the layout overlaps itself, all the values for
// one address must be equal.
Tensor write_absolute(const Tensor& flat, const Layout& layout, const Tensor& edited);

// Appends zeros, where eager leaves bytes that no ok program shows.
Tensor grow_flat(const Tensor& flat, int64_t bytes);

}  // namespace viewsmith::functional
