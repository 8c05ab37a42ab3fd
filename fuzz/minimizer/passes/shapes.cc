// Passes that change the ranks and sizes of inputs, and with them the arguments that repeat those.

#include <algorithm>
#include <set>

#include "fuzz/minimizer/passes/passes.h"

namespace viewsmith::minimizer {
namespace {

// Changes a layout's sizes, with strides to match its rank. False leaves the input as it is.
using Reshape = std::function<bool(Layout&)>;

// Changes one argument to suit.
using Follow = std::function<void(const Parameter&, Argument&)>;

bool holds_sizes(const Parameter& parameter) {
  return parameter.name == "size" || parameter.name == "shape" || parameter.name == "length" ||
         parameter.name == "end" || parameter.name == "split_size";
}

// Lets a view or a reshape take any number of elements. Another pass spells the size out again.
void loosen_size(Call& call) {
  Dims* size = call.op->has(Tag::Reshapes) ? std::get_if<Dims>(&call.arguments[1]) : nullptr;
  if (size != nullptr && !size->empty() && std::ranges::min(*size) > 0) {
    *std::ranges::max_element(*size) = -1;
  }
}

// Reshapes one input, or with no `parameter` all of them.
void propose_reshape(Proposals& proposals, uint64_t key, std::optional<ValueId> parameter,
                     const Reshape& reshape, const Follow& follow = {}) {
  const uint64_t whom = parameter ? index_of(*parameter) + 1 : 0;
  proposals.add(Proposals::key("reshape", key, whom, follow != nullptr), [=](Program& program) {
    for (Call* call : calls_after_set_up(program)) {
      for (size_t i = 0; follow && i < call->arguments.size(); ++i) {
        follow(call->parameter(i), call->arguments[i]);
      }
      loosen_size(*call);
    }
    return replan_inputs(program, [&](InputPlan& plan) {
      for (PlannedInput& input : plan.inputs) {
        Layout layout = input.layout;
        if ((!parameter || input.parameter == *parameter) && reshape(layout)) {
          plan.reshape(input, layout);
        }
      }
      return true;
    });
  });
}

Reshape without_dim(int64_t rank, int64_t dim) {
  return [=](Layout& layout) {
    if (layout.rank() != rank) {
      return false;
    }
    layout.size.erase(layout.size.begin() + dim);
    layout.stride.erase(layout.stride.begin() + dim);
    return true;
  };
}

Follow follow_without_dim(int64_t rank, int64_t dim) {
  return [=](const Parameter& parameter, Argument& argument) {
    const bool names_dims = parameter.name.starts_with("dim");
    const auto lowered = [dim](int64_t number) { return number > dim ? number - 1 : number; };
    if (auto* number = std::get_if<Scalar>(&argument); number != nullptr && names_dims) {
      *number = lowered(number->integer());
    } else if (auto* dims = std::get_if<Dims>(&argument); dims != nullptr && names_dims) {
      dims->erase(std::remove(dims->begin(), dims->end(), dim), dims->end());
      std::ranges::transform(*dims, dims->begin(), lowered);
    } else if (dims != nullptr && std::ssize(*dims) >= rank) {
      dims->erase(dims->end() - (rank - dim));
    }
  };
}

Follow follow_size(int64_t from, int64_t to) {
  return [=](const Parameter& parameter, Argument& argument) {
    if (!holds_sizes(parameter)) {
      return;
    }
    if (auto* dims = std::get_if<Dims>(&argument)) {
      std::ranges::replace(*dims, from, to);
    } else if (argument == Argument(Scalar(from))) {
      argument = Scalar(to);
    }
  };
}

// For a failure that hangs on a value near the end.
Reshape keeping_the_end(int64_t from, int64_t to) {
  return [=](Layout& layout) {
    for (size_t dim = 0; dim < layout.size.size(); ++dim) {
      if (layout.size[dim] == from) {
        layout.offset += (from - to) * layout.stride[dim];
        layout.size[dim] = to;
      }
    }
    return true;
  };
}

bool flatten(Layout& layout) {
  layout.size = {layout.rank() == 0 ? 2 : layout.numel()};
  layout.stride = {1};
  return true;
}

}  // namespace

std::set<int64_t> plainer_sizes(int64_t size) {
  if (size <= 2) {
    return size == 2 ? std::set<int64_t>{} : std::set<int64_t>{size == 0 ? 1 : 2, 2};
  }
  return {2, std::max<int64_t>(size / 2, 2), size - 1};
}

void shrink_ranks(Proposals& proposals) {
  const std::vector<TensorState>& inputs = first_arguments(proposals.record);
  propose_reshape(proposals, Proposals::key("pairs"), std::nullopt, [](Layout& layout) {
    layout.size = {2};
    layout.stride = {1};
    return true;
  });
  propose_reshape(proposals, Proposals::key("flatten"), std::nullopt, flatten);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueId parameter = proposals.forward.parameters[i];
    const int64_t rank = inputs[i].layout.rank();
    for (int64_t dim = 0; rank > 1 && dim < rank; ++dim) {
      const uint64_t key = Proposals::key("rank", rank, dim);
      propose_reshape(proposals, key, std::nullopt, without_dim(rank, dim),
                      follow_without_dim(rank, dim));
      propose_reshape(proposals, key, parameter, without_dim(rank, dim));
    }
    if (rank != 1) {
      propose_reshape(proposals, Proposals::key("flatten"), parameter, flatten);
    }
  }
  // Only of use where it makes a 0-d result go away.
  propose_reshape(proposals, Proposals::key("deeper"), std::nullopt, [](Layout& layout) {
    layout.size.push_back(2);
    layout.stride.push_back(0);
    return true;
  });
}

void shrink_sizes(Proposals& proposals) {
  const std::vector<TensorState>& inputs = proposals.record.inputs;
  const std::vector<ValueId>& parameters = proposals.forward.parameters;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueId parameter = parameters[i % parameters.size()];  // of every call in turn
    const Dims& size = inputs[i].layout.size;
    for (size_t dim = 0; dim < size.size(); ++dim) {
      const int64_t from = size[dim];
      for (const int64_t to : plainer_sizes(from)) {
        const Reshape everywhere = [=](Layout& layout) {
          std::ranges::replace(layout.size, from, to);
          return true;
        };
        const Reshape here = [=, rank = size.size()](Layout& layout) {
          if (layout.size.size() == rank) {
            layout.size[dim] = to;
          }
          return layout.size.size() == rank;
        };
        const uint64_t key = Proposals::key("size", from, to);
        propose_reshape(proposals, key, std::nullopt, everywhere, follow_size(from, to));
        propose_reshape(proposals, Proposals::key("dim", dim, to), parameter, here);
        if (to < from) {
          propose_reshape(proposals, Proposals::key("end", from, to), std::nullopt,
                          keeping_the_end(from, to), follow_size(from, to));
        }
      }
    }
  }
}

}  // namespace viewsmith::minimizer
