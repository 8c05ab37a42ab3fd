#include "reference/autograd/differentiator.h"

#include <algorithm>
#include <utility>

#include "core/overlap.h"
#include "reference/autograd/conduct.h"
#include "reference/autograd/view_rules.h"

namespace viewsmith::reference {
namespace {

Obstacle moved() {
  return {Status::Undefined,
          "a gradient passes through a tensor whose layout, storage or history was changed behind "
          "autograd's back"};
}

// Calls `visit(slot, parameter)` for the slots of a call, or of one member of a foreach call.
template <class Visit>
void for_each_slot_of(const Call& call, std::optional<size_t> member, Visit visit) {
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const auto* list = std::get_if<TensorSlots>(&call.arguments[i]);
    if (member && list != nullptr) {
      visit(list->slots[*member], call.parameter(i));
    } else {
      for_each_slot(call.arguments[i], [&](Slot slot) { visit(slot, call.parameter(i)); });
    }
  }
}

Obstacle obstacle_in_writing(const Tensor& tensor) {
  const Variable& variable = *tensor.variable;
  if (variable.kind != Variable::Kind::Base &&
      (has_broadcast_dim(tensor.layout) || variable.history->is_expanded)) {
    return {Status::Error, "eager cannot differentiate a write through an expanded view"};
  }
  if (overlaps_itself(tensor.layout)) {
    return {Status::Undefined, "a gradient passes through a write to elements that overlap"};
  }
  if (variable.kind != Variable::Kind::Base && variable.history->overlaps_itself) {
    return {Status::Ok, "a gradient is shared out among elements of a base that overlap"};
  }
  return {};
}

void note_layout_of_base(const Tensor& tensor) {
  if (const Variable& variable = *tensor.variable; variable.kind == Variable::Kind::Base) {
    variable.history->is_expanded = has_broadcast_dim(tensor.layout);
    variable.history->overlaps_itself = overlaps_itself(tensor.layout);
  }
}

void hide_alias(VersionCounter& result, VersionCounter& source, const Variable* sibling) {
  if (!source.all_writes) {
    source.all_writes = std::make_shared<int64_t>();
    source.siblings_writes = std::make_shared<int64_t>();
  }
  result.all_writes = source.all_writes;
  result.siblings_writes =
      sibling != nullptr ? sibling->counter->siblings_writes : std::make_shared<int64_t>();
}

}  // namespace

bool Differentiator::has_gradients_enabled() const {
  return state.surroundings.mode == GradMode::Enabled && !state.surroundings.in_custom_operator;
}

bool Differentiator::should_record(const Call& call, Tensors tensors) const {
  bool any = false;
  for_each_slot(call, [&](Slot slot, const Parameter& parameter) {
    any =
        any || (tensors[slot]->variable->requires_grad() && is_differentiable(*call.op, parameter));
  });
  return any && has_gradients_enabled() && is_differentiable(*call.op);
}

void Differentiator::follow_call(const Call& call, Tensors tensors) {
  const Operator& op = *call.op;
  taping_.begin_call(share_at_tie(call), log_ != nullptr ? log_->events.size() : 0);
  pending_.clear();
  bumps_ = bumps_version(call, span_of(machine::facts_of(tensors)));
  old_layout_ = tensors.empty() ? Layout() : tensors.front()->layout;
  if (op.has(Tag::Resizes) && tensors.front()->variable->requires_grad()) {
    fail("a tensor that requires grad cannot be resized");
  }
  records_ = should_record(call, tensors) && !op.has(Tag::Resizes);
  if (op.form == Form::Out) {
    const auto needs_grad = [&](Slot slot) { return tensors[slot]->variable->requires_grad(); };
    if (records_ && refuses_gradients(op)) {
      fail("`out=` cannot be differentiated, but an argument requires grad");
    }
    if (records_ ||
        (has_gradients_enabled() && std::ranges::any_of(written_slots(call), needs_grad))) {
      frame_.ambiguity.undefine("eager neither differentiates this `out=` nor refuses it");
    }
    records_ = false;
  }
  Runner::follow_call(call, tensors);
  check_gradient_use(call, tensors);
  frame_.ambiguity.inexact |= wants_clean_backward && trips_an_assertion(call, tensors);
  if (records_) {
    if (&op == &aten<"copy_.default">() && tensors.size() == 2 && frame_.plan.steps.empty()) {
      taping_.copy_places(frame_, 0, 1);
    }
    plan_nodes(call, tensors);
  }
}

