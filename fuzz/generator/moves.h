#pragma once

#include "fuzz/generator/builder.h"

// The steps that habits are made of. Each takes null for a tensor, and gives null if it fails.
namespace viewsmith::generator {

// A view, or a composite that may be one.
Variable* view_of(Builder& b, Variable* tensor);

// The tensor itself, another name on its storage, or a new view.
Variable* nearby(Builder& b, Variable* tensor);

// The result of any pure operator.
Variable* apply_pure_op(Builder& b, Variable* tensor);

// A tensor of the same size, most often with the elements moved to other positions.
Variable* move_elements(Builder& b, Variable* tensor);

// A new tensor of the same size and dtype in which each element is a function of the old one.
Variable* map_elements(Builder& b, Variable* tensor);

// A result that equals the tensor, so that a compiler is tempted to use the tensor in its place.
Variable* apply_no_op(Builder& b, Variable* tensor);

// Any write to the elements of `destination`, with a source computed from the storage of `origin`
// if there is one. Gives what it wrote.
Variable* write(Builder& b, Variable* destination, Variable* origin = nullptr);

// The same, where autograd does not see it: under no_grad, or through `detach`.
Variable* write_unrecorded(Builder& b, Variable* destination, Variable* origin = nullptr);

}  // namespace viewsmith::generator
