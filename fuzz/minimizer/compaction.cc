#include "fuzz/minimizer/compaction.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace viewsmith::minimizer {
namespace {

// The layout that has the same elements once each has moved to its place. Nothing if there is none.
std::optional<Layout> moved_to(const std::vector<int64_t>& places, const Layout& layout) {
  const auto place = [&](int64_t offset) { return places[static_cast<size_t>(offset)]; };
  if (layout.numel() == 0) {
    return layout;
  }
  Layout moved = layout;
  moved.offset = place(layout.offset);
  for (size_t dim = 0; dim < layout.size.size(); ++dim) {
    if (layout.size[dim] > 1) {
      moved.stride[dim] = place(layout.offset + layout.stride[dim]) - moved.offset;
    }
  }
  return std::ranges::equal(element_offsets(layout), element_offsets(moved), {}, place)
             ? std::optional(moved)
             : std::nullopt;
}

void compact_pool(InputPlan& plan, const InputPlan& before, size_t pool) {
  std::vector<size_t> parts;
  std::vector<size_t> wholes;
  for (size_t i = 0; i < plan.inputs.size(); ++i) {
    const Layout& layout = plan.inputs[i].layout;
    const bool is_whole = layout == before.inputs[i].layout && layout.rank() == 1 &&
                          layout.stride[0] == 1 && layout.offset == 0 &&
                          required_bytes(layout) == std::ssize(plan.pools[pool]);
    if (plan.inputs[i].pool == pool) {
      (is_whole ? wholes : parts).push_back(i);
    }
  }
  if (parts.empty()) {
    return;
  }
  const DType dtype = plan.inputs[parts.front()].layout.dtype;
  const int64_t width = item_size(dtype);
  Bytes& bytes = plan.pools[pool];

  // One spare element at the end is as good as many.
  int64_t end = 0;
  int64_t old_end = 0;
  for (const size_t part : parts) {
    end = std::max(end, required_bytes(plan.inputs[part].layout));
    old_end = std::max(old_end, required_bytes(before.inputs[part].layout));
  }
  if (end == 0 || std::ranges::any_of(plan.inputs, [&](const PlannedInput& input) {
        return input.pool == pool && item_size(input.layout.dtype) != width;
      })) {
    return;
  }
  const int64_t length = std::ssize(bytes) / width;
  const int64_t kept_end = std::min(length, end / width + (old_end < std::ssize(bytes) ? 1 : 0));

  std::vector<int64_t> stays(static_cast<size_t>(length), 1);
  for (const InputPlan* when : {&before, &std::as_const(plan)}) {
    for (const size_t part : parts) {
      for (const int64_t offset : element_offsets(when->inputs[part].layout)) {
        stays[static_cast<size_t>(offset)] = when == &plan || offset >= end / width ? 1 : 0;
      }
    }
  }
  std::vector<int64_t> places(stays.size());
  std::exclusive_scan(stays.begin(), stays.end(), places.begin(), int64_t{0});
  const bool can_move = std::ranges::all_of(
      parts, [&](size_t part) { return moved_to(places, plan.inputs[part].layout).has_value(); });
  Bytes kept;
  for (int64_t i = 0; i < kept_end; ++i) {
    if (!can_move || stays[static_cast<size_t>(i)] != 0) {
      kept.insert(kept.end(), bytes.begin() + i * width, bytes.begin() + (i + 1) * width);
    }
  }
  bytes = std::move(kept);
  for (const size_t part : can_move ? parts : std::vector<size_t>()) {
    Layout& layout = plan.inputs[part].layout;
    layout = moved_to(places, layout).value_or(layout);
  }
  for (const size_t whole : wholes) {
    plan.inputs[whole].layout.size = {std::ssize(bytes) / width};
  }
}

}  // namespace

void compact_pools(InputPlan& plan, const InputPlan& before) {
  for (size_t pool = 0; pool < before.pools.size(); ++pool) {
    compact_pool(plan, before, pool);
  }
}

}  // namespace viewsmith::minimizer
