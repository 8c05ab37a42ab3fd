#include "targets/pure_graphs.h"

#include <algorithm>
#include <utility>

#include "core/ops/higher_order.h"
#include "core/program/callers.h"
#include "core/program/printer.h"
#include "functional/calls.h"
#include "functional/functionalize.h"
#include "oracle/purity.h"
#include "reference/reference.h"

namespace viewsmith {
namespace {

Observation differentiated(const Program& program) {
  Observation seen = reference::run(program);
  if (seen.status != Status::Ok) {
    fail("differentiating it in the reference: {}", seen.message);
  }
  return seen;
}

// The pass must then see past the backward pass.
bool writes_after_backward(const Program& program) {
  const std::vector<Statement>& body = program.inputs().body;
  return std::any_of(std::ranges::find_if(body, takes_gradients), body.end(),
                     [](const Statement& each) {
                       return calls_forward(each) ||
                              (each.call() != nullptr && each.call()->op->form != Form::Pure);
                     });
}

bool has_a_loop(const Program& program) {
  return std::ranges::any_of(program.functions, [](const Function& function) {
    return std::ranges::any_of(function.body, [](const Statement& each) {
      return each.call() != nullptr && each.call()->op == &while_operator();
    });
  });
}

void copy_needs(const std::vector<ObservedTensor>& from, std::vector<ObservedTensor>& to) {
  for (size_t i = 0; i < std::min(from.size(), to.size()); ++i) {
    to[i].requires_grad = from[i].requires_grad;
  }
}

}  // namespace

PureGraphs::PureGraphs(const Program& program, functional::Remove remove,
                       functional::Report* report)
    : remove_(remove) {
  if (!program.has_main()) {
    program_ = functional::functionalize(program, remove, report);
    return;
  }
  functional::CallGraphs traced = functional::functionalize_calls(
      writes_after_backward(program)
          ? with_gradients_given(program, differentiated(program).gradients)
          : program,
      remove, report);
  program_ = std::move(traced.program);
  program_.inputs() = program.inputs();
  graphs_ = std::move(traced.graphs);
  first_alike_ = std::move(traced.first_alike);
}

void PureGraphs::share_graphs() {
  for (size_t call = 0; call < graphs_.size(); ++call) {
    if (first_alike_[call] != call) {
      graphs_[call] = graphs_[first_alike_[call]];
    }
  }
}

Program PureGraphs::with_graph(size_t call) const {
  Program alone = call_alone(program_, call);
  alone.forward() = graphs_[call];
  return alone;
}

void PureGraphs::rewrite(void (*change)(Program&)) {
  if (graphs_.empty()) {
    change(program_);
  }
  for (size_t call = 0; call < graphs_.size(); ++call) {
    Program alone = with_graph(call);
    change(alone);
    graphs_[call] = std::move(alone.forward());
  }
}

std::optional<std::string> PureGraphs::find_impurity() const {
  const bool may_alias = remove_ == functional::Remove::Mutations;
  if (graphs_.empty()) {
    return viewsmith::find_impurity(program_, may_alias);
  }
  std::optional<std::string> found;
  Program each = program_;
  for (size_t call = 0; !found && call < graphs_.size(); ++call) {
    each.forward() = graphs_[call];
    found = viewsmith::find_impurity(each, may_alias);
  }
  return found;
}

std::vector<Program> PureGraphs::each_alone() const {
  std::vector<Program> programs;
  if (graphs_.empty()) {
    programs.push_back(program_);
  }
  for (size_t call = 0; call < graphs_.size(); ++call) {
    programs.push_back(with_graph(call));
  }
  return programs;
}

Program PureGraphs::whole() const& {
  return graphs_.empty() ? program_ : with_calls_written_out(program_, graphs_);
}

Program PureGraphs::whole() && {
  return graphs_.empty() ? std::move(program_) : with_calls_written_out(program_, graphs_);
}

Program PureGraphs::as_printed() && {
  if (graphs_.empty()) {
    return std::move(program_);
  }
  const std::string first = print_function(graphs_.front(), program_.functions);
  for (size_t call = 1; call < graphs_.size(); ++call) {
    if (first_alike_[call] != 0 && print_function(graphs_[call], program_.functions) != first) {
      fail<LimitError>(
          "call {} of `forward` needs another graph than the first, and a program has room for one",
          call + 1);
    }
  }
  program_.forward() = std::move(graphs_.front());
  drop_unused_functions(program_);
  return std::move(program_);
}

Observation run_with_gradients(Observation (*run)(const Program&), const Program& program,
                               bool is_from_pass) {
  if (!makes_leaves(program)) {
    return run(program);
  }
  if (!is_from_pass && has_a_loop(program)) {
    fail<LimitError>(
        "this target has no autograd, which decides where the results of a `while_loop` lie");
  }
  const Observation derived = differentiated(program);
  Observation seen = run(with_gradients_given(program, derived.gradients));
  seen.shown.gradients = is_from_pass;
  seen.overwritten = is_from_pass ? derived.overwritten : "";
  copy_needs(derived.inputs, seen.inputs);
  copy_needs(derived.outputs, seen.outputs);
  return seen;
}

}  // namespace viewsmith
