#pragma once

#include <cstddef>
#include <span>

#include "core/program/syntax/source.h"
#include "core/program/syntax/value.h"

namespace viewsmith::syntax {

// `torch.tensor(arguments)`, as a call of literal_operator() or of leaf_operator().
BoundCall<ValueId> bind_literal(const Source& source, size_t offset,
                                std::span<const Value> arguments);

}  // namespace viewsmith::syntax
