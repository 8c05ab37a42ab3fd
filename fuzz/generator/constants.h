#pragma once

#include <cstdint>
#include <vector>

#include "fuzz/generator/builder.h"

// Numbers and tensors that are made to order, so that the call which takes them is valid and exact.
namespace viewsmith::generator {

// Small, and neither 0 nor 1 unless the dtype is bool.
Scalar small_number(Builder& b, DType dtype);

// A value that stands out among a tensor's elements.
Scalar marker(Builder& b, DType dtype);

// One of the tensor's own values, so that comparing with it splits the elements.
Scalar threshold(Builder& b, const Variable& tensor);

// A quotient by it is exact.
Scalar power_of_two(Builder& b, DType dtype);

// Mostly `usual`, unless the program mixes dtypes.
DType some_dtype(Builder& b, DType usual);

// Whether a literal of this size is short enough.
bool can_spell(const Builder& b, const Dims& size);

// Numbers that differ, as far as the dtype allows, and a contiguous tensor of such.
std::vector<Scalar> distinct_numbers(Builder& b, int64_t count, DType dtype);
Variable* distinct_values(Builder& b, const Dims& size, DType dtype);

// For a backward pass: small, and different by position, so that a misplaced gradient shows.
Variable* weights_for(Builder& b, const Dims& size, DType dtype);

// Marks a tensor that only serves a call. Passes null on.
Variable* as_scaffold(Variable* tensor);

// A tensor of such numbers that broadcasts to `size`.
Variable* tensor_of(Builder& b, const Dims& size, DType dtype, Scalar (*number)(Builder&, DType));

// A bool tensor that broadcasts to the size of `like`, or has it.
Variable* mask_for(Builder& b, Variable* like, bool broadcasts);

struct IndexNeed {
  int64_t bound = 1;   // the size of the indexed dimension
  int64_t length = 0;  // any, if 0
  bool repeats = false;
  bool negatives = false;
  bool identity = false;
  const Variable* destination = nullptr;  // which it must not overlap
};

// An int64 tensor of rank 1.
Variable* index_vector(Builder& b, const IndexNeed& need);

// An int64 tensor of `size` in which each line along `dim` meets the need.
Variable* index_grid(Builder& b, const Dims& size, int64_t dim, const IndexNeed& need);

}  // namespace viewsmith::generator
