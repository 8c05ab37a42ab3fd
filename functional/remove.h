#pragma once

#include <cstdint>

namespace viewsmith::functional {

// What the pass takes out of a program's body.
enum class Remove : uint8_t { Mutations, MutationsAndViews };

}  // namespace viewsmith::functional
