#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/program/program.h"

namespace viewsmith {

// The canonical text: a Python file that PyTorch runs. Arguments at their defaults are left out.
std::string print_program(const Program& program);

// Below, `functions` are those of the program. They are needed to name the branches of a `cond`.

// One `def`, with its decorator or its part of a class, for callers that put several programs in
// one file.
std::string print_function(const Function& function, std::span<const Function> functions = {});

// The names that printing gives the function's values, by ValueId: valid, and distinct.
std::vector<std::string> printed_names(const Function& function,
                                       std::span<const Function> functions = {});

std::string print_statement(const Statement& statement, const std::vector<std::string>& names,
                            std::span<const Function> functions = {});

// Sets each statement's location to where print_program() puts it.
void locate_as_printed(Program& program);

}  // namespace viewsmith
