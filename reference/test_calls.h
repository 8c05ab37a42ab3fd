#pragma once

#include <fstream>
#include <string>
#include <vector>

namespace viewsmith::reference {

// A program of testdata/calls.txt, or of another file in its form.
struct CallCase {
  std::string title;
  std::string status;
  std::string expected;  // the outputs and printed lines, or part of the message
  std::string source;
};

inline std::vector<CallCase> read_call_cases(const std::string& name = "calls.txt") {
  std::ifstream file("reference/testdata/" + name);
  std::string opening;
  std::vector<CallCase> cases;
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with("### ")) {
      (cases.empty() ? opening : cases.back().source) += line + "\n";
      continue;
    }
    const size_t first = line.find(" | ");
    const size_t second = line.find(" | ", first + 1);
    cases.push_back({line.substr(4, first - 4), line.substr(first + 3, second - first - 3),
                     line.substr(second + 3), opening});
  }
  return cases;
}

}  // namespace viewsmith::reference
