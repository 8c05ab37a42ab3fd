#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "fuzz/minimizer/input_plan.h"

// Input plans for a program with a `main`, which has one for each call.
namespace viewsmith::minimizer {

// A program whose only call, of a `forward` that does nothing, gets that call's arguments as `main`
// makes them. Earlier calls are left out, so an edit of `forward` does not bear on it.
Program set_up_of_call(const Program& program, size_t call);

// As replan_inputs(). Whatever else `main` did with the old arguments, their bases and their
// leaves, it does with the new.
bool replan_calls(Program& program, const std::function<bool(InputPlan&)>& change,
                  std::optional<size_t> only);

// Gives the call a further argument: the one input of the plan.
void append_argument(Program& program, size_t call, const InputPlan& plan);

// Gives every later call arguments of its own, which are laid out as the first call's are.
bool call_as_at_first(Program& program);

}  // namespace viewsmith::minimizer
