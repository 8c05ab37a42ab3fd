#include "targets/isolation/wire.h"

#include <algorithm>
#include <array>

#include "core/observation.h"
#include "core/ops/autograd_function.h"
#include "core/ops/caller.h"
#include "core/ops/custom.h"
#include "core/ops/higher_order.h"
#include "oracle/cause.h"
#include "oracle/mismatch.h"

namespace viewsmith {

// These are found by Wire through their arguments, and so cannot be in the unnamed namespace.

void transfer(Wire& wire, TensorSlots& list) { wire(list.slots); }

void transfer(Wire& wire, ViewRecipe& recipe) {
  wire(recipe.base, recipe.kind, recipe.size, recipe.stride, recipe.offset, recipe.dim,
       recipe.start, recipe.end);
}

void transfer(Wire& wire, Call& call) {
  wire.refer(call.op);
  wire(call.arguments);
  if (call.op == &with_effects_operator() || call.op == &auto_functionalized_operator()) {
    wire.refer(call.inner);
  }
}

void transfer(Wire& wire, Statement& statement) {
  wire(statement.action, statement.operands, statement.result, statement.location, statement.mode);
}

void transfer(Wire& wire, Function& function) {
  wire.define(function.op);
  wire(function.name, function.parameters, function.body, function.returns, function.value_names,
       function.is_fake, function.returns_bare, function.method, function.nones);
}

void transfer(Wire& wire, Layout& layout) {
  wire(layout.dtype, layout.size, layout.stride, layout.offset);
}

void transfer(Wire& wire, WrongElement& element) { wire(element.position, element.actual); }

void transfer(Wire& wire, Cause& cause) {
  wire(cause.layer, cause.frame, cause.pass, cause.defect, cause.rewrite, cause.before, cause.after,
       cause.confirmed);
}

void transfer(Wire& wire, Mismatch& mismatch) {
  wire(mismatch.kind, mismatch.place, mismatch.position, mismatch.other, mismatch.expected,
       mismatch.actual, mismatch.further, mismatch.on_fresh_values, mismatch.frame,
       mismatch.expected_layout, mismatch.actual_layout, mismatch.first_sharer);
}

void transfer(Wire& wire, ObservedTensor& tensor) {
  wire(tensor.layout, tensor.storage, tensor.elements, tensor.requires_grad, tensor.is_gradient,
       tensor.latitudes);
}

void transfer(Wire& wire, Observation& observation) {
  wire(observation.status, observation.message, observation.statement, observation.inputs,
       observation.outputs, observation.storages, observation.inexact, observation.effects,
       observation.overwritten, observation.convention, observation.shown);
}

void Wire::define(std::shared_ptr<const Operator>& op) {
  std::string schema = op ? op->schema.text : "";
  field(schema);
  if (schema.empty()) {
    return;
  }
  // A fake shares the operator of its body.
  auto position = static_cast<size_t>(std::ranges::find(defined_, op) - defined_.begin());
  field(position);
  if (position == defined_.size()) {
    defined_.push_back(reading_ ? make_custom_operator(schema) : op);
  }
  op = defined_.at(position);
}

void Wire::refer(const Operator*& op) {
  static const std::array fixed{&print_operator(),        &cond_operator(),
                                &with_effects_operator(), &auto_functionalized_operator(),
                                &leaf_operator(),         &forward_operator(),
                                &bare_forward_operator(), &grad_operator(),
                                &while_operator(),        &apply_operator(),
                                &mark_dirty_operator(),   &save_operator(),
                                &saved_tensors_operator()};
  uint16_t id = reading_ ? 0 : op->id;
  field(id);
  if (id != kOutsideTable) {
    op = &operators()[id];
    return;
  }
  auto position = static_cast<size_t>(std::ranges::find(fixed, op) - fixed.begin());
  if (!reading_ && position == fixed.size()) {
    const auto found = std::ranges::find(defined_, op, [](const auto& each) { return each.get(); });
    ensure(found != defined_.end(), "a program calls a custom operator that it does not define");
    position += static_cast<size_t>(found - defined_.begin());
  }
  field(position);
  op = position < fixed.size() ? fixed[position] : defined_.at(position - fixed.size()).get();
}

void Wire::field(Program& program) { field(program.functions); }

void Wire::bytes(void* data, size_t count) {
  if (count == 0) {
    return;
  }
  if (!reading_) {
    written_.append(static_cast<const char*>(data), count);
    return;
  }
  ensure(count <= rest_.size(), "a message between processes is cut short");
  std::memcpy(data, rest_.data(), count);
  rest_.remove_prefix(count);
}

}  // namespace viewsmith
