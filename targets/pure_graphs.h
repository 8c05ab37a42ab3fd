#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/observation.h"
#include "functional/options.h"
#include "functional/report.h"

namespace viewsmith {

// What the pass makes of a program: one graph, or with a `main` one for each call.
class PureGraphs {
 public:
  // Throws as the pass does.
  PureGraphs(const Program& program, functional::Remove remove,
             functional::Report* report = nullptr);

  // Each call takes the graph of the first whose guards it meets, as in a compiler.
  void share_graphs();

  void rewrite(void (*change)(Program&));

  std::optional<std::string> find_impurity() const;

  // Each graph as the `forward` of a program that makes its arguments.
  std::vector<Program> each_alone() const;

  // A program that does what the given one does, by the graphs.
  Program whole() const&;
  Program whole() &&;

  // The given program with its one graph for a `forward`. Throws LimitError if it needs several.
  Program as_printed() &&;

 private:
  Program with_graph(size_t call) const;

  functional::Remove remove_;
  Program program_;
  std::vector<Function> graphs_;  // only with a `main`
  std::vector<size_t> first_alike_;
};

// The dispatcher has no autograd, so the reference differentiates the program, and `run` gets it
// with those gradients for literals. That tests something only if the program is the pass's: only
// then does the observation show gradients. Throws EagerError if the program is not ok.
Observation run_with_gradients(Observation (*run)(const Program&), const Program& program,
                               bool is_from_pass);

}  // namespace viewsmith
