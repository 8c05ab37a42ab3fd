#pragma once

#include <span>

#include "core/layout.h"

// The strides that PyTorch gives to new tensors.
namespace viewsmith::rules {

// A new tensor in a format other than Preserve. Throws EagerError if the rank does not suit it.
Layout layout_in(MemoryFormat format, DType dtype, const Dims& size);

// A new tensor like `model`, as `clone` and `empty_like` make it.
Layout layout_like(const Layout& model, DType dtype, MemoryFormat format = MemoryFormat::Preserve);

bool is_contiguous_in(MemoryFormat format, const Layout& layout);

// The format that the strides resemble, even if they leave gaps.
MemoryFormat suggested_format(const Layout& layout);

// The result of a pointwise loop over operands that broadcast to `size`. It follows their order in
// memory, and the earlier operand has the first say.
Layout pointwise_layout(DType dtype, const Dims& size, std::span<const Layout* const> operands);

}  // namespace viewsmith::rules