void Differentiator::check_gradient_use(const Call& call, Tensors tensors) {
  const Operator& op = *call.op;
  Ambiguity& ambiguity = frame_.ambiguity;
  for (const Slot slot : written_slots(call)) {
    const VersionCounter& counter = *tensors[slot]->variable->counter;
    if (tensors[slot]->storage->may_be_shared) {
      ambiguity.undefine("writes a gradient or a weight, which may share memory; write a clone");
    }
    ambiguity.inexact |= keeps_saved_tensors && bumps_ && counter.is_saved;
  }
  const auto is_gradient = [](const TensorPtr& each) {
    return each->variable->counter->is_gradient;
  };
  if ((op.has(Tag::AddressesStorage) || (op.has(Tag::ReadsStrides) && op.family == Family::View)) &&
      std::ranges::any_of(tensors, is_gradient)) {
    ambiguity.undefine("depends on the layout of a gradient, which promises nothing");
  }
}

void Differentiator::plan_nodes(const Call& call, Tensors tensors) {
  const bool by_member = call.op->family == Family::Foreach && call.op->form == Form::InPlace;
  const size_t count = by_member ? call.get<TensorSlots>("self").slots.size() : 1;
  for (size_t i = 0; i < count; ++i) {
    if (auto pending = plan_node(call, tensors, by_member ? std::optional(i) : std::nullopt)) {
      const bool is_unclean = pending->node.obstacle || taping_.met_convention;
      frame_.ambiguity.inexact |= wants_clean_backward && is_unclean;
      pending_.push_back(std::move(*pending));
    }
  }
}

std::optional<Differentiator::Pending> Differentiator::plan_node(const Call& call, Tensors tensors,
                                                                 std::optional<size_t> member) {
  const Operator& op = *call.op;
  Pending pending;
  std::vector<std::pair<Slot, std::string_view>> differentiated;
  for_each_slot_of(call, member, [&](Slot slot, const Parameter& parameter) {
    const auto writes_it = [&](const Pending& earlier) {
      return tensors[earlier.slots.front()]->variable->history == tensors[slot]->variable->history;
    };
    const bool is_late = std::ranges::any_of(pending_, writes_it);
    if ((tensors[slot]->variable->requires_grad() || is_late) && is_differentiable(op, parameter)) {
      differentiated.emplace_back(slot, parameter.name);
      if (is_late) {
        pending.late_operands.push_back(slot);
      }
    }
    if (parameter.alias.written) {
      pending.slots.push_back(slot);
    }
  });
  for (const Slot result : frame_.plan.results) {
    if (!frame_.is_argument(result)) {
      pending.slots.push_back(result);
    }
  }
  const auto is_real = [&](Slot slot) { return is_float(frame_.layout(slot).dtype); };
  if (!differentiated.empty() && !std::ranges::all_of(pending.slots, is_real) &&
      !may_give_integers(op)) {
    if (op.form == Form::Pure) {
      fail("an operand requires grad, but only a float result can");
    }
    frame_.ambiguity.undefine("writes what requires grad to a tensor that is no float");
  }
  if (differentiated.empty() || std::ranges::none_of(pending.slots, is_real)) {
    return std::nullopt;
  }
  GraphNode& node = pending.node;
  node.place = state.statement ? place() : spelled_name(op);
  if (op.form == Form::InPlace) {
    const Tensor& written = *tensors[pending.slots.front()];
    check_write(*written.variable);
    node.holds_memory = written.variable->kind != Variable::Kind::Base;
    node.obstruct(written.variable->obstacle);
    node.obstruct(written.variable->history->obstacle);
    node.obstruct(op.family == Family::Metadata ? Obstacle() : obstacle_in_writing(written));
  }
  for (const auto& [slot, name] : differentiated) {
    check_use(*tensors[slot]->variable);
    node.depend_on(*tensors[slot]->variable);
    plan_saving(call, tensors, member, name, pending);
  }
  node.obstruct(obstacle_in(call, tensors));
  if (taping_.met_infinity) {
    node.obstruct({Status::Undefined, "its derivative is not finite"});
  }
  for (const Step& step : frame_.plan.steps) {
    const auto* view = std::get_if<steps::View>(&step);
    if (view != nullptr && op.has(Tag::AddressesStorage) && !tensors.empty()) {
      node.obstruct(obstacle_in_reach(old_layout_, view->layout));
    }
  }
  // An in-place call that needs an operand on its own storage has overwritten that already.
  for (const GraphNode::Saved& saved : node.saved) {
    frame_.ambiguity.inexact |= keeps_saved_tensors && op.form == Form::InPlace &&
                                saved.counter == tensors[pending.slots.front()]->variable->counter;
  }
  return pending;
}

