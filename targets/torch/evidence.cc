#include "targets/torch/evidence.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/program/callers.h"
#include "core/program/parser.h"
#include "core/program/printer.h"
#include "core/run_record.h"
#include "oracle/elements.h"
#include "oracle/explain.h"

namespace viewsmith::pytorch {
namespace {

constexpr int64_t kMostWhole = 36;
constexpr int64_t kWindow = 12;

nlohmann::json describe_place(const Place& place) {
  constexpr std::array kParts{"run", "input", "output", "storage"};
  return {{"part", kParts[static_cast<size_t>(place.part)]}, {"index", place.index}};
}

// For each storage, the first argument that had it as it was passed.
std::vector<size_t> storage_holders(const RunRecord& record) {
  const std::vector<TensorState>& arguments = record.inputs;
  std::vector<size_t> holders;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (holders.size() < record.observed_storages.size() &&
        arguments[i].storage == record.observed_storages[holders.size()]) {
      holders.push_back(i);
    }
  }
  return holders;
}

// An input may show the right values in new memory, while the caller's memory missed the write.
// Then a script has to look at the storage.
Mismatch where_visible(const Evidence& evidence) {
  Mismatch mismatch = evidence.run.mismatch;
  const Observation& actual = evidence.run.outcome.observation;
  if (mismatch.kind == MismatchKind::Input && actual.shown.storages && actual.shown.inputs) {
    const ObservedTensor& input = evidence.expected.inputs[mismatch.place.index];
    if (input.elements == actual.inputs[mismatch.place.index].elements) {
      mismatch.kind = MismatchKind::Storage;
      mismatch.place = {Place::Part::Storage, input.storage};
      mismatch.position = element_bytes(input.layout, mismatch.position.value_or(0)).begin;
    }
  }
  return mismatch;
}

const ObservedTensor& tensor_at_place(const Observation& observation, Place place) {
  const auto& side = place.part == Place::Part::Input ? observation.inputs : observation.outputs;
  return side.at(place.index);
}

const Bytes& bytes_at(const Observation& observation, Place place) {
  return place.part == Place::Part::Storage ? observation.storages.at(place.index)
                                            : tensor_at_place(observation, place).elements;
}

// The dtype and size in which to read the place. A storage may end within an element.
Layout form_of(const Observation& expected, Place place, int64_t wrong_position) {
  if (place.part != Place::Part::Storage) {
    return tensor_at_place(expected, place).layout;
  }
  const int64_t length = std::ssize(bytes_at(expected, place));
  Layout form;
  form.dtype = storage_dtypes(expected).at(place.index);
  if (wrong_position >= length - length % item_size(form.dtype)) {
    form.dtype = DType::UInt8;
  }
  form.size = {length / item_size(form.dtype)};
  return form;
}

// All elements of a small tensor or storage, and of a large one those around the first wrong one.
nlohmann::json describe_values(const Evidence& evidence, const Mismatch& mismatch) {
  if (!mismatch.position || mismatch.place.part == Place::Part::Run) {
    return nullptr;
  }
  const Observation& expected = evidence.expected;
  const Layout form = form_of(expected, mismatch.place, *mismatch.position);
  const int64_t width = item_size(form.dtype);
  const int64_t unit = mismatch.place.part == Place::Part::Storage ? width : 1;
  const bool is_whole = form.numel() <= kMostWhole;
  const int64_t first = is_whole ? 0 : std::max<int64_t>(*mismatch.position / unit - 2, 0);
  const int64_t end = is_whole ? form.numel() : std::min(first + kWindow, form.numel());

  const auto read = [&](const Observation& observation) {
    std::vector<std::string> shown;
    for (int64_t i = first; i < end; ++i) {
      const std::byte& element = bytes_at(observation, mismatch.place).at(i * width);
      shown.push_back(show_element(form.dtype, decode_element(form.dtype, &element)));
    }
    return shown;
  };
  return {{"dtype", dtype_name(form.dtype)},
          {"size", std::vector<int64_t>(form.size.begin(), form.size.end())},
          {"first", first},
          {"expected", read(expected)},
          {"actual", read(evidence.run.outcome.observation)}};
}

bool has_right_strides(const Mismatch& mismatch) {
  Layout moved = mismatch.actual_layout;
  moved.offset = mismatch.expected_layout.offset;
  return same_placement(mismatch.expected_layout, moved);
}

std::string_view wrong_part_of_gradient(const Evidence& evidence, const Mismatch& mismatch) {
  if (mismatch.kind != MismatchKind::Gradient) {
    return "";
  }
  if (mismatch.position) {
    return "values";
  }
  return tensor_at_place(evidence.expected, mismatch.place).requires_grad !=
                 tensor_at_place(evidence.run.outcome.observation, mismatch.place).requires_grad
             ? "need"
             : "shape";
}

nlohmann::json describe_cause(const Cause& cause) {
  return {{"layer", cause.layer},   {"frame", cause.frame},        {"pass", cause.pass},
          {"defect", cause.defect}, {"rewrite", cause.rewrite},    {"before", cause.before},
          {"after", cause.after},   {"confirmed", cause.confirmed}};
}

// With the names and lines of the text that the worker gets.
std::string explain_as_printed(const Program& program, const Mismatch& mismatch) {
  return explain(parse_program(print_program(program), "<program>"), mismatch);
}

}  // namespace

std::string describe_evidence(const Evidence& evidence) {
  const Mismatch mismatch = where_visible(evidence);
  const Program& program = evidence.program;
  const nlohmann::json described{
      {"kind", kind_name(mismatch.kind)},
      {"place", describe_place(mismatch.place)},
      {"other", mismatch.other ? describe_place(*mismatch.other) : nullptr},
      {"expected", mismatch.expected},
      {"actual", mismatch.actual},
      {"inexact", evidence.expected.inexact},
      {"only_offset", mismatch.kind == MismatchKind::Layout && has_right_strides(mismatch)},
      {"has_unit_size", std::ranges::count(mismatch.expected_layout.size, 1) > 0},
      {"gradient", wrong_part_of_gradient(evidence, mismatch)},
      {"calls", forward_calls(program).size()},
      {"requires_grad", makes_leaves(program)},
      {"overwritten", !evidence.expected.overwritten.empty()},
      {"storage_holders", storage_holders(*evidence.expected.record)},
      {"arguments", program.forward().parameters.size()},
      {"timeout", evidence.timeout_seconds},
      {"values", describe_values(evidence, mismatch)},
      {"explanation", explain_as_printed(program, evidence.run.mismatch)},
      {"cause", describe_cause(evidence.cause)},
      {"traceback", evidence.run.outcome.traceback},
      {"trials", std::vector(evidence.trials.begin(), evidence.trials.end())}};
  return described.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace viewsmith::pytorch
