#include "targets/torch/contracts.h"

#include <sstream>

#include "targets/torch/mechanisms.h"
#include "targets/torch/traits.h"

namespace viewsmith::pytorch {
namespace {

std::optional<std::string> find_unsupported_call(Layer layer, const Mechanisms& calls,
                                                 const Traits& traits) {
  if (calls.calls_wrapper) {
    return "it calls a higher-order operator that only PyTorch's own passes are meant to call";
  }
  if (is_traced(layer) && calls.prints_in_callee) {
    return "it prints in a branch or a custom operator, where PyTorch expects no effect";
  }
  if (traits.writes_read_only_argument) {
    return "a custom operator's read-only argument overlaps one that it writes";
  }
  if (is_on_subclass(layer) && calls.mixes_into_plain_tensor) {
    return "a tensor that it makes from nothing would have to turn into a subclass";
  }
  if (is_on_subclass(layer) && traits.writes_strided_out) {
    return "it has a resized or strided out=, and a wrapper does not follow a resize";
  }
  return std::nullopt;
}

std::optional<std::string> find_unsupported(Layer layer, const Program& program) {
  const Traits traits = find_traits(program);
  const Mechanisms calls = find_mechanisms(program);
  const bool is_functionalize = !is_traced(layer);
  if (!is_compiled(layer) && traits.writes_shared_input) {
    return "it writes to inputs that share memory, which only torch.compile supports";
  }
  if (!is_compiled(layer) && traits.changes_input_metadata) {
    return "it changes an input's layout or storage, which only torch.compile supports";
  }
  if (is_functionalize && traits.resizes_view) {
    return "it resizes a view, which functionalize's documentation excludes";
  }
  if (traits.writes_overlapping_window) {
    return "it writes through a self-overlapping view, which PyTorch leaves undefined";
  }
  if (traits.sees_intermediate_memory || calls.callee_sees_memory ||
      (layer == Layer::FunctionalizeCopy && traits.sees_input_memory)) {
    return "its result depends on how a tensor lies in memory, which this target may change";
  }
  if (traits.has_foreach_race || calls.branch_may_race) {
    return "one member of a foreach call writes what another touches, in no promised order";
  }
  if (traits.lifts_stale_tensor || calls.branch_lifts) {
    return "it calls lift_fresh on a tensor that is not a fresh literal";
  }
  if (is_compiled(layer) && program.forward().body.empty()) {
    return "it has nothing to compile";
  }
  return find_unsupported_call(layer, calls, traits);
}

const ObservedTensor* find_tensor(const Observation& observation, const Place& place) {
  const auto index = static_cast<size_t>(place.index);
  if (place.part == Place::Part::Input && index < observation.inputs.size()) {
    return &observation.inputs[index];
  }
  if (place.part == Place::Part::Output && index < observation.outputs.size()) {
    return &observation.outputs[index];
  }
  return nullptr;
}

// functionalize returns the new value of a mutated input, and not a view of the input.
bool involves_written_input(const Mismatch& mismatch, const Program& program,
                            const Observation& expected) {
  const std::vector<bool> written = find_traits(program).is_written_input_storage;
  const auto is_written = [&](const Place& place) {
    const ObservedTensor* tensor = find_tensor(expected, place);
    const auto storage = static_cast<size_t>(tensor != nullptr ? tensor->storage : place.index);
    return storage < written.size() && written[storage];
  };
  return is_written(mismatch.place) || (mismatch.other && is_written(*mismatch.other));
}

// From the text of a Layout.
Dims read_strides(const std::string& layout) {
  constexpr std::string_view kLabel = "stride [";
  Dims strides;
  const size_t label = layout.find(kLabel);
  if (label != std::string::npos) {
    std::istringstream numbers(layout.substr(label + kLabel.size()));
    char separator = ',';
    for (int64_t stride = 0; separator == ',' && numbers >> stride >> separator;) {
      strides.push_back(stride);
    }
  }
  return strides;
}

// An offset is promised only within memory that the caller passed in.
bool is_only_offset_in_new_storage(const Mismatch& mismatch, const Observation& expected) {
  const ObservedTensor* tensor = find_tensor(expected, mismatch.place);
  if (tensor == nullptr || static_cast<size_t>(tensor->storage) < expected.storages.size()) {
    return false;
  }
  Layout actual = tensor->layout;
  actual.stride = read_strides(mismatch.actual);
  return actual.stride.size() == actual.size.size() && same_placement(actual, tensor->layout);
}

bool is_excused(Layer layer, const Mismatch& mismatch, const Program& program,
                const Observation& expected) {
  if (mismatch.place.part != Place::Part::Output) {
    return false;
  }
  if (mismatch.kind == MismatchKind::Layout) {
    return !is_compiled(layer) || is_only_offset_in_new_storage(mismatch, expected);
  }
  if (mismatch.kind == MismatchKind::Alias) {
    return layer == Layer::Functionalize ? involves_written_input(mismatch, program, expected)
                                         : !is_compiled(layer);
  }
  return false;
}

std::vector<std::string> list_refusals(Layer layer) {
  std::vector<std::string> stems{
      "encountered a mutation on a view chain of length",
      "Attempted to resize a view tensor to a larger size",
      "cannot mutate tensors with frozen storage",
      "While executing unfold, functionalization encountered",
      "might be aliasing the input or the output",
      "might be modifying the input",
      "Encountered aliasing during higher order op tracing",
      "Encountered input mutation during higher order op tracing",
  };
  const auto add = [&](std::initializer_list<const char*> more) {
    stems.insert(stems.end(), more.begin(), more.end());
  };
  if (!is_traced(layer)) {
    add({"Found a custom (non-ATen) operator whose output has alias annotations",
         "mutating a non-functional tensor with a functional tensor"});
    return stems;
  }
  // Without fullgraph=True, a graph break runs that part of the function eagerly.
  add({"Dynamo graph break", "Could not guard on data-dependent expression",
       "does not yet handle input mutations on views with different dtypes",
       "does not yet handle non-differentiable view input mutations"});
  if (is_on_subclass(layer)) {
    add({"to the graph is a tensor subclass. This is not supported today",
         "Metadata mutations are currently not allowed on tensor subclasses",
         "storage resizing is not supported on tensor subclass"});
  }
  if (!is_compiled(layer)) {
    add({"Encountered a set_ on a graph input", "is mutated in the forward method",
         "Encountered aliased inputs that are mutated",
         "Encountered duplicated inputs that are mutated"});
  }
  return stems;
}

}  // namespace

Contract make_contract(Layer layer) {
  if (layer == Layer::Eager) {
    return {};
  }
  if (is_on_subclass(layer)) {
    layer = Layer::TwoTensor;  // the four are one target
  }
  return {
      .unsupported = [layer](const Program& program,
                             const Observation&) { return find_unsupported(layer, program); },
      .excuses =
          [layer](const Mismatch& mismatch, const Program& program, const Observation& expected) {
            return is_excused(layer, mismatch, program, expected);
          },
      .refusals = list_refusals(layer)};
}

}  // namespace viewsmith::pytorch