void Differentiator::plan_saving(const Call& call, Tensors tensors, std::optional<size_t> member,
                                 std::string_view differentiated, Pending& pending) const {
  if (open_branches_ > 0) {
    return;
  }
  for (const std::string_view name : saved_for(call, differentiated)) {
    if (name == "result" || name == "positions") {
      pending.saved_results.push_back(name == "result" ? 0 : 1);
    }
    // A number in the place of a tensor is saved as one.
    if (const std::optional<size_t> position = call.op->schema.find(name)) {
      pending.node.holds_memory |= call.parameter(*position).type == ParameterType::Tensor &&
                                   std::holds_alternative<Scalar>(call.arguments[*position]);
    }
    for_each_slot_of(call, member, [&](Slot slot, const Parameter& parameter) {
      if (parameter.name != name) {
        return;
      }
      if (parameter.alias.written) {
        pending.node.holds_memory = true;  // a copy of its old value
        return;
      }
      if (tensors[slot]->inference != Inference::Normal) {
        fail("backward needs `{}`, but an inference tensor cannot be saved; clone it first", name);
      }
      pending.node.save(*tensors[slot]->variable, text("`{}`", name));
    });
  }
}

void Differentiator::run_loop(const steps::Compute& step) {
  if (records_) {
    taping_.compute(frame_, step);
  } else {
    compute(frame_, step);
  }
}

std::shared_ptr<Storage> Differentiator::copy_storage(const Tensor& source) {
  if (records_) {
    taping_.copy_storage(frame_, source);
  }
  return Runner::copy_storage(source);
}

void Differentiator::accept_call(const Call& call, Tensors tensors) {
  taping_.keep();
  for (const Slot slot : written_slots(call)) {
    VersionCounter& counter = *tensors[slot]->variable->counter;
    counter.version += bumps_ ? 1 : 0;
    if (counter.all_writes) {
      ++*counter.all_writes;
      ++*counter.siblings_writes;
    }
    follow_metadata(call, *tensors[slot]);
    note_layout_of_base(*tensors[slot]);
  }
  if (call.op->stem == "lift_fresh" && tensors.front()->variable->history->is_leaf) {
    graph_.obstruct(tensors.front()->variable->history->node,
                    {Status::Ok, "`lift_fresh` makes eager forget the earlier uses of a leaf"});
  }
  for (const Slot result : frame_.plan.results) {
    if (!frame_[result].tensor->variable) {
      give_variable(call, result);
    }
  }
  for_each_slot(call, [&](Slot slot, const Parameter& parameter) {
    Variable& variable = *tensors[slot]->variable;
    variable.is_stale = variable.is_stale && (pending_.empty() || !variable.requires_grad() ||
                                              !is_differentiable(*call.op, parameter));
  });
  for (Pending& pending : pending_) {
    for (const size_t position : pending.saved_results) {
      if (position < pending.slots.size()) {
        pending.node.save(*frame_[pending.slots[position]].tensor->variable, "result");
      }
    }
    for (const Slot slot : pending.late_operands) {
      pending.node.depend_on(*tensors[slot]->variable);
    }
    const Obstacle obstacle = pending.node.obstacle;
    const NodeId id = graph_.add(std::move(pending.node));
    for (const Slot slot : pending.slots) {
      Variable& variable = *frame_[slot].tensor->variable;
      if (!frame_.is_argument(slot) && variable.kind != Variable::Kind::Base) {
        variable.obstacle = obstacle;  // a view has no node of its own
      } else if (is_float(frame_.layout(slot).dtype)) {
        variable.history->node = id;
        variable.is_stale = false;
        if (const std::shared_ptr<History> other = variable.history->parted.lock()) {
          other->node = id;
          other->obstacle = moved();
        }
      }
    }
  }
}

