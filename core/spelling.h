#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace viewsmith {

// "; did you mean `PREFIXname`?" for the candidate nearest to `typed`, or "" if none is near.
std::string did_you_mean(std::string_view typed, const std::vector<std::string_view>& candidates,
                         std::string_view prefix = "");

// Text from a user, made fit for one line of a terminal: control characters and bytes that are not
// UTF-8 become `\xNN`.
std::string printable(std::string_view raw);

// The same in backquotes, and cut short if it is long.
std::string quote(std::string_view raw);

// The length of the UTF-8 character that `bytes` starts with, or 0 if it starts with none.
size_t utf8_length(std::string_view bytes);

}  // namespace viewsmith
