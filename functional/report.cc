#include "functional/report.h"

#include <unordered_map>

#include "core/text.h"
#include "functional/inputs.h"

namespace viewsmith::functional {
namespace {

using OutputKind = OutputReport::Kind;

InputReport report_input(const Tensor& argument, const Tensor& wrapper,
                         const FunctionalStorage& original) {
  // Wrapping a released storage resizes its stand-in once.
  const int resizes_before = argument.storage().is_released() ? 1 : 0;
  return {
      .data_changed = original.generation() > 0,
      .metadata_changed = wrapper.layout() != argument.layout(),
      .storage_replaced = &wrapper.storage() != &original,
      .storage_resized = original.bytes() != argument.storage().bytes() ||
                         original.resize_count() > resizes_before,
      .all_writes_without_grad = original.all_writes_without_grad(),
      .all_writes_hidden = original.all_writes_hidden(),
  };
}

std::string describe_input(const InputReport& input) {
  std::string changes;
  const auto note = [&](bool happened, std::string_view change) {
    if (happened) {
      changes += text("{}{}", changes.empty() ? "" : ", ", change);
    }
  };
  note(input.data_changed, "data changed");
  note(input.data_changed && input.all_writes_hidden, "all writes hidden");
  note(input.data_changed && input.all_writes_without_grad && !input.all_writes_hidden,
       "all writes under no_grad");
  note(input.metadata_changed, "metadata changed");
  note(input.storage_replaced, "storage replaced");
  note(input.storage_resized, "storage resized");
  return changes.empty() ? "unchanged" : changes;
}

std::string describe_output(const OutputReport& output,
                            const std::vector<std::string>& input_names) {
  switch (output.kind) {
    case OutputKind::IsInput:
      return "is input " + input_names.at(output.other);
    case OutputKind::AliasesInput:
      return "aliases input " + input_names.at(output.other);
    case OutputKind::IsOutput:
      return text("is output {}", output.other);
    case OutputKind::AliasesOutput:
      return text("aliases output {}", output.other);
    case OutputKind::Fresh:
      break;
  }
  return "fresh";
}

}  // namespace

Report make_report(const WrappedInputs& inputs, TensorSpan outputs) {
  Report report;
  std::unordered_map<const void*, OutputReport> first_holder;  // of an object or a storage
  for (size_t i = 0; i < inputs.arguments.size(); ++i) {
    const FunctionalStorage& original = *inputs.storage_of(inputs.arguments[i]).shared;
    report.inputs.push_back(report_input(inputs.arguments[i], inputs.wrappers[i], original));
    first_holder.emplace(&inputs.wrappers[i].impl(), OutputReport{OutputKind::IsInput, i});
    first_holder.emplace(&original, OutputReport{OutputKind::AliasesInput, i});
  }
  for (size_t i = 0; i < inputs.wrappers.size(); ++i) {
    first_holder.emplace(&inputs.wrappers[i].storage(), OutputReport{OutputKind::AliasesInput, i});
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto object =
        first_holder.emplace(&outputs[i].impl(), OutputReport{OutputKind::IsOutput, i});
    const OutputReport same_object = object.first->second;
    const auto storage =
        first_holder.emplace(&outputs[i].storage(), OutputReport{OutputKind::AliasesOutput, i});
    if (!object.second) {
      report.outputs.push_back(same_object);
    } else {
      report.outputs.push_back(storage.second ? OutputReport{} : storage.first->second);
    }
  }
  return report;
}

std::vector<std::string> describe(const Report& report,
                                  const std::vector<std::string>& input_names) {
  std::vector<std::string> lines;
  lines.reserve(report.inputs.size() + report.outputs.size());
  for (size_t i = 0; i < report.inputs.size(); ++i) {
    lines.push_back(text("input {}: {}", input_names.at(i), describe_input(report.inputs[i])));
  }
  for (size_t i = 0; i < report.outputs.size(); ++i) {
    lines.push_back(text("output {}: {}", i, describe_output(report.outputs[i], input_names)));
  }
  return lines;
}

}  // namespace viewsmith::functional
