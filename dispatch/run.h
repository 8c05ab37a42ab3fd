#pragma once

#include <vector>

#include "core/observation.h"
#include "core/program/program.h"
#include "dispatch/tensor.h"

namespace viewsmith::dispatch {

// Sends each statement through the dispatcher. An EagerError is prefixed with the statement's
// place.
std::vector<Tensor> run_function(const Function& function, TensorSpan arguments);

// Runs `forward(*inputs())` on the CPU. Throws EagerError where eager would.
Observation run_program(const Program& program);

// The elements of a CPU tensor.
ObservedTensor observe_tensor(const Tensor& tensor);

}  // namespace viewsmith::dispatch
