#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

#include "core/errors.h"

namespace viewsmith::syntax {

// A program's text. Places in it are byte offsets; only an error turns one into a line and column.
class Source {
 public:
  // Drops a byte order mark, and refuses what is not UTF-8 text.
  Source(std::string_view content, std::string_view file_name);

  std::string_view content() const { return content_; }
  Location locate(size_t offset) const;
  size_t offset_of(Location token) const;  // whose column counts bytes

  // Throws InputError: "file:line:column: cause", then the line with a caret under the place.
  template <class... Args>
  [[noreturn]] void fail(size_t offset, fmt::format_string<Args...> pattern,
                         Args&&... arguments) const {
    raise(offset, text(pattern, std::forward<Args>(arguments)...));
  }

 private:
  [[noreturn]] void raise(size_t offset, std::string_view cause) const;
  size_t line_start(size_t offset) const;

  std::string_view content_;
  std::string_view file_name_;
};

}  // namespace viewsmith::syntax
