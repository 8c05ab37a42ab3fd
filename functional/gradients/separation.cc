#include "functional/gradients/separation.h"

#include <algorithm>

#include "core/overlap.h"
#include "dispatch/context.h"
#include "functional/flat_buffer.h"
#include "functional/handlers.h"
#include "functional/plan_summary.h"

namespace viewsmith::functional {
namespace {

using dispatch::Key;

// The pass's own calls may be put off until a later statement, so none may be made without
// gradients unless that is meant.
dispatch::CallContext with_gradients() {
  dispatch::CallContext context = dispatch::call_context();
  context.grad_mode = GradMode::Enabled;
  return context;
}

bool has_overlapping_windows(const Layout& layout) {
  return overlaps_itself(without_broadcast(layout));
}

}  // namespace

Separation::Separation(Lineages& lineages, const WrappedInputs& inputs)
    : lineages_(lineages), inputs_(inputs), written_through_(inputs.arguments.size()) {
  for (size_t i = 0; i < inputs.arguments.size(); ++i) {
    Lineage lineage = lineages[inputs.arguments[i]];
    lineage.argument = static_cast<int32_t>(i);
    lineage.may_lag = false;  // the write-back goes through a new view
    if (lineage.piece_since.value_or(lineage.memory().writes) != lineage.memory().writes &&
        lineage.history->has_gradient) {
      fail_to_keep_gradients("an argument that is a piece of a base which has been written since");
    }
    const bool arrives = lineage.history->has_gradient && !lineage.is_severed;
    arrivals_.push_back(arrives ? &inputs.wrappers[i].storage() : nullptr);
    lineages[inputs.wrappers[i]] = std::move(lineage);
    if (has_overlapping_windows(inputs.arguments[i].layout())) {
      lineages.note_oddity(inputs.arguments[i], "an argument whose windows overlap");
    }
  }
}

std::optional<Tensors> Separation::handle(const Call& call, TensorSpan tensors) {
  if (call.op->family != Family::Foreach || call.op->form != Form::InPlace) {
    return handle_call(call, tensors);
  }
  // Each member has a history of its own.
  dispatch::plan_for(call, tensors);
  for (size_t i = 0; i < call.get<TensorSlots>("self").slots.size(); ++i) {
    const BoundCall<Tensor> member = foreach_member(call, tensors, i);
    if (call.op->stem == "_foreach_zero") {  // whose pure form has no derivative
      handle_call(BoundCall<Tensor>(aten<"zero_.default">(), member.tensors[0]).call,
                  span_of(member.tensors));
    } else {
      handle_call(member.call, span_of(member.tensors));
    }
  }
  return Tensors();
}

Tensors Separation::handle_call(const Call& call, TensorSpan tensors) {
  const Operator& op = *call.op;
  const GradMode mode = dispatch::call_context().grad_mode;
  bool meets_gradient = false;
  for (const Tensor& tensor : tensors) {
    const Lineage& lineage = lineages_[tensor];
    meets_gradient = meets_gradient || lineage.memory().has_gradient;
    if (mode == GradMode::Enabled && lineage.is_severed && lineage.history->has_gradient) {
      fail_to_keep_gradients("a view that was taken without gradients and is used with them");
    }
  }
  if (mode == GradMode::Inference) {
    fail_to_keep_gradients("inference mode");
  }
  for (const Slot slot : written_slots(call)) {
    if (mode == GradMode::Enabled && op.family != Family::Metadata) {
      written_with_grad_.insert(&tensors[slot].storage());
    }
  }
  if (!op.in_table()) {
    return lineages_.follow(call, tensors, mode, [&] { return dispatch::call(call, tensors); });
  }
  const dispatch::ContextScope recorded(with_gradients());
  const bool computes =
      meets_gradient && op.family != Family::View && op.family != Family::Metadata;
  Tensors results = lineages_.follow(call, tensors, mode, [&] {
    return computes ? compute(call, tensors, mode) : dispatch::call(call, tensors);
  });
  const dispatch::DisableModes on_values({Key::Functionalize});
  for (const Tensor& result : results) {
    const Lineage& lineage = lineages_[result];
    const auto shares = [&](const Tensor& each) { return &each.storage() == &result.storage(); };
    if (lineage.history->has_gradient && std::ranges::none_of(tensors, shares)) {
      tracks_.try_emplace(&result.storage(), result, lineage.history);
    }
  }
  return results;
}

void Separation::correct(Report& report) const {
  for (size_t i = 0; i < report.inputs.size(); ++i) {
    const dispatch::Storage* storage = inputs_.storage_of(inputs_.arguments[i]).shared.get();
    InputReport& input = report.inputs[i];
    if (const auto tracks = tracks_.find(storage); tracks != tracks_.end()) {
      input.data_changed = tracks->second.is_written();
      input.all_writes_hidden = !input.data_changed;
    }
    input.all_writes_without_grad = !written_with_grad_.contains(storage);
  }
}

Tensors Separation::compute(const Call& call, TensorSpan tensors, GradMode mode) {
  const Tensors operands = operands_for(call, tensors, mode);
  const Tensors links = links_for(call, tensors, operands, mode);
  Tensors results = dispatch::call(call, span_of(operands));
  const dispatch::DisableModes on_values({Key::Functionalize});
  for (const Tensor& link : links) {
    const Tensor& whole = tracks_of(tensors.front()).whole();
    commit(whole, keeping_need(sync(whole), link));
  }
  for (const Slot slot : written_slots(call)) {
    const Lineage& lineage = lineages_[tensors[slot]];
    if (lineage.memory().has_gradient) {
      tracks_of(tensors[slot]).note_write();
    }
    if (lineage.argument != Lineage::kNoArgument && mode == GradMode::Enabled &&
        lineage.history->has_gradient) {
      written_through_[lineage.argument] = true;
    }
  }
  return results;
}

// A comparison in place, or a write of no element, stores nothing that has a history. Its tensor
// must still require grad if an operand does, so it gets a link to each.
Tensors Separation::links_for(const Call& call, TensorSpan tensors, const Tensors& operands,
                              GradMode mode) {
  const Operator& op = *call.op;
  if (op.form != Form::InPlace || !is_float(tensors.front().dtype()) ||
      !lineages_.passes_gradient(call, tensors, mode)) {
    return {};
  }
  const dispatch::DisableModes on_values({Key::Functionalize});
  const bool compares = op.element && is_comparison(*op.element);
  if (!compares && tensors.front().layout().numel() > 0 &&
      PlanSummary(dispatch::plan_for(call, tensors), tensors).is_written(0)) {
    return {};
  }
  Tensors links;
  for (size_t i = 0; i < (op.stem.starts_with("logical_") ? 1 : tensors.size()); ++i) {
    if (lineages_[tensors[i]].history->has_gradient) {
      links.push_back(invoke<"sum.default">(sync(operands[i])));
    }
  }
  return links;
}

// A composite may give an alias of its operand, so it gets that very tensor.
Tensors Separation::operands_for(const Call& call, TensorSpan tensors, GradMode mode) {
  const dispatch::DisableModes on_values({Key::Functionalize});
  SmallVector<Slot, 4> kept = written_slots(call);
  if (call.op->family == Family::Composite) {
    kept.push_back(0);
  }
  Tensors operands;
  for (Slot slot = 0; slot < std::ssize(tensors); ++slot) {
    const bool is_kept = std::ranges::count(kept, slot) > 0;
    operands.push_back(is_kept ? tensors[slot] : snapshot(tensors[slot], mode));
  }
  for (const Slot slot : kept) {
    follow_history_of(tensors[slot], mode);
  }
  return operands;
}

void Separation::follow_history_of(const Tensor& wrapper, GradMode mode) {
  const Lineage& lineage = lineages_[wrapper];
  if (lineage.memory().has_gradient) {
    tracks_of(wrapper).follow(mode == GradMode::Enabled ? lineage.history : nullptr);
  }
}

// Backward may need an operand after a write-back or the caller has overwritten its memory. Only
// values in memory with gradients are safe from both.
Tensor Separation::snapshot(const Tensor& wrapper, GradMode mode) {
  follow_history_of(wrapper, mode);
  const Tensor copy = clone_with_storage(as_wrapper(wrapper));
  if (!lineages_[wrapper].memory().has_gradient) {
    const Tensor whole = whole_of(copy);
    commit(whole, invoke<"clone.default">(sync(whole)));
  }
  return copy;
}

Tracks& Separation::tracks_of(const Tensor& wrapper) {
  if (const auto found = tracks_.find(&wrapper.storage()); found != tracks_.end()) {
    return found->second;
  }
  Tracks& tracks = tracks_.try_emplace(&wrapper.storage(), wrapper, nullptr).first->second;
  if (as_wrapper(wrapper).shared().generation() > 0) {
    tracks.note_write();
  }
  commit(tracks.whole(), without_history(sync(tracks.whole())));
  add_argument_tracks(wrapper, tracks);
  return tracks;
}

void Separation::add_argument_tracks(const Tensor& wrapper, Tracks& tracks) {
  FunctionalStorage& storage = as_wrapper(wrapper).shared();
  const Layout& whole = tracks.whole().layout();
  std::vector<std::shared_ptr<History>> done;
  for (size_t i = 0; i < arrivals_.size(); ++i) {
    const std::shared_ptr<History>& history = lineages_[inputs_.arguments[i]].history;
    if (arrivals_[i] != &storage || std::ranges::count(done, history) > 0) {
      continue;
    }
    done.push_back(history);
    Tensors sharers;
    for (size_t j = i; j < arrivals_.size(); ++j) {
      const Tensor& argument = inputs_.arguments[j];
      if (arrivals_[j] == &storage && lineages_[argument].history == history) {
        sharers.push_back(argument);
      }
    }
    const auto is_whole = [&](const Tensor& each) { return same_placement(each.layout(), whole); };
    const auto covering = std::ranges::find_if(sharers, is_whole);
    if (covering != sharers.end()) {
      tracks.add(history, invoke<"clone.default">(*covering));
      continue;
    }
    Tensor flat = storage.flat();
    for (const Tensor& argument : sharers) {
      flat = write_absolute(flat, argument.layout(), invoke<"clone.default">(argument));
    }
    tracks.add(history, read_absolute(flat, whole));
  }
}

}  // namespace viewsmith::functional
