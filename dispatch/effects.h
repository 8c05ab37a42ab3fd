#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace viewsmith::dispatch {

// Dispatches `aten._print`.
void print(std::string_view line);

// While it lives, it gets what this thread's CPU backend prints, and standard output does not.
class PrintedLines {
 public:
  PrintedLines();
  ~PrintedLines();
  PrintedLines(const PrintedLines&) = delete;
  PrintedLines& operator=(const PrintedLines&) = delete;

  std::vector<std::string> lines;

 private:
  PrintedLines* outer_;
};

// The CPU's kernel for `aten._print`.
void write_printed(std::string_view printed);

}  // namespace viewsmith::dispatch
