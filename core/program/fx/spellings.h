#pragma once

#include <string>

#include "core/program/syntax/expression.h"

namespace viewsmith::fx {

// Rewrites what FX spells otherwise than a program: devices, `getitem`, operators of `prims` and
// unchecked twins of ours.
void respell(const syntax::Source& source, syntax::Expression& expression);

// Whether a call is given a device other than the CPU. Ask before respell().
bool names_other_device(const syntax::Expression& expression);

// Whether it calls a module's guards, whose tests the text does not show.
bool is_guard(const syntax::Expression& expression);
bool is_assertion(const syntax::Expression& expression);

// As Python, with each call's arguments as they stand.
std::string spell_expression(const syntax::Expression& expression);

// What a graph returns, as one flat list.
syntax::Expression returned_tensors(syntax::Expression returned);

}  // namespace viewsmith::fx
