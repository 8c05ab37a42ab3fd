#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "core/program/effects.h"
#include "fuzz/generator/signature.h"
#include "fuzz/minimizer/surgery.h"

// Changes to branches and custom operators, in a program that is worked on.
namespace viewsmith::minimizer {

// Names outlast changes, and positions do not. Null if it is gone.
Function* find_callee(Program& program, std::string_view name);

// Puts the body, the branch that is taken, the rounds of a loop or the `forward` of a class in the
// place of a statement of `forward`.
bool inline_call(Program& program, ValueId id);

// The same for any function of the statement's operands, where that gives a list.
bool replace_by_function(Program& program, ValueId id, Function function);

// A custom operator together with one call of it.
struct Definition {
  Function body;
  std::vector<Parameter> parameters;
  Results results;
  std::vector<Argument> arguments;  // their slots refer to `operands`
  Handles<ValueId> operands;

  // Leaves only plain tensors in its place: a list's items, or nothing for a number or None.
  bool make_plain(size_t parameter);

  // Removes the statements that need it too.
  void drop(size_t parameter);
};

// Gives a statement of `forward` a changed copy of its operator. Other calls keep the old one.
bool redefine(Program& program, ValueId id, const std::function<bool(Definition&)>& change);

// Makes each fake compute what its body returns, which is right for any arguments. False if there
// is no fake.
bool refit_fakes(Program& program);

}  // namespace viewsmith::minimizer
