#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace viewsmith::fx {

// A program as people attach it, without the Markdown around its fences and without its
// `if __name__ == "__main__":` block. Lines stay where they were. Nothing if there is neither.
std::optional<std::string> unwrapped(std::string_view pasted);

}  // namespace viewsmith::fx
