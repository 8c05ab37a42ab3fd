#pragma once

#include <functional>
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

// Runs `main`, or else `inputs` and one call, with `forward` in the place of the program's own.
// There is no autograd here: a leaf is a plain tensor, of which `on_leaf` is told, and
// `autograd.grad` is a LimitError.
std::vector<Tensor> run_caller(const Program& program, const TensorFunction& forward,
                               const std::function<void(const Tensor&)>& on_leaf = {});

// Runs the program on the CPU. Throws EagerError where eager would.
Observation run_program(const Program& program);

}  // namespace viewsmith::dispatch
