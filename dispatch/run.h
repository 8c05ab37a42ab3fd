#pragma once

#include <vector>

#include "core/observation.h"
#include "core/program/program.h"
#include "dispatch/tensor.h"

namespace viewsmith::dispatch {

// Sends each statement of one of the program's functions through the dispatcher. An EagerError is
// prefixed with the statement's place.
std::vector<Tensor> run_function(const Program& program, const Function& function,
                                 TensorSpan arguments);

// Runs `inputs()`. What that prints is no part of a run, and is dropped.
std::vector<Tensor> make_arguments(const Program& program);

// Runs `forward(*inputs())` on the CPU. Throws EagerError where eager would.
Observation run_program(const Program& program);

}  // namespace viewsmith::dispatch
