#include "reference/logger.h"

#include "reference/autograd/variable.h"

namespace viewsmith::reference {

void Logger::enter(const Program& program, StatementRef place) {
  const Statement& statement = program.functions[place.function].body[place.statement];
  caller_ = place.function + 2 >= std::ssize(program.functions) ? place : caller_;
  place_ = place;
  statement_ = &statement;
  if (const auto* item = std::get_if<Item>(&statement.action)) {
    const auto& list = lists_[{place.function, statement.operands[0]}];
    const int64_t index = item->index < 0 ? item->index + std::ssize(list) : item->index;
    if (index >= 0 && index < std::ssize(list)) {
      add(Event::Kind::Bind, *TensorPtr(list[index]));
    }
  }
}

void Logger::log_call(const Frame& frame) {
  const Plan& plan = frame.plan;
  for (Slot slot = 0; frame.is_argument(slot); ++slot) {
    if (frame[slot].read) {
      add(Event::Kind::Read, *frame[slot].tensor);
    }
  }
  for (const Step& step : plan.steps) {
    log_metadata(frame, step);
  }
  for (Slot slot = 0; frame.is_argument(slot); ++slot) {
    log_write(frame[slot]);
  }
  for (const Slot slot : plan.results) {
    log_new(frame, slot);
  }
}

void Logger::log_results(const Handles<TensorPtr>& results) {
  for (const TensorPtr& result : results) {
    add(Event::Kind::Bind, *result);
  }
  if (statement_ != nullptr && statement_->result &&
      statement_->call()->op->schema.returns_many()) {
    lists_[{place_.function, *statement_->result}].assign(results.begin(), results.end());
  }
}

void Logger::log_inputs(std::span<const TensorPtr> tensors) {
  const std::vector<TensorState> states = states_of(tensors);
  log_.inputs.insert(log_.inputs.end(), states.begin(), states.end());
}

std::vector<StorageId>& Logger::log_outputs(std::span<const TensorPtr> tensors) {
  log_.outputs = states_of(tensors);
  return log_.observed_storages;
}

void Logger::log_call_of_forward(std::span<const TensorPtr> arguments) {
  CallRecord& call = log_.calls.emplace_back(log_.events.size(), states_of(arguments));
  for (const TensorPtr& argument : arguments) {
    const Variable* variable = argument->variable.get();
    call.requires_grad.push_back(variable != nullptr && variable->requires_grad());
    call.is_leaf.push_back(variable != nullptr && variable->history->is_leaf);
  }
}

std::vector<TensorState> Logger::states_of(std::span<const TensorPtr> tensors) {
  std::vector<TensorState> states;
  for (const TensorPtr& tensor : tensors) {
    states.push_back({tensor->id, tensor->storage->id, tensor->layout});
  }
  return states;
}

Event& Logger::add(Event::Kind kind, const Tensor& tensor) {
  return log_.events.emplace_back(
      Event{kind, place_, caller_, {tensor.id, tensor.storage->id, tensor.layout}, tensor.id});
}

void Logger::log_metadata(const Frame& frame, const Step& step) {
  if (const auto* restride = std::get_if<steps::Restride>(&step)) {
    if (frame.is_argument(restride->target)) {
      add(Event::Kind::Restride, *frame[restride->target].tensor);
    }
  } else if (const auto* rebind = std::get_if<steps::Rebind>(&step)) {
    // `set_()` takes a storage that no other tensor has: the tensor is then its own source.
    const Slot source = frame[rebind->source].root;
    add(Event::Kind::Rebind, *frame[rebind->target].tensor).source =
        frame[frame.is_argument(source) ? source : rebind->target].tensor->id;
  }
}

void Logger::log_new(const Frame& frame, Slot slot) {
  const Frame::Entry& entry = frame[slot];
  if (entry.tensor->id != TensorId{tensor_count_}) {
    return;
  }
  ++tensor_count_;
  if (frame.is_argument(entry.root)) {
    add(Event::Kind::View, *entry.tensor).source = frame[entry.root].tensor->id;
    return;
  }
  add(Event::Kind::Create, *entry.tensor);
  if (frame[entry.root].written) {
    add(Event::Kind::Write, *entry.tensor);
  }
}

void Logger::log_write(const Frame::Entry& entry) {
  if (!entry.written) {
    return;
  }
  Event& event = add(Event::Kind::Write, *entry.tensor);
  if (!entry.written_whole) {
    event.offsets = entry.scattered;
  }
}

}  // namespace viewsmith::reference
