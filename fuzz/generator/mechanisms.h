#pragma once

#include "fuzz/generator/builder.h"

// Regions, prints, branches, loops, custom operators and Functions.
namespace viewsmith::generator {

// Uses one of the policy's mechanisms on the tensor.
void use_mechanism(Builder& b, Variable* tensor);

// The files that write each mechanism share these.

// Calls `while_loop` on the tensor, with new functions.
void loop_on(Builder& b, Variable* tensor);

// Defines an `autograd.Function`, and applies it: to a tensor that requires grad, if there is one.
void apply_function(Builder& b, Variable* tensor);

// Defines an operator with a random body, and calls it once or twice.
void call_custom_operator(Builder& b, Variable* tensor);

// A tensor to pass beside `earlier`. With `aliased`, it tends to share their memory.
Variable* further_argument(Builder& b, const Variables& earlier, bool aliased);

// Fills a callee: it writes each parameter that it may, and at times uses a mechanism itself.
void write_parameters(Builder& callee, const Variables& parameters);

// The tensor if a callee may return it as it is beside `others`, or else a contiguous copy.
Variable* fresh_result(Builder& callee, Variable* tensor, const Variables& others);

}  // namespace viewsmith::generator
