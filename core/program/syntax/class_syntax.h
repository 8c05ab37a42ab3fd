#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "core/program/syntax/heading.h"
#include "core/program/syntax/value.h"

// `class Name(torch.autograd.Function):`, its methods, and what they do with `ctx`.
namespace viewsmith::syntax {

// From `class` up to the first method. Gives the name.
Token parse_class_heading(Lexer& lexer);

// From the decorator up to and with the colon. The heading has `ctx` as its first parameter.
Heading parse_method_heading(Lexer& lexer, std::string_view indent, Method method);

// The operator for `ctx.member`, called or not, in that method.
const Operator& context_operator(const Source& source, size_t offset, std::string_view member,
                                 bool is_called, Method method);

// The arguments of `callee`, which takes nothing else.
Handles<ValueId> tensors_by_position(const Source& source, std::string_view callee,
                                     std::span<const Value> arguments);

}  // namespace viewsmith::syntax
