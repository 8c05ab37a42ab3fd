#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "dispatch/mode.h"
#include "functional/gradients/tracks.h"
#include "functional/inputs.h"
#include "functional/report.h"

namespace viewsmith::functional {

// Stands above the pass, where autograd stands in PyTorch, and gives each call its operands with
// the history that they have in eager.
class Separation final : public dispatch::Mode {
 public:
  Separation(Lineages& lineages, const WrappedInputs& inputs);

  std::optional<Tensors> handle(const Call& call, TensorSpan tensors) override;
  void before_function(TensorSpan arguments) override { lineages_.note_function(arguments); }

  // The rest is for values, with the pass's own mode off.
  Tracks& tracks_of(const Tensor& wrapper);

  // Following a history looks like a write to the pass, and no_grad does not reach it.
  void correct(Report& report) const;

  bool came_with_gradient(size_t argument) const { return arrivals_[argument] != nullptr; }

  // Whether a write that autograd sees went through this argument, or a view of it.
  bool is_written_through(size_t argument) const { return written_through_[argument]; }

 private:
  Tensors handle_call(const Call& call, TensorSpan tensors);
  Tensors compute(const Call& call, TensorSpan tensors, GradMode mode);
  Tensors operands_for(const Call& call, TensorSpan tensors, GradMode mode);
  Tensors links_for(const Call& call, TensorSpan tensors, const Tensors& operands, GradMode mode);
  Tensor snapshot(const Tensor& wrapper, GradMode mode);
  void follow_history_of(const Tensor& wrapper, GradMode mode);
  void add_argument_tracks(const Tensor& wrapper, Tracks& tracks);

  Lineages& lineages_;
  const WrappedInputs& inputs_;
  std::unordered_map<const dispatch::Storage*, Tracks> tracks_;
  std::vector<bool> written_through_;
  std::unordered_set<const dispatch::Storage*> written_with_grad_;

  // By argument: its storage, if it came with a gradient.
  std::vector<const dispatch::Storage*> arrivals_;
};

}  // namespace viewsmith::functional
