#pragma once

#include <cstdint>

namespace viewsmith::functional {

// What the pass takes out of a program's body.
enum class Remove : uint8_t { Mutations, MutationsAndViews };

struct Options {
  Remove remove = Remove::Mutations;

  // For a graph that will be kept and run in other states, as by torch.export. Whether dropout
  // returns its argument may then change, so its result is frozen.
  bool for_export = false;
};

}  // namespace viewsmith::functional
