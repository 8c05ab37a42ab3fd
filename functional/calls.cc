#include "functional/calls.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/program/callers.h"
#include "core/program/effects.h"
#include "dispatch/context.h"
#include "dispatch/effects.h"
#include "dispatch/held_bytes.h"
#include "dispatch/run.h"
#include "dispatch/trace.h"
#include "dispatch/tracer.h"
#include "functional/gradients/boundary.h"
#include "functional/layer.h"

namespace viewsmith::functional {
namespace {

Guards& current_guards() {
  static Guards guards = dispatch::guards_for;
  return guards;
}

// Such a graph holds only for masks of the same count, which no guard can tell.
bool may_count_a_mask(const Program& program) {
  return std::ranges::any_of(program.functions, [&](const Function& function) {
    return &function != &program.inputs() &&
           std::ranges::any_of(function.body, [](const Statement& statement) {
             const Call* call = statement.call();
             return call != nullptr &&
                    (call->op->has(Tag::ReadsByMask) || call->op->has(Tag::WritesByMask));
           });
  });
}

// Follows the histories through the statements of `main`.
class LineageMode final : public dispatch::Mode {
 public:
  explicit LineageMode(Lineages& lineages) : lineages_(lineages) {}

  std::optional<Tensors> handle(const Call& call, TensorSpan tensors) override {
    return lineages_.follow(call, tensors, dispatch::call_context().grad_mode,
                            [&] { return dispatch::call(call, tensors); });
  }

  void before_function(TensorSpan arguments) override { lineages_.note_function(arguments); }

 private:
  Lineages& lineages_;
};

class CallTracer {
 public:
  CallTracer(const Program& program, Remove remove, Report* report)
      : program_(program),
        options_{remove},
        report_(report),
        keeps_gradients_(makes_leaves(program)),
        may_count_a_mask_(may_count_a_mask(program)),
        traced_{.program = program} {}

  CallGraphs run() && {
    Program cut = program_;
    Function& main = cut.inputs();
    main.body.resize(forward_calls(cut).back() + 1);
    main.returns.clear();
    LineageMode following(lineages_);
    std::optional<dispatch::EnterMode> entered;
    if (keeps_gradients_) {
      // What `main` goes on to do with the results may be beyond the graphs too.
      main.body.assign(program_.inputs().body.begin(), first_gradient_after(main.body.size()));
      entered.emplace(following);
    }
    dispatch::run_caller(
        cut, [&](TensorSpan arguments) { return trace(arguments); },
        [&](const Tensor& leaf) { lineages_.note_leaf(leaf); });
    drop_dead_traced_code();
    return std::move(traced_);
  }

 private:
  std::vector<Statement>::const_iterator first_gradient_after(size_t position) const {
    const std::vector<Statement>& body = program_.inputs().body;
    return std::find_if(body.begin() + static_cast<std::ptrdiff_t>(position), body.end(),
                        takes_gradients);
  }

  std::vector<Tensor> trace(TensorSpan arguments) {
    const dispatch::DisableModes callers({dispatch::Key::Mode});
    note_guards(arguments);
    const Function& forward = program_.forward();
    dispatch::Tracer tracer(traced_.program, {.expected_length = 2 * forward.body.size() + 8});
    for (size_t i = 0; i < arguments.size(); ++i) {
      tracer.add_parameter(arguments[i], forward.value_names[index_of(forward.parameters[i])]);
    }
    const auto run = [&](TensorSpan wrappers) {
      return dispatch::run_function(program_, forward, wrappers);
    };
    Report* report = std::exchange(report_, nullptr);
    std::vector<Tensor> results =
        keeps_gradients_ ? call_keeping_gradients(run, arguments, lineages_, options_, report)
                         : call_functionalized(run, arguments, options_, report);
    Function& graph = traced_.graphs.emplace_back(tracer.finish(results));
    graph.name = forward.name;
    graph.returns_bare = forward.returns_bare;
    return results;
  }

  void note_guards(TensorSpan arguments) {
    std::vector<std::string> guards = current_guards()(arguments);
    guards.push_back(lineages_.describe(arguments));
    const auto first = may_count_a_mask_ ? guards_.end() : std::ranges::find(guards_, guards);
    traced_.first_alike.push_back(static_cast<size_t>(first - guards_.begin()));
    guards_.push_back(std::move(guards));
  }

  // The functions that the user wrote stay as they are.
  void drop_dead_traced_code() {
    const Effects effects(traced_.program);
    for (Function& callee : callees_in(traced_.program).subspan(callees_in(program_).size())) {
      drop_dead_statements(callee, effects);
    }
    for (Function& graph : traced_.graphs) {
      drop_dead_statements(graph, effects);
    }
  }

  const Program& program_;
  Options options_;
  Report* report_;
  bool keeps_gradients_;
  bool may_count_a_mask_;
  Lineages lineages_;
  std::vector<std::vector<std::string>> guards_;  // by call
  CallGraphs traced_;
};

}  // namespace

CallGraphs functionalize_calls(const Program& program, Remove remove, Report* report) {
  const dispatch::ByteLimitScope limited;
  const dispatch::PrintedLines dropped;
  return CallTracer(program, remove, report).run();
}

dispatch::Registration register_guards(Guards guards) {
  return {current_guards(), std::move(guards)};
}

}  // namespace viewsmith::functional
