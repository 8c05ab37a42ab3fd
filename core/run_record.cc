#include "core/run_record.h"

#include <algorithm>

#include "core/overlap.h"

namespace viewsmith {

bool share_bytes(const TensorState& a, const TensorState& b) {
  return a.storage == b.storage && share_bytes(a.layout, b.layout);
}

bool Event::reaches(const Layout& other) const {
  return share_bytes(tensor.layout, other) &&
         (!offsets || std::ranges::any_of(*offsets, [&](int64_t offset) {
           return share_bytes(Layout{.dtype = tensor.layout.dtype, .offset = offset}, other);
         }));
}

namespace {

// Goes through a record's events once, and sorts those of `forward` by statement.
class EventIndexer {
 public:
  EventIndexer(RunRecord& record, const Program& program)
      : record_(record),
        forward_(program.forward()),
        forward_number_(static_cast<int32_t>(program.functions.size()) - 1),
        latest_(record.origins.size()) {}

  size_t find_forward() const {
    const auto in_forward = [&](const Event& event) {
      return event.caller.function == forward_number_;
    };
    return static_cast<size_t>(std::ranges::find_if(record_.events, in_forward) -
                               record_.events.begin());
  }

  void index_call(size_t first_event, const std::vector<TensorState>& arguments,
                  std::vector<StatementRecord>& statements, std::vector<TensorState>& returns) {
    for (; next_ < first_event; ++next_) {
      latest_[index_of(record_.events[next_].tensor.object)] = &record_.events[next_].tensor;
    }
    bound_.assign(forward_.value_names.size(), {});
    is_list_.assign(bound_.size(), false);
    for (size_t i = 0; i < arguments.size(); ++i) {
      bound_[index_of(forward_.parameters[i])] = {arguments[i].object};
    }
    statements.resize(forward_.body.size());
    for (size_t position = 0; position < statements.size(); ++position) {
      take_operands(forward_.body[position], statements[position]);
      take_events(position, statements[position]);
    }
    for (const ValueId value : forward_.returns) {
      returns.push_back(first_of(value));
    }
  }

 private:
  TensorState first_of(ValueId value) const {
    const Handles<TensorId>& objects = bound_[index_of(value)];
    return objects.empty() ? TensorState{} : *latest_[index_of(objects.front())];
  }

  void take_operands(const Statement& statement, StatementRecord& seen) const {
    seen.operands.reserve(statement.operands.size());
    for (const ValueId operand : statement.operands) {
      if (statement.call() != nullptr && is_list_[index_of(operand)]) {
        std::vector<TensorState>& items = seen.lists[static_cast<Slot>(seen.operands.size())];
        for (const TensorId item : bound_[index_of(operand)]) {
          items.push_back(*latest_[index_of(item)]);
        }
      }
      seen.operands.push_back(first_of(operand));
    }
  }

  void take_events(size_t position, StatementRecord& seen) {
    const Statement& statement = forward_.body[position];
    const Call* call = statement.call();
    const StatementRef place{forward_number_, static_cast<int32_t>(position)};
    const std::vector<Event>& events = record_.events;
    for (seen.first_event = next_; next_ < events.size() && events[next_].caller == place;
         ++next_) {
      const Event& event = events[next_];
      ++seen.event_count;
      latest_[index_of(event.tensor.object)] = &event.tensor;
      if (event.kind == Event::Kind::View && call != nullptr && call->op->in_table()) {
        record_.origins[index_of(event.tensor.object)] = ViewOrigin{event.source, position};
      } else if (event.kind == Event::Kind::Write) {
        seen.written.push_back(event.tensor);
      } else if (event.kind == Event::Kind::Bind && event.statement == event.caller) {
        seen.results.push_back(event.tensor);
      }
    }
    if (statement.result) {
      is_list_[index_of(*statement.result)] = call != nullptr && call->op->schema.returns_many();
      for (const TensorState& result : seen.results) {
        bound_[index_of(*statement.result)].push_back(result.object);
      }
    }
  }

  RunRecord& record_;
  const Function& forward_;
  int32_t forward_number_;
  std::vector<const TensorState*> latest_;  // by TensorId
  size_t next_ = 0;
  std::vector<Handles<TensorId>> bound_;  // by ValueId
  std::vector<bool> is_list_;
};

}  // namespace

void RunRecord::index(const Program& program) {
  origins.resize(1);  // an empty list reads as tensor 0, on storage 0
  storage_count = 1;
  for (const Event& event : events) {
    origins.resize(std::max(origins.size(), index_of(event.tensor.object) + 1));
    storage_count = std::max(storage_count, index_of(event.tensor.storage) + 1);
  }
  EventIndexer indexer(*this, program);
  set_up_events = calls.empty() ? indexer.find_forward() : calls.front().first_event;
  indexer.index_call(set_up_events, calls.empty() ? inputs : calls.front().arguments, statements,
                     returns);
  for (size_t i = 1; i < calls.size(); ++i) {
    std::vector<StatementRecord> later;
    std::vector<TensorState> returned;
    indexer.index_call(calls[i].first_event, calls[i].arguments, later, returned);
  }
}

}  // namespace viewsmith
