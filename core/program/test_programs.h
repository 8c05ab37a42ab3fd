#pragma once

#include <string>
#include <string_view>

#include "core/program/parser.h"

namespace viewsmith {

inline std::string as_block(std::string_view body) {
  std::string lines = "    " + std::string(body);
  for (size_t at = lines.find("; "); at != std::string::npos; at = lines.find("; ", at)) {
    lines.replace(at, 2, "\n    ");
  }
  return lines + "\n";
}

// A program's text from the statements of its functions, each body on one line with `;` between
// statements. The statements of `inputs` start on line 4, and `def forward` follows them.
inline std::string program_text(std::string_view inputs, std::string_view parameters,
                                std::string_view forward) {
  return text("import torch\naten = torch.ops.aten\ndef inputs():\n{}def forward({}):\n{}",
              as_block(inputs), parameters, as_block(forward));
}

// The same for a program with a `main`. The statements of `forward` start on line 4.
inline std::string caller_text(std::string_view parameters, std::string_view forward,
                               std::string_view main) {
  return text("import torch\naten = torch.ops.aten\ndef forward({}):\n{}def main(forward):\n{}",
              parameters, as_block(forward), as_block(main));
}

// `forward(x, y)` on two separate 2x2 tensors. Its statements start on line 8.
inline std::string on_two_matrices(std::string_view forward) {
  return program_text(
      "x = torch.tensor([[1.0, 2.0], [3.0, 4.0]]); y = torch.tensor([[5.0, 6.0], [7.0, 8.0]]); "
      "return x, y",
      "x, y", forward);
}

}  // namespace viewsmith
