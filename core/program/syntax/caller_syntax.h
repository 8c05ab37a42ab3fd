#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "core/program/syntax/source.h"
#include "core/program/syntax/value.h"

// The calls that only `main` may make.
namespace viewsmith::syntax {

inline constexpr std::string_view kGradSpelling = "torch.autograd.grad";

BoundCall<ValueId> bind_forward(const Source& source, size_t offset, const Function& forward,
                                std::span<const Value> arguments);

BoundCall<ValueId> bind_grad(const Source& source, size_t offset, std::span<const Value> arguments);

}  // namespace viewsmith::syntax
