#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace viewsmith::syntax {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
}

constexpr bool is_keyword(std::string_view name) {
  constexpr auto kSorted = std::to_array<std::string_view>(
      {"False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
       "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
       "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
       "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"});
  return std::binary_search(kSorted.begin(), kSorted.end(), name);
}

// Whether a program may give this name to a tensor, without hiding one that statements rely on.
constexpr bool is_bindable(std::string_view name) {
  return !name.empty() && !is_digit(name.front()) &&
         std::all_of(name.begin(), name.end(), is_name_character) && !is_keyword(name) &&
         name != "aten" && name != "torch" && name != "float" && name != "__debug__";
}

// The same for a function, which could also hide a name that annotations use.
constexpr bool is_function_name(std::string_view name) {
  constexpr auto kTypes = std::to_array<std::string_view>(
      {"int", "bool", "list", "tuple", "Tensor", "Optional", "List", "Sequence", "Tuple"});
  return is_bindable(name) && std::find(kTypes.begin(), kTypes.end(), name) == kTypes.end();
}

}  // namespace viewsmith::syntax
