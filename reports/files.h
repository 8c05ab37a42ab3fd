#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace viewsmith {

// Writes the file whole or not at all: a reader sees the old contents or the new. Throws
// std::system_error, naming the path.
void write_whole_file(const std::string& path, std::string_view contents);

// A line that a POSIX shell splits into exactly these words.
std::string shell_command(const std::vector<std::string>& words);

}  // namespace viewsmith
