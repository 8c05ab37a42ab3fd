#define FMT_HEADER_ONLY
#include "core/text.h"

#include <fmt/format.h>

namespace viewsmith {

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace viewsmith
