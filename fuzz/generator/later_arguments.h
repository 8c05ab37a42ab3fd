#pragma once

#include <cstdint>
#include <vector>

#include "fuzz/generator/builder.h"

namespace viewsmith::generator {

// How the arguments of a later call differ from those of the first.
enum class Variation : uint8_t { None, Values, Offsets, Strides, Sizes, Aliasing };

// The arguments of the first call as they were before it, and the statements that made them.
struct FirstArguments {
  FirstArguments(Builder& b, const Variables& arguments);

  Variables tensors;
  std::vector<Source> facts;  // by argument
  std::vector<int> aliasing;  // by pair of arguments
  Function set_up;
};

// Arguments for another call; none if they cannot be made. Unless the variation is about that, they
// alias as the first ones did. With `is_spent`, a backward pass has used up the histories so far.
Variables later_arguments(Builder& b, const FirstArguments& first, Variation variation,
                          bool is_spent);

}  // namespace viewsmith::generator
