#pragma once

#include "core/program/syntax/definitions.h"

namespace viewsmith::syntax {

// A whole program.
Program parse_module(const Source& source);

// A program that still lacks `forward`, and perhaps `inputs`.
struct Module {
  Program program;
  Definitions definitions;
  bool has_inputs = false;
};

// What a user has written around an FX graph. It need not import `torch` or define `aten`.
Module parse_preamble(const Source& source);

}  // namespace viewsmith::syntax
