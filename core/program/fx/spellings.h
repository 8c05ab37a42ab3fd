#pragma once

#include "core/program/syntax/expression.h"

namespace viewsmith::fx {

// Rewrites what FX spells otherwise than a program: devices, `getitem`, operators of `prims` and
// unchecked twins of ours. An assertion, which computes nothing, becomes None.
void respell(const syntax::Source& source, syntax::Expression& expression);

// What a graph returns, as one flat list without Nones.
syntax::Expression returned_tensors(syntax::Expression returned);

}  // namespace viewsmith::fx
