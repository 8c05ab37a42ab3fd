#include "oracle/mismatch.h"

#include <algorithm>
#include <array>

namespace viewsmith {
namespace {

constexpr std::array<std::string_view, kMismatchKindCount> kKindNames{
    "crash",    "hang",    "shape", "value",  "input",  "storage",
    "gradient", "effects", "alias", "impure", "layout", "exception"};

}  // namespace

std::string_view kind_name(MismatchKind kind) { return kKindNames[static_cast<size_t>(kind)]; }

std::optional<MismatchKind> find_kind(std::string_view name) {
  const auto* const found = std::ranges::find(kKindNames, name);
  if (found == kKindNames.end()) {
    return std::nullopt;
  }
  return static_cast<MismatchKind>(found - kKindNames.begin());
}

}  // namespace viewsmith
