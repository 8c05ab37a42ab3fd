#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "core/observation.h"

namespace viewsmith {

// The first `length` statements of `forward`, returning every value that the reference can show.
// Nothing if no such program is ok.
std::optional<Program> open_prefix(const Program& program, size_t length);

// The length of an open prefix that departs from the reference, while the one before it does not.
// So its last statement goes wrong on operands that are right; with 0, `inputs` does. Nothing if
// the whole program does not depart.
std::optional<size_t> find_departure(const Program& program,
                                     const std::function<bool(const Program&)>& departs);

}  // namespace viewsmith
