#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/observation.h"
#include "core/program/program.h"

// Programs that have a `main` in the place of `inputs`.
namespace viewsmith {

bool calls_forward(const Statement& statement);
bool takes_gradients(const Statement& statement);

// The positions in `main` of its calls of `forward`.
std::vector<size_t> forward_calls(const Program& program);

// Whether it makes a tensor that requires grad, and whether it calls `autograd.grad`.
bool makes_leaves(const Program& program);
bool differentiates(const Program& program);

// One call of `forward`, counted from 0, as a program without a `main`. Its `inputs` is all that
// `main` does before, with earlier calls written out. That may make leaves and take gradients,
// which the reference runs but the parser would refuse.
Program call_alone(const Program& program, size_t call);

// The program in which `main` itself does, for each call, what that one of `forwards` does. The
// calls stay, of a `forward` that does nothing, so that a run shows the same arguments.
Program with_calls_written_out(const Program& program, std::span<const Function> forwards);

// The program with literals in the place of what `autograd.grad` gives: see Observation::gradients.
Program with_gradients_given(const Program& program, std::span<const ObservedTensor> gradients);

}  // namespace viewsmith
