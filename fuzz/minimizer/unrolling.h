#pragma once

#include "fuzz/minimizer/surgery.h"

// Changes to a `while_loop` or an `apply` of `forward`, in a program that is worked on. Each gives
// false if the statement is no such call, or if the change cannot be made.
namespace viewsmith::minimizer {

// Puts so many copies of the body in the loop's place.
bool unroll(Program& program, ValueId id, int rounds);

// The same with as many as the loop runs, if those are few.
bool unroll_fully(Program& program, ValueId id);

// Also removes what needs it, in both functions and after the loop.
bool drop_carried(Program& program, ValueId id, size_t position);

// Puts the `forward` of the class in the call's place, where autograd then differentiates it.
bool inline_method(Program& program, ValueId id);

}  // namespace viewsmith::minimizer
