#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>
#include <variant>

#include "core/errors.h"
#include "core/observation.h"
#include "core/overlap.h"
#include "functional/handlers.h"
#include "functional/plan_summary.h"

namespace viewsmith::functional {
namespace {

// The call of the pure overload that gives what this one stores in a tensor of dtype `stored`.
BoundCall<Tensor> pure_counterpart(const Call& call, TensorSpan tensors, DType stored) {
  BoundCall<Tensor> pure;
  pure.start(*call.op->pure);
  for (const Parameter& parameter : call.op->pure->schema.parameters) {
    const Argument* given = call.find(parameter.name);
    const Argument& argument = given != nullptr ? *given : parameter.default_value.value();
    if (parameter.type == ParameterType::DType && std::holds_alternative<None>(argument)) {
      pure.append(stored);  // sum, cumsum and the factories compute in the dtype that they store
    } else {
      pure.append_from(argument, tensors);
    }
  }
  return pure;
}

// The values that an out= call stores, before they are cast.
Tensors out_values(const Call& call, TensorSpan tensors, DType stored) {
  BoundCall<Tensor> pure = pure_counterpart(call, tensors, stored);
  if (call.op->has(Tag::Joins)) {
    // These cast each source straight to the destination, and not by way of a common dtype.
    for (Tensor& source : pure.tensors) {
      source = cast_value(sync(source), stored);
    }
    return dispatch::call(pure);
  }
  Tensors values = handle(pure.call, span_of(pure.tensors));
  for (Tensor& value : values) {
    value = sync(value);
    if (overlaps_itself(value.layout())) {  // as that of empty_strided may
      value = invoke<"clone.default">(value, MemoryFormat::Contiguous);
    }
  }
  return values;
}

// The in-place multiplications by a Scalar round it to a half type first, and the pure ones do not.
bool rounds_its_scalar(const Call& call, DType stored) {
  return call.op->element == Element::Mul && call.op->schema.overload.starts_with("Scalar") &&
         is_16_bit_float(stored);
}

void round_scalars(Call& call, DType dtype) {
  const auto round = [&](Scalar& number) {
    std::array<std::byte, 2> bits{};
    encode_element(dtype, static_cast<double>(static_cast<float>(number.real())), bits.data());
    number = decode_element(dtype, bits.data());
  };
  for (Argument& argument : call.arguments) {
    if (auto* number = std::get_if<Scalar>(&argument)) {
      round(*number);
    } else if (auto* numbers = std::get_if<std::vector<Scalar>>(&argument)) {
      std::for_each(numbers->begin(), numbers->end(), round);
    }
  }
}

Tensors in_place_values(const Call& call, TensorSpan tensors, DType stored) {
  BoundCall<Tensor> pure = pure_counterpart(call, tensors, stored);
  if (rounds_its_scalar(call, stored)) {
    round_scalars(pure.call, stored);
  }
  return call_on_values(pure.call, span_of(pure.tensors));
}

// One pure foreach call will not do if eager could read or overwrite for one tensor what it wrote
// for another, or would round the scalar for some.
bool needs_one_by_one(const Call& call, TensorSpan tensors, const SmallVector<Slot, 4>& written) {
  if (written.size() == 1) {
    return false;
  }
  std::unordered_map<const dispatch::Storage*, int> uses;
  for (const Tensor& tensor : tensors) {
    ++uses[&tensor.storage()];
  }
  for (const Slot slot : written) {
    if (uses[&tensors[slot].storage()] > 1 || rounds_its_scalar(call, tensors[slot].dtype())) {
      return true;
    }
  }
  return false;
}

// Eager goes through a foreach call's tensors in order, so each sees the writes before it.
void handle_one_by_one(const Call& call, TensorSpan tensors, size_t length) {
  for (size_t i = 0; i < length; ++i) {
    const BoundCall<Tensor> single = foreach_member(call, tensors, i);
    handle(single.call, span_of(single.tensors));
  }
}

// Resizes each destination as the plan does, and commits its value.
void store(const Plan& plan, TensorSpan tensors, const SmallVector<Slot, 4>& written,
           const Tensors& values) {
  ensure(values.size() == written.size(), "a pure overload gives another number of results");
  const PlanSummary summary(plan, tensors);
  for (size_t i = 0; i < written.size(); ++i) {
    const Slot slot = written[i];
    const Tensor& destination = tensors[slot];
    restride(destination, {slot, summary.layout(slot), summary.storage_bytes(slot)});
    if (summary.is_written(slot)) {
      // arange leaves an `out` of the right length in whatever shape it has.
      const Tensor shaped = reshape_value(values[i], destination.size());
      commit(destination, cast_value(shaped, destination.dtype()));
    }
  }
}

}  // namespace

BoundCall<Tensor> foreach_member(const Call& call, TensorSpan tensors, size_t member) {
  BoundCall<Tensor> single;
  single.start(*call.op);
  for (const Argument& argument : call.arguments) {
    if (const auto* list = std::get_if<TensorSlots>(&argument)) {
      single.append(Tensors{tensors[list->slots[member]]});
    } else if (const auto* scalars = std::get_if<std::vector<Scalar>>(&argument)) {
      single.append(std::vector{(*scalars)[member]});
    } else {
      single.append_from(argument, tensors);
    }
  }
  return single;
}

Tensors handle_write(const Call& call, TensorSpan tensors, const Plan& plan) {
  const Operator& op = *call.op;
  const bool in_place = op.form == Form::InPlace;
  // These are nothing but calls of copy_, with its broadcasts and casts, or of fill_.
  if (in_place ? op.has(Tag::Copies) || op.pure == nullptr
               : op.family == Family::ViewCopy && op.pure->schema.returns_many()) {
    return follow_plan(plan, tensors);
  }
  const SmallVector<Slot, 4> written = written_slots(call);
  if (in_place && op.family == Family::Foreach && needs_one_by_one(call, tensors, written)) {
    handle_one_by_one(call, tensors, written.size());
  } else if (!written.empty()) {
    const DType stored = tensors[written.front()].dtype();
    store(plan, tensors, written,
          in_place ? in_place_values(call, tensors, stored) : out_values(call, tensors, stored));
  }
  Tensors results;
  for (const Slot result : plan.results) {
    results.push_back(tensors[result]);
  }
  return results;
}

}  // namespace viewsmith::functional
