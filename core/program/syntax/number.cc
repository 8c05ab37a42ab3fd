#include "core/program/syntax/number.h"

#include <cctype>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <string>

#include "core/program/syntax/names.h"
#include "core/spelling.h"

namespace viewsmith::syntax {
namespace {

int base_of(std::string_view written) {
  switch (written.size() > 2 && written[0] == '0' ? written[1] : ' ') {
    case 'x':
    case 'X':
      return 16;
    case 'o':
    case 'O':
      return 8;
    case 'b':
    case 'B':
      return 2;
    default:
      return 10;
  }
}

// Drops the base's prefix and the underscores, each of which must stand between two digits.
std::optional<std::string> bare_digits(std::string_view written, int base) {
  const auto digit_at = [&](size_t i) {
    return i < written.size() &&
           (base == 10 ? is_digit(written[i])
                       : std::isalnum(static_cast<unsigned char>(written[i])) != 0);
  };
  std::string digits;
  for (size_t i = base == 10 ? 0 : 2; i < written.size(); ++i) {
    if (written[i] != '_') {
      digits += written[i];
    } else if (!digit_at(i - 1) || !digit_at(i + 1)) {
      return std::nullopt;
    }
  }
  return digits;
}

std::optional<double> read_float(const std::string& digits) {
  const char* end = digits.data() + digits.size();
  double value = 0;
  const auto [rest, error] = std::from_chars(digits.data(), end, value);
  if (rest != end) {
    return std::nullopt;
  }
  // Out of range, Python gives infinity or zero, as strtod does.
  return error == std::errc() ? value : std::strtod(digits.c_str(), nullptr);
}

}  // namespace

Scalar read_number(const Source& source, const Token& token, bool negative) {
  const int base = base_of(token.text);
  const std::optional<std::string> digits = bare_digits(token.text, base);
  if (digits && base == 10 && digits->find_first_of(".eE") != std::string::npos) {
    if (const std::optional<double> value = read_float(*digits)) {
      return negative ? -*value : *value;
    }
  } else if (digits) {
    const char* end = digits->data() + digits->size();
    uint64_t magnitude = 0;
    const auto [rest, error] = std::from_chars(digits->data(), end, magnitude, base);
    const uint64_t most = (uint64_t{1} << 63U) - (negative ? 0 : 1);
    if (rest == end && (error != std::errc() || magnitude > most)) {
      source.fail(token.offset, "the integer {} does not fit in 64 bits", quote(token.text));
    }
    if (rest == end && base == 10 && digits->front() == '0' && magnitude != 0) {
      source.fail(token.offset, "Python allows no leading zero in {}", quote(token.text));
    }
    if (rest == end) {
      return static_cast<int64_t>(negative ? 0 - magnitude : magnitude);
    }
  }
  source.fail(token.offset, "{} is not an integer or a float", quote(token.text));
}

}  // namespace viewsmith::syntax
