#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "reference/executor.h"
#include "reference/reference.h"

namespace viewsmith::reference {

// Turns statements into events, in terms of the tensors that the program can name.
class Logger {
 public:
  explicit Logger(RunLog& log) : log_(log) { log_ = {}; }

  // Before each statement.
  void enter(StatementRef place, const Statement& statement);

  // After the executor has committed the statement's call.
  void log_call(const Executor& executor);

  void log_inputs(std::span<const TensorPtr> tensors) { log_.inputs = ids_of(tensors); }
  void log_outputs(std::span<const TensorPtr> tensors) { log_.outputs = ids_of(tensors); }

 private:
  static std::vector<TensorId> ids_of(std::span<const TensorPtr> tensors);

  Event& add(Event::Kind kind, const Tensor& tensor);
  void log_metadata(const Frame& frame, const Step& step);
  void log_new(const Frame& frame, Slot slot);
  void log_write(const Frame::Entry& entry);

  RunLog& log_;
  StatementRef place_;
  const Statement* statement_ = nullptr;
  int32_t tensor_count_ = 0;
  std::unordered_map<ValueId, Handles<TensorPtr>> lists_;  // of the current function
};

}  // namespace viewsmith::reference
