#include "reports/observation_text.h"

#include <algorithm>
#include <span>
#include <vector>

#include "core/spelling.h"
#include "oracle/elements.h"
#include "oracle/listing.h"

namespace viewsmith {
namespace {

constexpr int64_t kMostValuesShown = 64;

// Nested lists, as tolist() gives them. `next` counts the values that have been shown.
void append_values(std::string& out, const ObservedTensor& tensor, std::span<const int64_t> size,
                   int64_t& next) {
  if (size.empty()) {
    out += show_element(tensor.layout.dtype, tensor.value(next++));
    return;
  }
  out += '[';
  for (int64_t i = 0; i < size.front(); ++i) {
    out += i > 0 ? ", " : "";
    if (next == kMostValuesShown) {
      out += "...";
      break;
    }
    append_values(out, tensor, size.subspan(1), next);
  }
  out += ']';
}

std::string values_text(const ObservedTensor& tensor) {
  if (tensor.elements.empty()) {
    return "[]";
  }
  std::string out;
  int64_t next = 0;
  append_values(out, tensor, span_of(tensor.layout.size), next);
  return out;
}

std::string heading_of(const ObservedTensor& tensor, const Shown& shown) {
  const Layout& layout = tensor.layout;
  return (shown.strides ? to_string(layout)
                        : text("{}{}", dtype_name(layout.dtype), to_string(layout.size))) +
         (shown.aliasing ? text(", storage {}", tensor.storage) : "") +
         (tensor.requires_grad ? ", requires grad" : "");
}

}  // namespace

std::string render_observation(const Program& program, const Observation& observation) {
  const Listing listing(program);
  std::string out;
  const auto append_side = [&](std::string_view side, const std::vector<ObservedTensor>& tensors,
                               const Function& function, const std::vector<ValueId>& values) {
    const auto number = static_cast<int32_t>(&function - program.functions.data());
    for (size_t i = 0; i < tensors.size(); ++i) {
      // A returned list gives one name to several tensors.
      const std::string name =
          values.size() == tensors.size() ? text(" `{}`", listing.name(number, values[i])) : "";
      out += text("  {} {}{}: {}\n    {}\n", side, i, name,
                  heading_of(tensors[i], observation.shown), values_text(tensors[i]));
    }
  };
  const Function& forward = program.forward();
  const Function& outermost = program.has_main() ? program.inputs() : forward;
  append_side("input", observation.inputs, forward, forward.parameters);
  append_side("output", observation.outputs, outermost, outermost.returns);
  for (const std::string& line : observation.effects) {
    out += text("  printed: {}\n", printable(line));
  }
  return out;
}

}  // namespace viewsmith
