#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/program/program.h"
#include "dispatch/registration.h"
#include "dispatch/tensor.h"
#include "functional/options.h"
#include "functional/report.h"

namespace viewsmith::functional {

// The pure `forward` for each call that a `main` makes.
struct CallGraphs {
  Program program;  // the given one, with the functions that the graphs call
  std::vector<Function> graphs;

  // By call: the first whose guards it meets, and whose graph a compiler would therefore take
  // again.
  std::vector<size_t> first_alike;
};

// Runs `main` as far as its last call, which must come before any `autograd.grad`. Throws
// EagerError where eager would, and LimitError if the graphs cannot keep the gradients. The report
// is of the first call.
CallGraphs functionalize_calls(const Program& program, Remove remove, Report* report = nullptr);

// All that a graph depends on, apart from histories: two calls with equal guards may share one.
using Guards = std::function<std::vector<std::string>(dispatch::TensorSpan arguments)>;

dispatch::Registration register_guards(Guards guards);

}  // namespace viewsmith::functional
