#include "reference/session.h"

#include <vector>

#include "core/errors.h"
#include "reference/executor.h"
#include "reference/observer.h"

namespace viewsmith::reference {

// The written arguments of a call, as they were before it. It keeps its buffers between calls.
class Backup {
 public:
  void save(const Call& call, std::span<const TensorPtr> tensors) {
    count_ = 0;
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
    std::vector<Cell> cells;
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
  Executor executor;
  std::vector<TensorPtr> tensors;  // by id
  std::optional<Observer> observer;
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
};

Session::Session() : state_(std::make_unique<State>()) {}

Session::~Session() = default;

std::optional<Handles<TensorId>> Session::try_call(const Call& call,
                                                   std::span<const TensorId> tensors) {
  const auto arguments = state_->find<Handles<TensorPtr>>(tensors);
  state_->backup.save(call, span_of(arguments));
  const Outcome outcome = state_->executor.execute(call, span_of(arguments));
  if (outcome.status != Status::Ok || outcome.inexact) {
    state_->backup.restore();
    return std::nullopt;
  }
  Handles<TensorId> results;
  for (const TensorPtr& result : state_->executor.commit()) {
    results.push_back(result->id);
    if (static_cast<size_t>(result->id) == state_->tensors.size()) {
      state_->tensors.push_back(result);
    }
  }
  return results;
}

const Layout& Session::layout(TensorId tensor) const { return (*state_)[tensor]->layout; }

StorageId Session::storage(TensorId tensor) const { return (*state_)[tensor]->storage->id; }

int64_t Session::storage_bytes(TensorId tensor) const { return (*state_)[tensor]->storage->size(); }

bool Session::is_initialised(TensorId tensor) const { return (*state_)[tensor]->is_initialised(); }

bool Session::is_storage_initialised(TensorId tensor) const {
  const Storage& storage = *(*state_)[tensor]->storage;
  return !storage.find_uninitialised(storage.size());
}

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
  state_->observer.emplace(state_->find<std::vector<TensorPtr>>(arguments));
}

Observation Session::observe(std::span<const TensorId> outputs) const {
  const std::optional<Observer>& observer = state_->observer;
  if (!observer) {
    throw InternalError("a session was observed before its forward began");
  }
  return observer->observe(state_->find<std::vector<TensorPtr>>(outputs));
}

}  // namespace viewsmith::reference
