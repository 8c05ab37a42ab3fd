#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace viewsmith::fx {

// Where a `def forward` stands in Dump::text.
struct Graph {
  size_t offset = 0;
  int32_t line = 0;
  std::string title;  // as a log gives it, such as "Forward graph 0"

  // The classes nested in its own, by name, as positions in Dump::graphs.
  std::map<std::string, size_t, std::less<>> subgraphs;

  std::string signature;  // of an exported program, as it is printed below the graph
};

// A line of Dump::text.
struct Line {
  size_t offset = 0;
  int32_t number = 0;
};

// Text that was printed or logged, and then pasted. Both strings keep its lines where they were.
struct Dump {
  std::string text;      // without colours and log prefixes
  std::string preamble;  // only `inputs`, custom operators and their imports
  std::vector<Graph> graphs;
  std::vector<size_t> outermost;  // the graphs that are not nested in another

  // In a script that PyTorch wrote to reproduce a compile.
  std::vector<Line> loads;                           // the statements of `load_args`
  std::map<std::string, Line, std::less<>> tensors;  // where `__init__` makes each, by `self.NAME`

  // A `forward` takes `self` or tensors with annotations, and so is FX's and not a program's.
  bool is_fx = false;
};

Dump scan_dump(std::string_view pasted);

// The position in Dump::graphs of the `wanted` one, from 1; with 0, of the only one.
size_t choose_graph(const Dump& dump, std::string_view file_name, int wanted);

}  // namespace viewsmith::fx
