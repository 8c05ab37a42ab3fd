#pragma once

#include <span>
#include <string_view>

#include "core/ops/operator.h"

// Operators outside the table whose schemas and result layouts are known, such as softmax and
// addmm. They let real model code be read and proved. The pass, the kernels and the generator know
// nothing of them. Most plans hold a loops::Opaque; an operator that only respells one in the
// table, such as rsub, has an exact plan.
namespace viewsmith {

std::span<const Operator> opaque_operators();

// All overloads of a name such as "sigmoid_".
std::span<const Operator* const> find_opaque_overloads(std::string_view name);

// Why a concrete run stops at a loops::Opaque.
inline constexpr std::string_view kOpaqueValues =
    "viewsmith knows the layout of this operator's result, but not its values; only `viewsmith "
    "prove` and `check --prove` can work with it";

}  // namespace viewsmith
