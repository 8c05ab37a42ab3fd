#include "reports/palette.h"

#include <array>

#include "core/text.h"

namespace viewsmith {

std::string Palette::operator()(Tone tone, std::string_view words) const {
  constexpr std::array<std::string_view, 4> kCodes{"32", "1;31", "33", "1"};
  return has_colour ? text("\033[{}m{}\033[0m", kCodes[static_cast<size_t>(tone)], words)
                    : std::string(words);
}

}  // namespace viewsmith
