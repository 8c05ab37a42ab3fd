#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace viewsmith {

enum class Tone : uint8_t { Good, Bad, Caution, Strong };

// Colours text for a terminal. The default one leaves it plain.
struct Palette {
  bool has_colour = false;

  std::string operator()(Tone tone, std::string_view words) const;
};

}  // namespace viewsmith
