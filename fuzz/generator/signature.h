#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "core/program/program.h"

// Defining custom operators in a program that is being built or changed.
namespace viewsmith {

// What a custom operator gives back.
struct Results {
  size_t count = 0;
  bool as_list = false;  // `Tensor[]`, whatever the count
};

// An operator with a name that the program has not used. Of each parameter only the type,
// `optional` and `alias.written` count.
std::shared_ptr<const Operator> new_operator(const Program& program,
                                             std::span<const Parameter> parameters,
                                             Results results);

// Adds the function as the operator's body, or as its fake.
void add_definition(Program& program, std::shared_ptr<const Operator> op, Function function,
                    bool is_fake);

}  // namespace viewsmith
