#pragma once

#include <string>

namespace viewsmith::pytorch {

// Runs a Python file that defines `inputs()` and `forward`, and gives the text of a program that
// does what they did. Throws InputError if the file raises, or does what no program can say, and
// TargetError if Python does not start. With 0 for `timeout_seconds` the limit is ten minutes.
std::string capture_file(const std::string& path, const std::string& python,
                         double timeout_seconds);

}  // namespace viewsmith::pytorch
