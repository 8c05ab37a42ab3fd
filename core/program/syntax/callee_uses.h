#pragma once

#include "core/program/program.h"
#include "core/program/syntax/source.h"

namespace viewsmith::syntax {

// Once all functions are read: marks each `cond_fn` as returning a bare tensor. Fails where such a
// function is a branch too, or where `apply` has too many or too few arguments.
void settle_callee_uses(const Source& source, Program& program);

}  // namespace viewsmith::syntax
