#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/ops/plan.h"
#include "reference/frame.h"

namespace viewsmith::reference {

// How a call ended.
struct Outcome {
  Status status = Status::Ok;
  std::string reason;  // unless Ok
  bool inexact = false;
};

// What stands around a call.
struct Surroundings {
  GradMode mode = GradMode::Enabled;
  bool in_custom_operator = false;
};

// Runs the calls of one program, one at a time. It must outlive their tensors.
class Executor : private MaskCounter {
 public:
  explicit Executor(bool keeps_offsets = false) { frame_.keeps_offsets = keeps_offsets; }

  // `statement` is remembered by the storages that the call makes.
  Outcome execute(const Call& call, std::span<const TensorPtr> tensors,
                  std::optional<StatementRef> statement, Surroundings surroundings);

  // Accepts the call that just ran: numbers the new tensors among its results, and gives them all.
  Handles<TensorPtr> commit();

  // Of the call that just ran.
  const Frame& frame() const { return frame_; }
  const Plan& plan() const { return plan_; }

 private:
  int64_t count_nonzero(Slot argument) const override;
  std::optional<Scalar> item(Slot argument) const override;

  void enter(const Call& call, std::span<const TensorPtr> tensors);
  void run_plan(const Call& call);
  Outcome refused(const char* reason) const;

  void run(const steps::Allocate& step);
  void run(const steps::View& step);
  void run(const steps::CloneStorage& step);
  void run(const steps::Restride& step);
  void run(const steps::Rebind& step);
  void run(const steps::Compute& step);

  Storage& add_tensor_on_new_storage(const Layout& layout);
  void add_entry(TensorPtr tensor, std::optional<Slot> root = {});

  int64_t bytes_held_ = 0;
  int32_t tensor_count_ = 0;
  int32_t storage_count_ = 0;
  std::optional<StatementRef> statement_;
  Surroundings surroundings_;
  mutable Frame frame_;  // counting a mask may raise a doubt
  Plan plan_;
};

}  // namespace viewsmith::reference
