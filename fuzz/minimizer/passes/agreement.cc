// Passes that drop or shrink a dimension in all the places that must agree on it.

#include <algorithm>
#include <set>

#include "fuzz/minimizer/passes/passes.h"
#include "fuzz/minimizer/resizing.h"

namespace viewsmith::minimizer {
namespace {

std::optional<Axes> axes_of(const Program& program) {
  const Observation seen = reference::run_recorded(program);
  return seen.status == Status::Ok ? std::optional(find_axes(program.forward(), *seen.record))
                                   : std::nullopt;
}

// The axes that no call names, and that are no tensor's only one: the program does the same without
// them. If `with_named`, the others follow.
Extents spare_axes(const Axes& axes, bool with_named) {
  std::set<Extent> needed;
  for (const std::vector<Extents>& tensors : axes.tensors) {
    for (const Extents& tensor : tensors) {
      if (tensor.size() == 1) {
        needed.insert(axes.extents[tensor.front()].axis);
      }
    }
  }
  std::set<Extent> free;
  for (const Extent group : free_groups(axes)) {
    free.insert(axes.extents[group].axis);
  }
  Extents spare;
  Extents named;
  for (const Extent axis : free) {
    (needed.contains(axis) || axes.named.contains(axis) ? named : spare).push_back(axis);
  }
  spare.insert(spare.end(), named.begin(), with_named ? named.end() : named.begin());
  return spare;
}

// An edit of the axes that the pass saw. Other edits may have changed them since.
void propose_resizing(Proposals& proposals, const Axes& axes, uint64_t key,
                      std::function<bool(Program&, const Axes&)> apply) {
  proposals.add(key, [count = axes.extents.size(), apply = std::move(apply)](Program& program) {
    const std::optional<Axes> now = axes_of(program);
    return now && now->extents.size() == count && apply(program, *now);
  });
}

bool drop_spare_axes(Program& program) {
  bool is_changed = false;
  for (size_t next = 0;;) {
    const std::optional<Axes> axes = axes_of(program);
    const Extents spare = axes ? spare_axes(*axes, false) : Extents();
    if (!axes || next >= spare.size()) {
      return is_changed;
    }
    const bool is_dropped = drop_axis(program, *axes, spare[next]) &&
                            axes_of(program).value_or(*axes).extents.size() < axes->extents.size();
    is_changed |= is_dropped;
    next += is_dropped ? 0 : 1;
  }
}

bool shrink_to_pairs(Program& program) {
  bool is_changed = false;
  for (size_t next = 0;; ++next) {
    const std::optional<Axes> axes = axes_of(program);
    const Extents groups = axes ? free_groups(*axes) : Extents();
    if (!axes || next >= groups.size()) {
      return is_changed;
    }
    is_changed |=
        axes->extents[groups[next]].size > 2 && resize_group(program, *axes, groups[next], 2);
  }
}

}  // namespace

void shrink_everything(Proposals& proposals) {
  proposals.add(Proposals::key("all axes and sizes"), [](Program& program) {
    const bool is_lower = drop_spare_axes(program);
    return shrink_to_pairs(program) || is_lower;
  });
  proposals.add(Proposals::key("all sizes"), shrink_to_pairs);
}

void drop_axes(Proposals& proposals) {
  const Axes axes = find_axes(proposals.forward, proposals.record);
  for (const Extent axis : spare_axes(axes, true)) {
    propose_resizing(proposals, axes, Proposals::key("axis", axis, axes.extents.size()),
                     [=](Program& program, const Axes& now) {
                       return drop_axis(program, now, now.extents[axis].axis);
                     });
  }
}

void shrink_groups(Proposals& proposals) {
  const Axes axes = find_axes(proposals.forward, proposals.record);
  for (const Extent group : free_groups(axes)) {
    for (const int64_t size : plainer_sizes(axes.extents[group].size)) {
      propose_resizing(proposals, axes, Proposals::key("group", group, axes.extents.size(), size),
                       [=](Program& program, const Axes& now) {
                         return resize_group(program, now, now.extents[group].group, size);
                       });
    }
  }
}

}  // namespace viewsmith::minimizer
