#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "dispatch/tensor.h"

namespace viewsmith::functional {

class WrappedInputs;

// What a function did to one argument. The writes are those to its storage, through any alias.
struct InputReport {
  bool data_changed = false;
  bool metadata_changed = false;
  bool storage_replaced = false;  // by set_
  bool storage_resized = false;   // grown, or resized to or from zero
  bool all_writes_without_grad = true;
  bool all_writes_hidden = true;
};

struct OutputReport {
  enum class Kind : uint8_t { Fresh, IsInput, AliasesInput, IsOutput, AliasesOutput };

  Kind kind = Kind::Fresh;
  size_t other = 0;  // the first such input, or earlier output

  bool operator==(const OutputReport&) const = default;
};

struct Report {
  std::vector<InputReport> inputs;
  std::vector<OutputReport> outputs;
};

// Before the epilogue has changed the arguments.
Report make_report(const WrappedInputs& inputs, dispatch::TensorSpan outputs);

// A line for each input and output.
std::vector<std::string> describe(const Report& report,
                                  const std::vector<std::string>& input_names);

}  // namespace viewsmith::functional
