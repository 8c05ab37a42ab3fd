#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "core/observation.h"

namespace viewsmith::minimizer {

struct PlannedInput {
  ValueId parameter{};
  size_t pool = 0;
  Layout layout;
  std::optional<size_t> same_as;  // an earlier input that is the very same object

  // It is written as a view although a literal would give the same layout. A target can tell.
  bool stays_a_view = false;

  // As in a CallRecord.
  bool requires_grad = false;
  bool is_leaf = false;
};

// What `inputs()` gives, apart from how it gets there: storages, and tensors laid over them.
struct InputPlan {
  std::vector<Bytes> pools;
  std::vector<PlannedInput> inputs;

  // Null if it is gone.
  PlannedInput* find(ValueId parameter);

  // In row-major order.
  std::vector<Scalar> values(const PlannedInput& input) const;
  void set_values(const PlannedInput& input, const std::vector<Scalar>& values);

  // Moves the input to a storage of its own, with this layout. Elements past the given values, and
  // the gaps between elements, count up from 1.
  void relocate(PlannedInput& input, const Layout& layout, const std::vector<Scalar>& values);

  // Gives the input other sizes, and the elements that these reach with the layout's strides. One
  // that was packed, or no longer fits, is packed on a storage of its own.
  void reshape(PlannedInput& input, const Layout& layout);

  bool is_shared(const PlannedInput& input) const;

  // Dense, and alone on a storage that it fills.
  bool is_packed(const PlannedInput& input) const;
};

// The storage offset of each element, in row-major order.
std::vector<int64_t> element_offsets(const Layout& layout);

// Element `position` of the plainest contents: 1, 2, 3 and so on, within every dtype's range.
Scalar counting_value(DType dtype, int64_t position);

struct WrittenInput {
  ValueId tensor{};
  ValueId base{};               // what it is a view of, or itself
  std::optional<ValueId> leaf;  // what that is computed from, or that itself
};

// Appends the plainest statements that build the plan.
std::vector<WrittenInput> write_plan(Function& function, const InputPlan& plan);

// Changes the plan, and unless `change` gives false, writes the plainest `inputs()` that builds it.
// A `main` must be worked on. The plan of each of its calls is changed, or of `only_call`.
bool replan_inputs(Program& program, const std::function<bool(InputPlan&)>& change,
                   std::optional<size_t> only_call = {});

// Nothing if the inputs hold uninitialised bytes.
std::optional<InputPlan> read_inputs(const Program& program, size_t call = 0);

// Gives `forward` a further parameter, and each call the one input of its plan for that.
ValueId add_input(Program& program, const std::function<const InputPlan&(size_t call)>& plan_for);

// What `value` holds just before the statement at `position`, in the first call.
std::optional<ObservedTensor> value_before(const Program& program, ValueId value, size_t position);

// Adds an input with the elements that `value` has just before the statement at `position`. It is
// contiguous, unless `keep_layout`.
std::optional<ValueId> copy_to_input(Program& program, ValueId value, size_t position,
                                     bool keep_layout);

// Replaces a statement with such a copy of its result.
bool lift_to_input(Program& program, ValueId id, bool keep_layout);

}  // namespace viewsmith::minimizer
