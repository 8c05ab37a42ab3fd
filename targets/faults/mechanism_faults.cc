// Faults in subclasses, custom operators, control flow, effects and grad modes.

#include <algorithm>

#include "core/ops/higher_order.h"
#include "dispatch/context.h"
#include "functional/wrapper.h"
#include "targets/faults/fault.h"

namespace viewsmith::faults {
namespace {

using dispatch::Key;
using dispatch::Tensor;
using dispatch::Tensors;
using dispatch::TensorSpan;

Tensors skip_aliasing_of_lists(const Call& call, TensorSpan tensors, const RealKernel& real) {
  Tensors results = real(call, tensors);
  for (const Tensor& result : results) {
    result.impl().storage = std::make_shared<dispatch::Storage>(result.storage().bytes());
  }
  return results;
}

Tensors keep_outer_layout(const Call& call, TensorSpan tensors, const RealKernel& real) {
  const Layout before = tensors[0].layout();
  Tensors results = real(call, tensors);
  tensors[0].impl().layout = before;
  return results;
}

// As the first auto_functionalized did: each written argument is copied alone.
Tensors copy_written_arguments_apart(const Call& call, TensorSpan tensors, const RealKernel& real) {
  const SmallVector<Slot, 4> written = written_slots(call);
  if (call.op->family != Family::Custom || written.size() < 2) {
    return real(call, tensors);
  }
  Tensors apart(tensors.begin(), tensors.end());
  for (const Slot slot : written) {
    const Layout& layout = tensors[slot].layout();
    auto copy = functional::as_wrapper(tensors[slot]).shared().clone();
    apart[slot] =
        functional::wrap_alias(std::move(copy), layout, functional::absolute_chain(layout));
  }
  Tensors results = real(call, span_of(apart));
  for (const Slot slot : written) {
    functional::commit(tensors[slot], functional::sync(apart[slot]));
  }
  return results;
}

void plant_on_custom_operators(Planted& planted) {
  planted.wrap_fallback(Key::Functionalize, copy_written_arguments_apart);
}

// The branch runs on copies, so what it writes is lost.
Tensors give_branches_copies(const Call& call, TensorSpan tensors, const RealKernel& real) {
  Tensors copies{tensors[0]};
  for (const Tensor& operand : tensors.subspan(1)) {
    const functional::Wrapper& wrapper = functional::as_wrapper(operand);
    copies.push_back(functional::wrap_alias(wrapper.shared().clone(), wrapper.layout,
                                            functional::copy_chain(wrapper.chain)));
  }
  return real(call, span_of(copies));
}

void drop_view_writes_without_grad(Planted& planted) {
  const functional::SyncSteps real = functional::current_sync_steps();
  const auto commit = [real](functional::Wrapper& wrapper, const Tensor& value) {
    if (dispatch::call_context().grad_mode != GradMode::Inference || !wrapper.origin.is_view) {
      real.commit(wrapper, value);
    }
  };
  planted.add(functional::register_sync_steps({.sync = real.sync, .commit = commit}));
}

// Takes a with_effects for pure, so that the last one is dead: nothing uses its token.
void drop_last_effect(Program& program) {
  std::vector<Statement>& body = program.forward().body;
  const auto last = std::find_if(body.rbegin(), body.rend(), [](const Statement& statement) {
    return statement.call() != nullptr && statement.call()->inner == &print_operator();
  });
  if (last != body.rend() && !last->result) {
    body.erase(std::next(last).base());
  }
}

}  // namespace

std::vector<Fault> mechanism_faults() {
  return {
      {.name = "subclass-list-views-unaliased",
       .description = "the wrappers around a split's pieces do not alias their base",
       .plant = plant_kernels<Key::Subclass, skip_aliasing_of_lists, "split.Tensor",
                              "split_with_sizes.default", "unbind.int">,
       .target = "subclass"},
      {.name = "subclass-misses-in-place-view",
       .description = "an in-place view changes the inner tensor and not its wrapper",
       .plant = plant_kernels<Key::Subclass, keep_outer_layout, "unsqueeze_.default">,
       .target = "subclass"},
      {.name = "custom-arguments-copied-apart",
       .description =
           "aliasing is lost (custom operator + two written arguments + shared elements)",
       .plant = plant_on_custom_operators},
      {.name = "cond-loses-operand-writes",
       .description = "a branch writes a copy (cond + no_grad + write to an operand)",
       .plant =
           [](Planted& planted) {
             planted.wrap_kernel(cond_operator(), Key::Functionalize, give_branches_copies);
           }},
      {.name = "inference-view-write-lost",
       .description = "a write is dropped (inference mode + write + view of a normal tensor)",
       .plant = drop_view_writes_without_grad},
      {.name = "last-effect-dropped",
       .description = "a print whose token nothing uses is removed as dead code",
       .rewrite = drop_last_effect},
  };
}

}  // namespace viewsmith::faults
