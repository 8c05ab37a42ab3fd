#pragma once

#include <cstddef>
#include <span>

#include "core/program/syntax/source.h"
#include "core/program/syntax/value.h"

// The two higher-order operators that call another operator.
namespace viewsmith::syntax {

// `with_effects(token, op, arguments of op)`
BoundCall<ValueId> bind_with_effects(const Source& source, size_t offset,
                                     std::span<const Value> arguments);

// `auto_functionalized_v2(op, y=y, _x_base_index=0, _all_bases=[base])`
BoundCall<ValueId> bind_auto_functionalized(const Source& source, size_t offset,
                                            std::span<const Value> arguments);

// The tuple that Python gets from either.
ResultTuple tuple_of(const Call& call, ValueId id);

}  // namespace viewsmith::syntax
