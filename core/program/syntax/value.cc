#include "core/program/syntax/value.h"

#include "core/spelling.h"

namespace viewsmith::syntax {

std::string describe(const Value& value) {
  if (const auto* number = value.as<Scalar>()) {
    return text("`{}`", to_string(*number));
  }
  if (const auto* string = value.as<std::string>()) {
    return "the string " + quote(*string);
  }
  constexpr std::array<std::string_view, std::variant_size_v<decltype(value.content)>> kByIndex{
      "None",
      "a tensor",
      "a list of tensors",
      "",
      "",
      "a dtype",
      "a memory format",
      "a device",
      "a layout",
      "a list",
      "a tuple of results",
      "a number parameter",
      "an operator",
      "a function"};
  return std::string(kByIndex[value.content.index()]);
}

}  // namespace viewsmith::syntax
