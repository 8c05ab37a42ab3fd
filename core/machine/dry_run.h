#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/ops/plan.h"
#include "core/program/program.h"

// Running functions on layouts alone, as PyTorch does on fake tensors. A size that depends on
// values, as in indexing by a mask, is a LimitError here.
namespace viewsmith {

struct CondPlan {
  std::vector<Layout> results;  // the same for both branches
  std::vector<bool> written;    // by operand: either branch writes through it
  std::string undefined;        // if not empty: why the call has no promised answer
};

// Even in eager, PyTorch traces both branches before it runs one, so these rules hold for the
// branch that is not taken too. It is an EagerError
//  - if `pred` has not exactly one element (of any dtype; it holds if that is not zero);
//  - if a call in a branch is one, or has an `out=` that is resized or not contiguous;
//  - if the results differ in number, dtype, rank, strides or offset, or have gaps;
//  - with gradients enabled at the call: if a branch writes an operand, uses two operand objects
//    that share a storage, or returns a tensor that shares one with an operand or another result.
// Without gradients PyTorch lets the last three pass. The first two are then fine, and the branch
// works on the operands themselves. A result that is not fresh is undefined, as is a change to an
// operand's metadata. Results that differ in size alone need symbolic sizes: a LimitError.
// The trace forgets which operands are inference tensors, but not those that a branch makes.
CondPlan plan_cond(const Program& program, const Call& call, std::span<const TensorFacts> tensors,
                   Surroundings surroundings);

struct LoopPlan {
  std::vector<Layout> results;  // after any number of rounds
  std::string undefined;        // as in CondPlan
};

// PyTorch traces both functions of a loop on clones of the carried tensors, even if it then runs no
// round. It is an EagerError
//  - if a call in either is one, or has an `out=` that is resized or not contiguous;
//  - if either returns a tensor that shares a storage with an argument or another result;
//  - unless `cond_fn` gives a 0-d bool, and `body_fn` the carried dtypes, sizes and strides;
//  - with gradients enabled at the call, if either writes an argument. Without, that is undefined.
// It is undefined too if the first round could tell a carried tensor from its clone. A result that
// does not fill its storage has a layout that depends on the number of rounds: a LimitError.
LoopPlan plan_while(const Program& program, const Call& call, std::span<const TensorFacts> tensors,
                    Surroundings surroundings);

// The layouts of a custom operator's results, by its fake. Throws EagerError if the fake does, or
// if it returns tensors that are not fresh. A body that gives other layouts is undefined, and so is
// one that reaches, as with as_strided, bytes that belong to no element of its arguments.
std::vector<Layout> plan_custom(const Program& program, const Call& call,
                                std::span<const TensorFacts> tensors);

}  // namespace viewsmith
