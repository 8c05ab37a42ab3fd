#pragma once

#include <array>
#include <span>
#include <string>

#include "oracle/cause.h"

namespace viewsmith {

struct CauseKey {
  const char* name;
  std::string Cause::* words;
};

// As every file spells them.
inline constexpr std::array<CauseKey, 5> kCauseKeys{{{"layer", &Cause::layer},
                                                     {"frame", &Cause::frame},
                                                     {"pass", &Cause::pass},
                                                     {"defect", &Cause::defect},
                                                     {"rewrite", &Cause::rewrite}}};

// Those that do not depend on the program.
inline constexpr std::span<const CauseKey> kLastingCauseKeys = std::span(kCauseKeys).first(4);

}  // namespace viewsmith
