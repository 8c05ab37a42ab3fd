#include "reference/session.h"

#include <algorithm>
#include <vector>

#include "core/errors.h"
#include "reference/autograd/differentiator.h"

namespace viewsmith::reference {

// The written arguments of a call, as they were before it. It keeps its buffers between calls.
class Backup {
 public:
  void save(const Call& call, std::span<const TensorPtr> tensors) {
    count_ = 0;
    if (!call.op->in_table()) {
      for (const TensorPtr& tensor : tensors) {
        save(*tensor);
      }
      return;
    }
    if (call.op->form == Form::Pure) {
      return;
    }
    for (const Slot slot : written_slots(call)) {
      save(*tensors[static_cast<size_t>(slot)]);
    }
    // `set_` may grow the storage of its source.
    if (call.op->family == Family::Metadata && tensors.size() > 1) {
      save(*tensors.back());
    }
  }

  void restore() {
    for (const Saved& saved : std::span(saved_).first(count_)) {
      *saved.object = saved.state;
      saved.state.storage->restore(saved.cells);
    }
  }

 private:
  struct Saved {
    Tensor* object = nullptr;
    Tensor state;
    Cells cells;
  };

  void save(Tensor& tensor) {
    if (count_ == saved_.size()) {
      saved_.emplace_back();
    }
    Saved& saved = saved_[count_++];
    saved.object = &tensor;
    saved.state = tensor;
    saved.cells = tensor.storage->cells();
  }

  std::vector<Saved> saved_;
  size_t count_ = 0;
};

struct Session::State {
  State(RunRecord* kept, bool differentiates)
      : record(kept), runner(differentiates ? differentiator.emplace(kept) : plain.emplace(kept)) {
    if (differentiator) {
      differentiator->wants_clean_backward = differentiator->keeps_saved_tensors = true;
    }
  }

  RunRecord* record;
  std::optional<Runner> plain;
  std::optional<Differentiator> differentiator;
  Runner& runner;  // the one of them that there is
  StatementRef place;
  GradMode mode = GradMode::Enabled;
  std::vector<TensorPtr> tensors;  // by id; null for those that never left a callee
  bool in_forward = false;
  Backup backup;

  const TensorPtr& operator[](TensorId id) const { return tensors.at(static_cast<size_t>(id)); }

  template <class List>
  List find(std::span<const TensorId> ids) const {
    List found;
    found.reserve(ids.size());
    for (const TensorId id : ids) {
      found.push_back((*this)[id]);
    }
    return found;
  }

  void log_results(const Handles<TensorPtr>& results) {
    if (record != nullptr) {
      runner.logger()->enter(place);
      runner.logger()->log_results(results);
    }
  }

  std::optional<Handles<TensorId>> try_call(const Program* program, const Call& call,
                                            std::span<const TensorId> ids) {
    const auto arguments = find<Handles<TensorPtr>>(ids);
    const size_t printed_before = runner.printed.size();
    const size_t events_before = record != nullptr ? record->events.size() : 0;
    if (record != nullptr) {
      runner.logger()->enter(place);
    }
    backup.save(call, span_of(arguments));
    runner.state = {.program = program, .surroundings = {mode}};
    std::optional<Handles<TensorPtr>> made = runner.try_exactly(call, span_of(arguments));
    if (!made) {
      backup.restore();
      runner.printed.resize(printed_before);
      if (record != nullptr) {
        record->events.resize(events_before);
        record->printers.resize(printed_before);
      }
      return std::nullopt;
    }
    log_results(*made);
    Handles<TensorId> results;
    for (TensorPtr& result : *made) {
      results.push_back(result->id);
      const auto index = static_cast<size_t>(result->id);
      if (index >= tensors.size()) {
        tensors.resize(2 * index + 32);
      }
      tensors[index] = std::move(result);
    }
    return results;
  }
};

Session::Session(RunRecord* record, bool differentiates)
    : state_(std::make_unique<State>(record, differentiates)) {}

Session::~Session() = default;

std::optional<Handles<TensorId>> Session::try_call(const Call& call,
                                                   std::span<const TensorId> tensors) {
  return state_->try_call(nullptr, call, tensors);
}

std::optional<Handles<TensorId>> Session::try_call(const Program& program, const Call& call,
                                                   std::span<const TensorId> tensors) {
  return state_->try_call(&program, call, tensors);
}

void Session::set_grad_mode(GradMode mode) { state_->mode = mode; }

void Session::set_place(StatementRef place) { state_->place = place; }

void Session::allow_overwriting_saved(bool allowed) {
  state_->differentiator.value().keeps_saved_tensors = !allowed;
}

bool Session::requires_grad(TensorId tensor) const {
  const Variable* variable = (*state_)[tensor]->variable.get();
  return variable != nullptr && variable->requires_grad();
}

bool Session::is_leaf(TensorId tensor) const {
  return requires_grad(tensor) && (*state_)[tensor]->variable->history->is_leaf;
}

void Session::take_item(TensorId tensor) { state_->log_results({(*state_)[tensor]}); }

const Layout& Session::layout(TensorId tensor) const { return (*state_)[tensor]->layout; }

StorageId Session::storage(TensorId tensor) const { return (*state_)[tensor]->storage->id; }

int64_t Session::storage_bytes(TensorId tensor) const { return (*state_)[tensor]->storage->size(); }

bool Session::is_initialised(TensorId tensor) const { return (*state_)[tensor]->is_initialised(); }

Scalar Session::value(TensorId tensor, int64_t position) const {
  const Tensor& found = *(*state_)[tensor];
  Dims at = found.layout.size;
  for (auto size = at.rbegin(); size != at.rend(); ++size) {
    const int64_t index = position % *size;
    position /= *size;
    *size = index;
  }
  return scalar_of(found.at(at));
}

void Session::begin_forward(std::span<const TensorId> arguments) {
  state_->runner.drop_printed();
  state_->runner.begin_forward(state_->find<std::vector<TensorPtr>>(arguments));
  state_->in_forward = true;
}

Observation Session::observe(std::span<const TensorId> outputs) const {
  ensure(state_->in_forward, "a session was observed before its forward began");
  return state_->runner.observe(state_->find<std::vector<TensorPtr>>(outputs));
}

}  // namespace viewsmith::reference
