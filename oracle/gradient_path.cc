#include "oracle/gradient_path.h"

#include <algorithm>

#include "oracle/elements.h"

namespace viewsmith {
namespace {

std::optional<int64_t> position_at(const Layout& layout, int64_t offset) {
  for (int64_t position = 0; position < layout.numel(); ++position) {
    if (element_bytes(layout, position).begin == offset * item_size(layout.dtype)) {
      return position;
    }
  }
  return std::nullopt;
}

// Nothing for an operator's temporary.
std::optional<PathElement> element_of(const RunRecord& record, const GradientStep& step) {
  const std::vector<Event>& events = record.events;
  if (step.event < events.size() && events[step.event].kind == Event::Kind::Bind) {
    const Event& output = events[step.event];  // of an `autograd.Function`
    if (const std::optional<int64_t> position = position_at(output.tensor.layout, step.offset)) {
      return PathElement{&output, *position, step.gradient, step.readers > 1};
    }
  }
  for (size_t i = step.event; i < events.size() && events[i].kind != Event::Kind::Bind; ++i) {
    if (events[i].kind != Event::Kind::Write) {
      continue;
    }
    if (const std::optional<int64_t> position = position_at(events[i].tensor.layout, step.offset)) {
      return PathElement{&events[i], *position, step.gradient, step.readers > 1};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<GradientPath> find_gradient_path(const RunRecord& record, const TensorState& tensor,
                                               int64_t position) {
  const auto made_it = [&](const Event& event) { return event.tensor.storage == tensor.storage; };
  const TensorId base = std::ranges::find_if(record.events, made_it)->tensor.object;
  const auto gradient = std::ranges::find(record.gradients, base, &GradientRecord::gradient);
  const int64_t offset =
      element_bytes(tensor.layout, position).begin / item_size(tensor.layout.dtype);
  if (gradient == record.gradients.end() || offset >= std::ssize(gradient->first_steps)) {
    return std::nullopt;
  }
  const int32_t first = gradient->first_steps[offset];
  GradientPath path{.leaf = gradient->leaf, .position = offset, .is_reached = first >= 0};
  if (!path.is_reached) {
    return path;
  }
  const std::vector<GradientStep>& steps = record.gradient_steps;
  path.has_other_readers = steps[first].readers > 1;
  for (int32_t at = steps[first].next; at >= 0; at = steps[at].next) {
    const bool is_last_of_call =
        steps[at].next < 0 || steps[steps[at].next].event != steps[at].event;
    if (const auto element = is_last_of_call ? element_of(record, steps[at]) : std::nullopt) {
      path.elements.push_back(*element);
    }
  }
  return path;
}

}  // namespace viewsmith
