#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "reference/frame.h"
#include "reference/reference.h"

namespace viewsmith::reference {

// Turns statements into events, in terms of the tensors that the program can name.
class Logger {
 public:
  explicit Logger(RunRecord& log) : log_(log) {}

  // Before each statement, and again when a function that it called returns.
  void enter(const Program& program, StatementRef place);

  // In its place, for a statement of `inputs` or `forward` that no program holds yet.
  void enter(StatementRef place) {
    caller_ = place_ = place;
    statement_ = nullptr;
  }

  // When a function that such a statement called returns.
  void leave_callees() { enter(caller_); }

  // After a call that has a plan, once its results have ids.
  void log_call(const Frame& frame);

  void drop_printed() { log_.printers.clear(); }

  void log_read(const Tensor& tensor) { add(Event::Kind::Read, tensor); }

  // The statement has brought the printed lines to this count.
  void log_printed(size_t lines) { log_.printers.resize(lines, place_); }

  // After the statement's call.
  void log_results(const Handles<TensorPtr>& results);

  void log_inputs(std::span<const TensorPtr> tensors);

  // Gives the list for the storages that are then observed.
  std::vector<StorageId>& log_outputs(std::span<const TensorPtr> tensors);

  // For a `main`.
  void log_call_of_forward(std::span<const TensorPtr> arguments);
  void log_return_of_forward(std::span<const TensorPtr> results) {
    log_.calls.back().results = states_of(results);
  }

 private:
  static std::vector<TensorState> states_of(std::span<const TensorPtr> tensors);

  Event& add(Event::Kind kind, const Tensor& tensor);
  void log_metadata(const Frame& frame, const Step& step);
  void log_new(const Frame& frame, Slot slot);
  void log_write(const Frame::Entry& entry);

  RunRecord& log_;
  StatementRef place_;
  StatementRef caller_;
  const Statement* statement_ = nullptr;
  int32_t tensor_count_ = 0;

  // By function and value. A logged run must hold no more memory than any other.
  std::map<std::pair<int32_t, ValueId>, std::vector<std::weak_ptr<Tensor>>> lists_;
};

}  // namespace viewsmith::reference