void Differentiator::give_variable(const Call& call, Slot result) {
  const Operator& op = *call.op;
  const Slot root = frame_[result].root;
  Tensor& tensor = *frame_[result].tensor;
  Variable variable{.history = taping_.new_history(root)};
  if (frame_.is_argument(root)) {
    const Tensor& source = *frame_[root].tensor;
    const Variable& parent = *source.variable;
    if (!is_differentiable(op)) {
      variable.counter = parent.counter;
    } else if (op.schema.returns.front().alias.set != 0) {
      variable = view_of(parent, op, has_gradients_enabled());
      if (op.has(Tag::AddressesStorage) && !variable.obstacle) {
        variable.obstacle = obstacle_in_reach(source.layout, tensor.layout);
      }
    } else {
      const Variable* first = frame_[frame_.plan.results.front()].tensor->variable.get();
      hide_alias(*variable.counter, *parent.counter, first);
      variable.history = std::make_shared<History>(*variable.history);  // each piece has its own
      if (records_ && !parent.is_severed && variable.history->places.empty()) {
        variable.history->places = parent.history->places;  // autograd takes it for a copy
      }
    }
  }
  for (Slot slot = 0; frame_.is_argument(slot) && op.family != Family::Factory; ++slot) {
    const VersionCounter& operand = *frame_[slot].tensor->variable->counter;
    if (!frame_.is_argument(root) || slot == root) {
      variable.counter->is_gradient |= operand.is_gradient;
      widen(variable.counter->widest, operand.widest);
    }
  }
  tensor.variable = std::make_shared<Variable>(std::move(variable));
  note_layout_of_base(tensor);
}

// A history goes by the offsets in a storage, and eager's by the elements of a base.
void Differentiator::follow_metadata(const Call& call, Tensor& tensor) const {
  const Operator& op = *call.op;
  Variable& variable = *tensor.variable;
  const bool is_view = variable.kind != Variable::Kind::Base;
  if (op.has(Tag::Rebinds) || (op.stem == "detach" && variable.requires_grad())) {
    const std::shared_ptr<History> old = std::move(variable.history);
    variable = {.counter = variable.counter};
    if (old.use_count() > 1 && !is_view) {
      old->obstacle = moved();
      old->parted = variable.history;
      variable.history->parted = old;
    }
    if (op.has(Tag::Rebinds) && (is_view || (old->node != kNoNode && !records_))) {
      variable.history->node = old->node;
      variable.history->obstacle = moved();
    }
    return;
  }
  const bool may_move = op.family == Family::Metadata || op.form == Form::Out;
  if (!may_move || (op.family == Family::Metadata && tensor.layout == old_layout_)) {
    return;
  }
  if (op.form == Form::Out) {
    const auto resizes = [&](const Step& step) {
      const auto* change = std::get_if<steps::Restride>(&step);
      return change != nullptr && frame_[change->target].tensor.get() == &tensor;
    };
    if (std::ranges::any_of(frame_.plan.steps, resizes) &&
        (variable.history.use_count() > 1 || variable.requires_grad())) {
      variable.history->obstacle = moved();
    }
    return;
  }
  if (variable.requires_grad() && !records_) {
    (is_view ? variable.obstacle : variable.history->obstacle) = moved();
  } else if (op.has(Tag::AddressesStorage)) {
    const Obstacle reach = obstacle_in_reach(old_layout_, tensor.layout);
    const bool loses_views = !is_view && variable.history.use_count() > 1 &&
                             obstacle_in_reach(tensor.layout, old_layout_);
    if (loses_views) {
      variable.history->obstacle = moved();
    } else if (reach && (is_view || variable.requires_grad())) {
      variable.obstacle = reach;
    }
  }
}

void Differentiator::complete(Observation& observation) {
  Runner::complete(observation);
  observation.overwritten = overwritten_;
  observation.overwritten_at = overwritten_at_;
  observation.convention = convention_;
  observation.gradients = gradients_;
}

}  // namespace viewsmith::reference
