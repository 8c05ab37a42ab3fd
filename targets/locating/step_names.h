#pragma once

#include <string>

#include "functional/view_chain.h"

// The words that defects are made of. They must not depend on more of a program than its bug does.
namespace viewsmith::locating {

// The same for all forms and overloads, as "add".
const std::string& operator_name(const Operator& op);

// The same for operators that the pass and the subclasses treat alike, as "foreach", "out=" or
// "in-place permute".
std::string group_name(const Operator& op);

// Of the last view of a chain.
std::string link_name(const functional::Link* link);

}  // namespace viewsmith::locating
