#pragma once

#include "fuzz/generator/builder.h"

// Regions, prints, branches and custom operators.
namespace viewsmith::generator {

// Uses one of the policy's mechanisms on the tensor.
void use_mechanism(Builder& b, Variable* tensor);

// mechanisms.cc and custom_operators.cc share these.

// Defines an operator with a random body, and calls it once or twice.
void call_custom_operator(Builder& b, Variable* tensor);

// A tensor to pass beside `earlier`. With `aliased`, it tends to share their memory.
Variable* further_argument(Builder& b, const Variables& earlier, bool aliased);

// Fills a callee: it writes each parameter that it may, and at times uses a mechanism itself.
void write_parameters(Builder& callee, const Variables& parameters);

// The tensor if a callee may return it as it is beside `others`, or else a contiguous copy.
Variable* fresh_result(Builder& callee, Variable* tensor, const Variables& others);

}  // namespace viewsmith::generator
