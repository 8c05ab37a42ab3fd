#pragma once

#include <fmt/core.h>

#include <string>

namespace viewsmith {

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments);

// {fmt}'s formatting for built-in types and strings. Its engine is compiled once, in text.cc.
template <class... Args>
std::string text(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return format_erased(pattern, fmt::make_format_args(arguments...));
}

}  // namespace viewsmith
