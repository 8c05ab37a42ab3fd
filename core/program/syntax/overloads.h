#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "core/program/syntax/source.h"
#include "core/program/syntax/value.h"

namespace viewsmith::syntax {

// Finds the overload that PyTorch would call, and binds the arguments to it. `name` is what follows
// "aten.": "add.Tensor", or "add" to go by the arguments.
BoundCall<ValueId> resolve_call(const Source& source, size_t offset, std::string_view name,
                                std::span<const Value> arguments);

}  // namespace viewsmith::syntax
