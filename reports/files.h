#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace viewsmith {

// Starts the name of what is about to be moved into its place.
inline constexpr std::string_view kStagedPrefix = ".viewsmith-staged-";

// Writes the file whole or not at all: a reader sees the old contents or the new. Throws
// std::system_error, naming the path.
void write_whole_file(const std::string& path, std::string_view contents);

// Throws InputError, naming the path, if it cannot be read or has more than 64 MiB.
std::string read_whole_file(const std::string& path);

// A line that a POSIX shell splits into exactly these words.
std::string shell_command(const std::vector<std::string>& words);

}  // namespace viewsmith
