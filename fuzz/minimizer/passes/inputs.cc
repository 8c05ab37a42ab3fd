// Passes that make inputs plainer: their layouts, dtypes and values.

#include <algorithm>
#include <cmath>
#include <set>

#include "fuzz/minimizer/passes/passes.h"

namespace viewsmith::minimizer {
namespace {

// Elements are tried one by one only in tensors this small.
constexpr int64_t kMaxElementsToShrink = 8;

Layout flat_layout(DType dtype, const Bytes& pool) {
  return contiguous_layout(dtype, {std::ssize(pool) / item_size(dtype)});
}

bool make_contiguous(InputPlan& plan, PlannedInput& input) {
  plan.relocate(input, contiguous_layout(input.layout.dtype, input.layout.size),
                plan.values(input));
  return true;
}

// Changes a layout in place, if it stays inside its storage.
bool relay(InputPlan& plan, PlannedInput& input, const Layout& layout) {
  if (required_bytes(layout) > std::ssize(plan.pools[input.pool])) {
    return false;
  }
  input.layout = layout;
  input.same_as.reset();
  return true;
}

// Cuts from the storage what lies before and after every input on it, but for `spare` bytes.
bool trim_pool(InputPlan& plan, size_t pool, bool front, int64_t spare) {
  Bytes& bytes = plan.pools[pool];
  int64_t first = front ? std::ssize(bytes) : 0;
  int64_t end = 0;
  int64_t width = 1;
  for (const PlannedInput& input : plan.inputs) {
    if (input.pool == pool) {
      first = std::min(first, input.layout.offset * item_size(input.layout.dtype));
      end = std::max(end, required_bytes(input.layout));
      width = std::max(width, item_size(input.layout.dtype));
    }
  }
  first = std::min(first, end) / width * width;
  bytes.resize(static_cast<size_t>(std::min(end + spare * width, std::ssize(bytes))));
  bytes.erase(bytes.begin(), bytes.begin() + first);
  for (PlannedInput& input : plan.inputs) {
    if (input.pool == pool) {
      input.layout.offset -= first / item_size(input.layout.dtype);
    }
  }
  return true;
}

void propose_layouts(Proposals& proposals, ValueId parameter, size_t call, const Layout& now) {
  const auto propose = [&](uint64_t key, std::function<bool(InputPlan&, PlannedInput&)> apply) {
    proposals.add_for_input(parameter, call, key, std::move(apply));
  };
  const auto propose_layout = [&](uint64_t key, const Layout& layout) {
    propose(key, [=](InputPlan& plan, PlannedInput& input) {
      return input.layout == now && relay(plan, input, layout);
    });
  };
  propose(Proposals::key("contiguous"), make_contiguous);
  propose(Proposals::key("private"), [](InputPlan& plan, PlannedInput& input) {
    plan.relocate(input, Layout(input.layout), plan.values(input));
    return true;
  });
  propose(Proposals::key("whole"), [](InputPlan& plan, PlannedInput& input) {
    return relay(plan, input, flat_layout(input.layout.dtype, plan.pools[input.pool]));
  });
  propose(Proposals::key("transposed"), [](InputPlan& plan, PlannedInput& input) {
    Layout layout = contiguous_layout(input.layout.dtype,
                                      Dims(input.layout.size.rbegin(), input.layout.size.rend()));
    std::ranges::reverse(layout.size);
    std::ranges::reverse(layout.stride);
    plan.relocate(input, layout, plan.values(input));
    return true;
  });
  Layout packed = contiguous_layout(now.dtype, now.size);
  propose_layout(Proposals::key("at the start"), packed);
  packed.offset = now.offset;
  propose_layout(Proposals::key("in place"), packed);
  for (const bool front : {true, false}) {
    for (const int64_t spare : {0, 1}) {
      propose(Proposals::key("trim", front, spare), [=](InputPlan& plan, PlannedInput& input) {
        return trim_pool(plan, input.pool, front, spare);
      });
    }
  }
  for (const int64_t number : {0, 1, 2}) {
    Layout moved = now;
    moved.offset = number;
    propose_layout(Proposals::key("offset", number), moved);
    for (size_t dim = 0; dim < now.size.size(); ++dim) {
      Layout closer = now;
      closer.stride[dim] = number + 1;
      propose_layout(Proposals::key("stride", dim, number), closer);
    }
  }
}

// A target may tell calls apart by the lengths of their storages, so these shrink in step.
bool trim_pools_alike(Program& program) {
  std::vector<int64_t> ends(program.forward().parameters.size());
  for (size_t call = 0; const std::optional<InputPlan> plan = read_inputs(program, call); ++call) {
    for (size_t i = 0; i < ends.size(); ++i) {
      ends[i] = std::max(ends[i], required_bytes(plan->inputs[i].layout));
    }
  }
  return replan_inputs(program, [&](InputPlan& plan) {
    std::vector<int64_t> lengths(plan.pools.size());
    for (size_t i = 0; i < ends.size(); ++i) {
      lengths[plan.inputs[i].pool] = std::max(lengths[plan.inputs[i].pool], ends[i]);
    }
    for (size_t pool = 0; pool < lengths.size(); ++pool) {
      plan.pools[pool].resize(
          std::min(plan.pools[pool].size(), static_cast<size_t>(lengths[pool])));
    }
    return true;
  });
}

// Gives every input on a storage one dtype, with the same layouts.
void retype_pool(InputPlan& plan, size_t pool, DType to) {
  int64_t length = 0;
  for (PlannedInput& input : plan.inputs) {
    if (input.pool == pool) {
      const int64_t width = item_size(input.layout.dtype);
      length = std::max(length, std::ssize(plan.pools[pool]) / width);
      input.layout.dtype = to;
    }
  }
  plan.pools[pool].assign(static_cast<size_t>(length * item_size(to)), std::byte{0});
}

// The first input's values, where both dtypes hold them; else counting values.
void convert_pool(InputPlan& plan, const PlannedInput& first, DType to, bool keep_values) {
  PlannedInput whole{.pool = first.pool,
                     .layout = flat_layout(first.layout.dtype, plan.pools[first.pool])};
  std::vector<Scalar> values = plan.values(whole);
  retype_pool(plan, whole.pool, to);
  whole.layout = flat_layout(to, plan.pools[whole.pool]);
  const size_t kept = keep_values ? values.size() : 0;
  values.resize(static_cast<size_t>(whole.layout.numel()));
  for (size_t i = 0; i < values.size(); ++i) {
    const double real = values[i].real();
    if (i >= kept || (!is_float(to) && !(std::abs(real) < 100))) {
      values[i] = counting_value(to, static_cast<int64_t>(i));
    }
  }
  plan.set_values(whole, values);
}

// Converts the inputs, and the dtype arguments in `from`.
void propose_dtype(Proposals& proposals, uint64_t key, const std::vector<ValueId>& parameters,
                   const std::set<DType>& from, DType to, bool keep_values) {
  proposals.add(Proposals::key("dtype", key, to, keep_values), [=](Program& program) {
    for (Call* call : calls_after_set_up(program)) {
      for (Argument& argument : call->arguments) {
        DType* dtype = std::get_if<DType>(&argument);
        if (dtype != nullptr && from.contains(*dtype)) {
          *dtype = to;
        }
      }
    }
    return replan_inputs(program, [&](InputPlan& plan) {
      for (const ValueId parameter : parameters) {
        const PlannedInput* input = plan.find(parameter);
        if (input != nullptr && input->layout.dtype != to) {
          convert_pool(plan, *input, to, keep_values);
        }
      }
      return true;
    });
  });
}

bool count_up(InputPlan& plan, const PlannedInput& input) {
  convert_pool(plan, input, input.layout.dtype, false);
  return true;
}

bool count_up_if_one_dtype(InputPlan& plan, PlannedInput& input) {
  return std::ranges::all_of(plan.inputs,
                             [&](const PlannedInput& other) {
                               return other.pool != input.pool ||
                                      other.layout.dtype == input.layout.dtype;
                             }) &&
         count_up(plan, input);
}

// Sets the elements in [first, end) to start, start + step and so on.
void propose_elements(Proposals& proposals, ValueId parameter, size_t call, int64_t first,
                      int64_t end, int64_t start, int64_t step) {
  proposals.add_for_input(parameter, call, Proposals::key("elements", first, end, start, step),
                          [=](InputPlan& plan, PlannedInput& input) {
                            std::vector<Scalar> values = plan.values(input);
                            for (int64_t i = first; i < std::min(end, std::ssize(values)); ++i) {
                              values[static_cast<size_t>(i)] = start + (i - first) * step % 100;
                            }
                            plan.set_values(input, values);
                            return true;
                          });
}

}  // namespace

void simplify_layouts(Proposals& proposals) {
  proposals.add(Proposals::key("all contiguous"), [](Program& program) {
    return replan_inputs(program, [](InputPlan& plan) {
      for (PlannedInput& input : plan.inputs) {
        make_contiguous(plan, input);
      }
      return true;
    });
  });
  if (proposals.call_count() > 1) {
    proposals.add(Proposals::key("trim alike"),
                  [](Program& program) { return program.has_main() && trim_pools_alike(program); });
  }
  for (size_t call = 0; call < proposals.call_count(); ++call) {
    const std::optional<InputPlan> plan = read_inputs(proposals.program, call);
    for (size_t i = 0; plan && i < plan->inputs.size(); ++i) {
      const PlannedInput& input = plan->inputs[i];
      if (!plan->is_packed(input) ||
          input.layout != contiguous_layout(input.layout.dtype, input.layout.size)) {
        propose_layouts(proposals, input.parameter, call, input.layout);
      }
    }
  }
}

void simplify_dtypes(Proposals& proposals) {
  const std::vector<bool> selectors = find_selector_inputs(proposals.forward, proposals.record);
  const std::span<const DType> order = dtypes_by_plainness();
  std::vector<ValueId> all;
  std::vector<std::vector<ValueId>> by_rank(order.size());
  for (size_t i = 0; i < selectors.size(); ++i) {
    if (!selectors[i]) {
      const auto rank = std::ranges::find(order, proposals.record.inputs[i].layout.dtype);
      by_rank[static_cast<size_t>(rank - order.begin())].push_back(proposals.forward.parameters[i]);
      all.push_back(proposals.forward.parameters[i]);
    }
  }
  const auto plainest =
      std::ranges::find_if(order, [&](DType dtype) { return proposals.dtypes.has(dtype); });
  if (plainest == order.end()) {
    return;
  }
  for (const bool keep_values : {false, true}) {
    propose_dtype(proposals, Proposals::key("all"), all, {kDTypes.begin(), kDTypes.end()},
                  *plainest, keep_values);
  }
  for (size_t from = 1; from < order.size(); ++from) {
    for (size_t to = 0; to < from && !by_rank[from].empty(); ++to) {
      for (const bool keep_values : {false, true}) {
        propose_dtype(proposals, from, by_rank[from], {order[from]}, order[to], keep_values);
      }
    }
  }
}

void simplify_values(Proposals& proposals) {
  const std::vector<bool> selectors = find_selector_inputs(proposals.forward, proposals.record);
  for (size_t argument = 0; argument < proposals.record.inputs.size(); ++argument) {
    const size_t call = argument / selectors.size();
    const size_t i = argument % selectors.size();
    const ValueId parameter = proposals.forward.parameters[i];
    const int64_t count = proposals.record.inputs[argument].layout.numel();
    proposals.add_for_input(parameter, call, Proposals::key("count up"), count_up_if_one_dtype);
    propose_elements(proposals, parameter, call, 0, count, 0, selectors[i] ? 0 : 1);
    propose_elements(proposals, parameter, call, 0, count, selectors[i] ? 0 : 1,
                     selectors[i] ? 1 : 0);
    for (int64_t at = 0; count <= kMaxElementsToShrink && at < count; ++at) {
      propose_elements(proposals, parameter, call, at, at + 1, at + 1, 0);
    }
  }
}

}  // namespace viewsmith::minimizer
