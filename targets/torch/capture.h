#pragma once

#include <string>
#include <vector>

namespace viewsmith::pytorch {

struct Capture {
  std::string program;
  std::vector<std::string> omissions;  // what the code does, and a check of the program misses
};

struct CaptureOptions {
  std::string python;
  double timeout_seconds = 0;  // 0: ten minutes
  std::string tensors_path;    // for tensors that are too large for the text; may be empty
  bool gradients = true;       // whether arguments keep `requires_grad`
  bool only_to_run = false;    // no prover or graph will need the numbers in its text
};

// Runs a Python file that defines `inputs()` and `forward`, and gives the text of a program that
// does what they did. Throws InputError if the file raises, or does what no program can say, and
// TargetError if Python does not start.
Capture capture_file(const std::string& path, const CaptureOptions& options);

}  // namespace viewsmith::pytorch
