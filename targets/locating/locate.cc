#include "targets/locating/locate.h"

#include <algorithm>
#include <exception>
#include <functional>
#include <iterator>
#include <new>
#include <set>
#include <string>
#include <utility>

#include "core/ops/caller.h"
#include "core/program/callers.h"
#include "core/program/effects.h"
#include "core/program/printer.h"
#include "oracle/compare.h"
#include "oracle/symptom.h"
#include "reference/reference.h"
#include "targets/locating/departure.h"
#include "targets/locating/detours.h"
#include "targets/pure_graphs.h"

namespace viewsmith::locating {
namespace {

// An exception is a wrong answer like any other.
bool holds(const std::function<bool()>& test) {
  try {
    return test();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {
    return false;
  }
}

Cause named(std::string pass, std::string defect, std::string sentence) {
  return {.pass = std::move(pass),
          .defect = std::move(defect),
          .rewrite = std::move(sentence),
          .confirmed = true};
}

// Sends more and more steps the second way. The one that brings the cure is guilty.
class StepSearch {
 public:
  StepSearch(const Program& program, std::function<bool()> is_right)
      : program_(program), is_right_(std::move(is_right)) {}

  std::optional<Cause> search(std::initializer_list<Part> parts) {
    for (const Part part : parts) {
      if (cures({part, Route::kAll})) {
        return taken_ == 0 ? std::nullopt : describe(last_uncured(part));
      }
    }
    return std::nullopt;
  }

 private:
  bool cures(const Route& route) {
    const Detours detours(program_, route);
    const bool is_cured = holds(is_right_);
    taken_ = detours.steps_taken();
    step_ = detours.next_step();
    return is_cured;
  }

  Route last_uncured(Part part) {
    size_t low = 0;
    for (size_t high = taken_; high - low > 1;) {
      const size_t middle = (low + high) / 2;
      (cures({part, middle}) ? high : low) = middle;
    }
    return {part, low};
  }

  std::optional<Cause> describe(Route route) {
    if (cures(route)) {
      return std::nullopt;
    }
    const Step step = step_;
    const std::string& subject = step.subject;
    switch (route.part) {
      case Part::Inverse:
        return named("inverse", "wrong for " + subject,
                     text("folded a write through `{}` into its parent wrongly", subject));
      case Part::Sync:
        return named("sync", "wrong for " + subject,
                     text("gave a `{}` other values than its storage holds", subject));
      case Part::Commit: {
        const std::string when = circumstance(route, step);
        return named("commit", "wrong " + when, text("lost or misplaced a write {}", when));
      }
      case Part::Subclass:
        return named("subclass", "wrong for " + subject,
                     text("left a wrapper with another layout or storage than eager's, after a "
                          "call of the group `{}`",
                          subject));
      default:
        return named("handler", subject + " " + step.aspect,
                     text("departed from eager in its {}, on a call of the group `{}`", step.aspect,
                          subject));
    }
  }

  // The one without which the commit is right.
  std::string circumstance(Route route, const Step& step) {
    for (const std::string& each : step.circumstances) {
      ++route.circumstances;
      if (cures(route)) {
        return each;
      }
    }
    return "for any tensor";
  }

  const Program& program_;
  std::function<bool()> is_right_;
  size_t taken_ = 0;
  Step step_;
};

std::multiset<std::string> operators_in(const Program& graph) {
  std::multiset<std::string> names;
  for (const Statement& statement : graph.forward().body) {
    if (const Call* call = statement.call()) {
      names.insert(call->op->in_table() ? call->op->schema.name : call->op->stem);
    }
  }
  return names;
}

std::set<std::string> missing_from(const Program& graph, const Program& other) {
  std::set<std::string> missing;
  std::ranges::set_difference(operators_in(other), operators_in(graph),
                              std::inserter(missing, missing.end()));
  return missing;
}

// Null unless the two differ in the grad mode of a call.
const Call* call_in_another_mode(const Function& before, const Function& after) {
  const auto [ours, theirs] =
      std::ranges::mismatch(before.body, after.body, {}, &Statement::mode, &Statement::mode);
  return before.body.size() == after.body.size() && ours != before.body.end() ? ours->call()
                                                                              : nullptr;
}

// A rewrite is told from others by what it brings in, or else by what it takes out.
Cause describe_rewrite(const Program& before, const Program& after) {
  Program live = before;
  drop_dead_statements(live.forward(), Effects(live));
  const std::set<std::string> added = missing_from(before, after);
  const std::set<std::string> changed = added.empty() ? missing_from(after, live) : added;
  Cause cause{.pass = "rewrite",
              .before = print_function(before.forward(), before.functions),
              .after = print_function(after.forward(), after.functions)};
  if (changed.size() == 1) {
    cause.defect = text("{} {}", added.empty() ? "drops" : "adds", *changed.begin());
    cause.rewrite = text("{} a call of `{}`, and so changed what the graph does",
                         added.empty() ? "dropped" : "added", *changed.begin());
  } else if (const Call* call = call_in_another_mode(before.forward(), after.forward())) {
    cause.defect = "changes the grad mode of " + call->op->schema.name;
    cause.rewrite = text("changed whether autograd sees a call of `{}`", call->op->schema.name);
  }
  return cause;
}

Cause describe_rewrite(const PureGraphs& before, const PureGraphs& after) {
  const std::vector<Program> old_graphs = before.each_alone();
  const std::vector<Program> new_graphs = after.each_alone();
  size_t call = 0;
  while (call + 1 < old_graphs.size() &&
         print_program(old_graphs[call]) == print_program(new_graphs[call])) {
    ++call;
  }
  return describe_rewrite(old_graphs[call], new_graphs[call]);
}

// What a guard should have told apart.
Cause describe_guards(const RunRecord& record) {
  std::string difference = "sharing";
  for (size_t i = 0; i < record.inputs.size(); ++i) {
    const std::vector<TensorState>& firsts = record.calls.front().arguments;
    const Layout& first = firsts[i % firsts.size()].layout;
    const Layout& later = record.inputs[i].layout;
    difference = first.size != later.size       ? "sizes"
                 : first.stride != later.stride ? "strides"
                 : first.offset != later.offset ? "offsets"
                                                : difference;
  }
  return named("guards", "ignore " + difference,
               text("let a call take the graph of one whose arguments have other {}", difference));
}

// All that a `main` with its calls written out does, as one `forward` without arguments.
Program as_one_function(const Program& flat) {
  Program one = with_gradients_given(flat, reference::run(flat).gradients);
  Function forward = std::exchange(one.inputs(), {.name = "inputs"});
  forward.name = one.forward().name;
  std::erase_if(forward.body, [](const Statement& each) { return calls_forward(each); });
  for (Statement& statement : forward.body) {
    if (statement.call() != nullptr && statement.call()->op == &leaf_operator()) {
      statement.action = without_grad(*statement.call());
    }
  }
  one.forward() = std::move(forward);
  return one;
}

class Locator {
 public:
  Locator(const Pipeline& pipeline, const Program& program, const Mismatch& mismatch)
      : pipeline_(pipeline),
        program_(program),
        mismatch_(mismatch),
        expected_(reference::run(program)) {}

  std::optional<Cause> locate() const {
    if (pipeline_.subclasses != nullptr) {
      StepSearch steps(program_, [&] {
        return agrees(run_with_gradients(pipeline_.subclasses, program_, /*is_from_pass=*/false));
      });
      std::optional<Cause> cause = steps.search({Part::Subclass});
      return cause ? cause : in_eager_kernels();
    }
    if (!pipeline_.pass) {
      return in_eager_kernels();
    }
    std::optional<PureGraphs> graphs;
    const auto is_traced_right = [&] {
      return agrees(reference::run(graphs.emplace(program_, *pipeline_.pass).whole()));
    };
    if (!holds(is_traced_right)) {
      std::optional<Cause> cause =
          StepSearch(program_, is_traced_right)
              .search({Part::Inverse, Part::Sync, Part::Commit, Part::Handler, Part::Callee});
      // Tracing runs the kernels too, for the counts of masks.
      return cause ? cause : in_eager_kernels();
    }
    return is_pure(graphs.value()) ? after_pass(std::move(graphs.value())) : std::nullopt;
  }

 private:
  // What else is wrong may be another bug's doing.
  bool agrees(const Observation& actual) const {
    const auto is_it = [&](const Mismatch& each) {
      return each.place == mismatch_.place && gravity(each.kind) == gravity(mismatch_.kind);
    };
    return actual.status == Status::Ok &&
           (actual.overwritten.empty() || !expected_.overwritten.empty()) &&
           std::ranges::none_of(compare(expected_, actual), is_it);
  }

  bool is_pure(const PureGraphs& graphs) const {
    return mismatch_.kind != MismatchKind::Impure || !graphs.find_impurity();
  }

  std::optional<Cause> after_pass(PureGraphs graphs) const {
    graphs.share_graphs();
    if (program_.has_main() && !holds([&] { return agrees(reference::run(graphs.whole())); })) {
      return describe_guards(*reference::run_recorded(program_).record);
    }
    for (const auto rewrite : pipeline_.rewrites) {
      const PureGraphs before = graphs;
      if (!holds([&] {
            graphs.rewrite(rewrite);
            return is_pure(graphs) && agrees(reference::run(graphs.whole()));
          })) {
        return describe_rewrite(before, graphs);
      }
    }
    return in_kernels(program_.has_main() ? as_one_function(graphs.whole()) : graphs.whole());
  }

  std::optional<Cause> in_eager_kernels() const {
    if (!program_.has_main()) {
      return in_kernels(program_);
    }
    const std::vector<Function> forwards(forward_calls(program_).size(), program_.forward());
    return in_kernels(as_one_function(with_calls_written_out(program_, forwards)));
  }

  // Looks no deeper than `forward` and `inputs`. A minimal program has its callees inlined.
  std::optional<Cause> in_kernels(const Program& graph) const {
    const std::optional<size_t> length = find_departure(graph, [&](const Program& prefix) {
      return !holds(
          [&] { return compare(reference::run(prefix), pipeline_.kernels(prefix)).empty(); });
    });
    if (length == 0 && !graph.inputs().body.empty()) {
      Program set_up;
      set_up.forward() = graph.inputs();
      set_up.forward().name = graph.forward().name;
      return in_kernels(set_up);
    }
    const Call* call = length > 0 ? graph.forward().body[*length - 1].call() : nullptr;
    if (call == nullptr || !call->op->in_table()) {
      return std::nullopt;
    }
    return Cause{.pass = "kernel",
                 .defect = "wrong for " + call->op->stem,
                 .rewrite = text("gave another result for `{}` than the reference, on the same "
                                 "operands",
                                 spelled_name(*call->op))};
  }

  const Pipeline& pipeline_;
  const Program& program_;
  const Mismatch& mismatch_;
  Observation expected_;
};

}  // namespace

Cause locate(const Pipeline& pipeline, const Program& program, const Mismatch& mismatch) {
  return Locator(pipeline, program, mismatch)
      .locate()
      .value_or(Cause{.pass = std::string(kUnknownPass)});
}

}  // namespace viewsmith::locating
