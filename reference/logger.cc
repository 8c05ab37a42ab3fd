#include "reference/logger.h"

namespace viewsmith::reference {

void Logger::enter(StatementRef place, const Statement& statement) {
  if (place.function != place_.function) {
    lists_.clear();
  }
  place_ = place;
  statement_ = &statement;
  if (const auto* item = std::get_if<Item>(&statement.action)) {
    const Handles<TensorPtr>& list = lists_[statement.operands[0]];
    const int64_t index = item->index < 0 ? item->index + std::ssize(list) : item->index;
    if (index >= 0 && index < std::ssize(list)) {
      add(Event::Kind::Bind, *list[index]);
    }
  }
}

void Logger::log_call(const Executor& executor) {
  const Frame& frame = executor.frame();
  const Plan& plan = executor.plan();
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
    add(Event::Kind::Bind, *frame[slot].tensor);
    if (statement_->result && frame.op->schema.returns_many()) {
      lists_[*statement_->result].push_back(frame[slot].tensor);
    }
  }
}

std::vector<TensorId> Logger::ids_of(std::span<const TensorPtr> tensors) {
  std::vector<TensorId> ids;
  for (const TensorPtr& tensor : tensors) {
    ids.push_back(tensor->id);
  }
  return ids;
}

Event& Logger::add(Event::Kind kind, const Tensor& tensor) {
  return log_.events.emplace_back(
      Event{kind, place_, tensor.id, tensor.id, tensor.storage->id, tensor.layout});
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
    event.partial = true;
    event.offsets = entry.scattered;
  }
}

}  // namespace viewsmith::reference
