#pragma once

#include "core/program/syntax/lexer.h"
#include "core/scalar.h"

namespace viewsmith::syntax {

// The value of a Number token. The sign is taken with it, since -2**63 fits and 2**63 does not.
Scalar read_number(const Source& source, const Token& token, bool negative);

}  // namespace viewsmith::syntax
