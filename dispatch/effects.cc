#include "dispatch/effects.h"

#include <cstdio>
#include <utility>

#include "core/observation.h"
#include "core/ops/higher_order.h"
#include "dispatch/dispatcher.h"

namespace viewsmith::dispatch {
namespace {

thread_local PrintedLines* innermost_lines = nullptr;

}  // namespace

void print(std::string_view line) { call(BoundCall<Tensor>(print_operator(), std::string(line))); }

PrintedLines::PrintedLines() : outer_(std::exchange(innermost_lines, this)) {}

PrintedLines::~PrintedLines() { innermost_lines = outer_; }

void write_printed(std::string_view printed) {
  if (innermost_lines != nullptr) {
    add_printed_lines(innermost_lines->lines, printed);
    return;
  }
  std::fwrite(printed.data(), 1, printed.size(), stdout);
  std::fputc('\n', stdout);
}

}  // namespace viewsmith::dispatch
