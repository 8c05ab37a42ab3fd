#pragma once

#include "fuzz/generator/builder.h"

// The tensors that inputs are views of.
namespace viewsmith::generator {

// A contiguous tensor with distinct values. One that cannot have a gradient is plain.
Variable* make_source(Builder& b, History history, const Dims& size, DType dtype);

// The same with a history of its own choice, and noted among the builder's sources.
Variable* new_source(Builder& b, const Dims& size, DType dtype);

History history_of(const Builder& b, const Variable& tensor);

}  // namespace viewsmith::generator
