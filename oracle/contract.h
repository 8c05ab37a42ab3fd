#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/observation.h"
#include "oracle/mismatch.h"

namespace viewsmith {

// What a target answers for. The default promises everything.
struct Contract {
  // Why the target does not take this program, if it does not. Unset: it takes all.
  std::function<std::optional<std::string>(const Program&, const Observation& expected)>
      unsupported;

  // Whether the target makes no promise that this mismatch would break. Unset: every one counts.
  std::function<bool(const Mismatch&, const Program&, const Observation& expected)> excuses;

  // An exception whose message holds one of these is a deliberate refusal: counted, not reported.
  std::vector<std::string> refusals;
};

}  // namespace viewsmith
