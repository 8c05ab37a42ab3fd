#include "targets/locating/detours.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/ops/higher_order.h"
#include "core/overlap.h"
#include "dispatch/cond.h"
#include "dispatch/context.h"
#include "functional/layer.h"
#include "functional/mode.h"
#include "targets/locating/plan_check.h"
#include "targets/locating/second_ways.h"
#include "targets/locating/step_names.h"

namespace viewsmith::locating {
namespace {

using dispatch::Key;
using dispatch::KeySet;
using functional::Link;
using functional::Wrapper;

// From the base on.
std::vector<const Link*> links_of(const Wrapper& wrapper) {
  std::vector<const Link*> links;
  for (const Link* link = wrapper.chain.get(); link != nullptr; link = link->parent.get()) {
    links.insert(links.begin(), link);
  }
  return links;
}

// A twin is a view, which PyTorch refuses to detach in place.
bool has_second_way(const Operator& op) {
  return op.in_table() ? op.stem != "detach"
                       : op.family == Family::Custom || &op == &cond_operator();
}

Tensors run_taken_branch(const Call& call, TensorSpan tensors, const Tensor& predicate) {
  const std::vector<Tensor> results = functional::FunctionalMode::current().run(
      dispatch::branch_of(call, dispatch::count_nonzero(predicate) != 0), tensors.subspan(1));
  return {results.begin(), results.end()};
}

}  // namespace

Detours::Detours(const Program& program, const Route& route) : route_(route) {
  functional::register_pass();
  std::set<const Operator*> called;
  for (const Function& function : program.functions) {
    for (const Statement& statement : function.body) {
      if (statement.call() != nullptr && has_second_way(*statement.call()->op)) {
        called.insert(statement.call()->op);
      }
    }
  }
  if (route.part == Part::Subclass) {
    std::ranges::for_each(called, [&](const Operator* op) { wrap_subclass(*op); });
    return;
  }
  wrap_inverses();
  wrap_sync_steps();
  std::ranges::for_each(called, [&](const Operator* op) { wrap_handler(*op); });
}

Detours::Way Detours::choose(Part part) {
  if (part != route_.part) {
    return part < route_.part ? Way::Second : Way::Usual;
  }
  const size_t step = taken_++;
  return step < route_.steps ? Way::Second : step == route_.steps ? Way::Watched : Way::Usual;
}

void Detours::wrap_inverses() {
  for (const Operator& op : operators()) {
    if (op.family != Family::View || !functional::inverse_of(op)) {
      continue;
    }
    registrations_.push_back(functional::register_inverse(
        op, [this, usual = functional::inverse_of(op)](const Call& step, const Tensor& parent,
                                                       const Tensor& edited) {
          const Way way = choose(Part::Inverse);
          if (way == Way::Watched) {
            next_step_.subject = operator_name(*step.op);
          }
          return way == Way::Second ? invert_by_address(step, parent, edited)
                                    : usual(step, parent, edited);
        }));
  }
}

// Which of its copies of an element was written, no inverse can tell. So the second way for such a
// view is to have none.
void Detours::bypass_ambiguous_inverse(const Wrapper& wrapper) {
  if (!wrapper.chain || !wrapper.chain->invertible) {
    return;
  }
  for (const Link* link : links_of(wrapper)) {
    if (overlaps_itself(link->layout)) {
      const Way way = choose(Part::Inverse);
      if (way == Way::Watched) {
        next_step_.subject = link_name(link);
      }
      wrapper.chain->invertible = way != Way::Second;
      return;
    }
  }
}

void Detours::wrap_sync_steps() {
  const functional::SyncSteps usual = functional::current_sync_steps();
  const auto sync = [this, usual](Wrapper& wrapper) {
    const Way way = choose(Part::Sync);
    if (way == Way::Watched) {
      next_step_.subject = link_name(wrapper.chain.get());
    }
    // It is made either way: what it remembers may be what a later one goes wrong on.
    const Tensor value = usual.sync(wrapper);
    return way == Way::Second ? read_by_address(wrapper) : value;
  };
  const auto commit = [this, usual](Wrapper& wrapper, const Tensor& value) {
    bypass_ambiguous_inverse(wrapper);
    const Way way = choose(Part::Commit);
    if (way == Way::Second) {
      write_by_address(wrapper, value);
    } else if (way == Way::Watched) {
      commit_plainly(wrapper, value, usual);
    } else {
      usual.commit(wrapper, value);
    }
  };
  registrations_.push_back(functional::register_sync_steps({.sync = sync, .commit = commit}));
}

void Detours::commit_plainly(Wrapper& wrapper, const Tensor& value,
                             const functional::SyncSteps& usual) {
  dispatch::CallContext context = dispatch::call_context();
  const std::vector<const Link*> links = links_of(wrapper);
  next_step_.subject = link_name(wrapper.chain.get());
  next_step_.circumstances = {context.grad_mode == GradMode::Inference ? "under inference_mode"
                                                                       : "under no_grad"};
  for (const Link* link : links) {
    next_step_.circumstances.push_back("below " + link_name(link));
  }

  context.grad_mode = route_.circumstances > 0 ? GradMode::Enabled : context.grad_mode;
  functional::Chain chain = wrapper.chain;
  if (route_.circumstances > 1) {
    chain = functional::absolute_chain(links.at(route_.circumstances - 2)->layout);
    for (const Link* link : std::span(links).subspan(route_.circumstances - 1)) {
      chain = functional::extend_chain(chain, link->step.value(), link->layout);
    }
  }
  const Tensor stand_in = functional::wrap_alias(wrapper.storage, wrapper.layout, chain);
  stand_in.impl().origin = wrapper.origin;
  const dispatch::ContextScope plainer(context);
  usual.commit(functional::as_wrapper(stand_in), value);
}

void Detours::wrap_handler(const Operator& op) {
  const auto handle = [this, usual = dispatch::current_kernel(op, Key::Functionalize)](
                          const Call& call, TensorSpan tensors, KeySet below) -> Tensors {
    const bool in_table = call.op->in_table();
    const Way way = in_handler_ ? Way::Usual : choose(in_table ? Part::Handler : Part::Callee);
    if (way == Way::Watched) {
      next_step_ = {.subject = group_name(*call.op), .aspect = "values"};
    }
    // The calls that a handler makes are its own affair. Those of a branch or a body are not.
    const dispatch::Registration nested(in_handler_, in_handler_ || in_table);
    if (way == Way::Second && call.op != &cond_operator()) {
      return call_on_copies(call, tensors);
    }
    if (const Tensor predicate = way == Way::Second ? functional::sync(tensors[0]) : Tensor();
        predicate && has_values(predicate)) {
      return run_taken_branch(call, tensors, predicate);
    }
    const auto usual_way = [&] { return usual(call, tensors, below); };
    return way == Way::Watched && in_table
               ? run_beside_plan(call, tensors, usual_way, next_step_.aspect)
               : usual_way();
  };
  registrations_.push_back(dispatch::register_kernel(op, Key::Functionalize, handle));
}

void Detours::wrap_subclass(const Operator& op) {
  if (op.family != Family::View && op.family != Family::Composite &&
      op.family != Family::Metadata) {
    return;
  }
  const auto handle = [this, usual = dispatch::current_kernel(op, Key::Subclass)](
                          const Call& call, TensorSpan tensors, KeySet below) {
    const Way way = choose(Part::Subclass);
    if (way == Way::Watched) {
      next_step_.subject = group_name(*call.op);
    }
    if (way != Way::Second) {
      return usual(call, tensors, below);
    }
    Plan plan = dispatch::plan_for(call, tensors);
    Tensors results = usual(call, tensors, below);
    hold_to_plan(std::move(plan), tensors, results);
    return results;
  };
  registrations_.push_back(dispatch::register_kernel(op, Key::Subclass, handle));
}

}  // namespace viewsmith::locating
