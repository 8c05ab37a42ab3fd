// Subclasses of `torch.autograd.Function`.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "core/overlap.h"
#include "reference/autograd/differentiator.h"
#include "reference/autograd/view_rules.h"
#include "reference/positions.h"

namespace viewsmith::reference {
namespace {

bool reads_saved_tensors(const Function& backward) {
  return std::ranges::any_of(backward.body, [](const Statement& statement) {
    return statement.call() != nullptr && statement.call()->op == &saved_tensors_operator();
  });
}

// Among the arguments whose earlier versions are given. A mark covers all aliases of its tensor.
std::optional<size_t> find_unmarked_write(std::span<const TensorPtr> arguments,
                                          const std::vector<int64_t>& versions,
                                          const Handles<TensorPtr>& dirty) {
  for (size_t i = 0; i < versions.size(); ++i) {
    const auto& counter = arguments[i]->variable->counter;
    const auto covers_it = [&](const TensorPtr& each) {
      return each->variable->counter == counter;
    };
    if (counter->version != versions[i] && std::ranges::none_of(dirty, covers_it)) {
      return i;
    }
  }
  return std::nullopt;
}

// One for each argument, and null for None. Eager lets Nones follow.
Handles<TensorPtr> gradients_by_argument(const Function& backward, const Handles<TensorPtr>& given,
                                         size_t count) {
  Handles<TensorPtr> gradients = given;
  for (const int64_t position : backward.nones) {
    gradients.insert(gradients.begin() + std::min(position, std::ssize(gradients)), nullptr);
  }
  const size_t returned = gradients.size();
  while (gradients.size() > count && !gradients.back()) {
    gradients.pop_back();
  }
  if (gradients.size() != count) {
    fail("`{}` returns {} gradients, but its `forward` takes {} arguments", backward.name, returned,
         count);
  }
  return gradients;
}

bool expands_to(const Dims& size, const Dims& larger) {
  return size.size() <= larger.size() &&
         std::equal(size.rbegin(), size.rend(), larger.rbegin(),
                    [](int64_t own, int64_t other) { return own == 1 || own == other; });
}

}  // namespace

Differentiator::Results Differentiator::run_apply(const Call& call, Tensors tensors) {
  const bool records = should_record(call, tensors);
  const auto forward = call.get<FunctionRef>("forward");

  GraphNode node{.place = text("{}.apply", state.program->at(forward).name)};
  Applied applied{.backward = call.get<FunctionRef>("backward")};
  std::vector<int64_t> versions;
  for (const TensorPtr& tensor : records ? tensors : Tensors()) {
    check_use(*tensor->variable);
    node.depend_on(*tensor->variable);
    tensor->variable->is_stale &= !tensor->variable->requires_grad();
    applied.arguments.push_back(places_of(*tensor));
    versions.push_back(tensor->variable->counter->version);
  }
  Context context;
  Results outputs = run_method(forward, tensors, context);
  if (const std::optional<size_t> unmarked =
          find_unmarked_write(tensors, versions, context.dirty)) {
    stop(Status::Undefined, *call.op,
         text("`forward` writes argument {}, but does not give it to `ctx.mark_dirty`", *unmarked));
  }
  if (records) {
    node.obstruct(check_outputs(tensors, outputs, context));
    // Eager loses gradients at a dirty view, unless that is the first argument and gets one.
    const bool first_gets_none =
        std::ranges::count(state.program->at(applied.backward).nones, 0) > 0;
    const auto misleads = [&](const TensorPtr& each) {
      return each->variable->kind != Variable::Kind::Base &&
             (each != tensors.front() || first_gets_none);
    };
    inexact |=
        wants_clean_backward && (node.obstacle || std::ranges::any_of(context.dirty, misleads));
  }
  for (const TensorPtr& tensor : context.dirty) {
    ++tensor->variable->counter->version;
    inexact |= keeps_saved_tensors && tensor->variable->counter->is_saved;
  }
  if (records) {
    for (const TensorPtr& tensor : context.saved) {
      // A new output is about to get a history of its own.
      const bool is_new =
          std::ranges::count(tensors, tensor) == 0 && std::ranges::count(outputs, tensor) > 0;
      if (!is_new && tensor->variable->is_outdated()) {
        stop(Status::Undefined, *call.op,
             "it saves a view whose base has been written since, which eager only sometimes "
             "refuses");
      }
    }
    save_for_backward(context, applied, node);
  }
  if (inexact && wants_clean_backward) {
    return outputs;  // a generator takes the call back
  }

  for (TensorPtr& output : outputs) {
    if (std::ranges::count(tensors, output) == 0) {
      continue;
    }
    if (!records && output->variable->requires_grad()) {
      output = without_gradients({&aten<"detach.default">(), {TensorSlot{0}}}, output);
    } else if (!context.is_dirty(output)) {
      output = without_gradients(call_to_view_as_is(output->layout.size), output);
    }
  }
  if (!records) {
    return outputs;
  }
  const NodeId id = graph_.add(std::move(node));
  applied.first_place = tape_.end();
  size_t event = log_ != nullptr ? log_->events.size() : 0;  // the next ones bind the outputs
  for (const TensorPtr& output : outputs) {
    const bool is_dirty = std::ranges::count(tensors, output) > 0;
    applied.outputs.push_back(is_float(output->layout.dtype)
                                  ? start_history(*output, is_dirty, id, event)
                                  : places_of(*output));
    ++event;
  }
  applied_.emplace(id, std::move(applied));
  return outputs;
}

Differentiator::Places Differentiator::places_of(const Tensor& tensor) {
  const Variable& variable = *tensor.variable;
  const Layout& layout = tensor.layout;
  check_walk(layout);
  Places places{contiguous_layout(layout.dtype, layout.size), {}, variable.requires_grad()};
  for_each_position(layout.size, [&](const Dims& at) {
    places.of.push_back(variable.is_severed ? kConstant
                                            : variable.history->place(offset_of(layout, at)));
  });
  return places;
}

// Raises where eager does, and gives what a backward pass would run into.
Obstacle Differentiator::check_outputs(Tensors tensors, const Results& outputs,
                                       const Context& context) const {
  Obstacle obstacle;
  for (const TensorPtr& output : outputs) {
    if (!is_float(output->layout.dtype)) {
      continue;
    }
    const Variable& variable = *output->variable;
    const bool is_argument = std::ranges::count(tensors, output) > 0;
    if (context.is_dirty(output)) {
      check_write(variable);
      if (variable.kind != Variable::Kind::Base && outputs.size() > 1) {
        fail("`forward` marks a view as dirty, so it may return nothing else");
      }
      obstacle = variable.history->obstacle ? variable.history->obstacle : obstacle;
    }
    if (output->inference != Inference::Normal) {
      stop(Status::Undefined, apply_operator(),
           "an output is an inference tensor, which cannot require grad");
    }
    if (overlaps_itself(output->layout) ||
        (context.is_dirty(output) && variable.history->is_expanded)) {
      obstacle = {Status::Undefined, "a gradient passes through an output whose elements overlap"};
    } else if (is_argument && std::ranges::count(outputs, output) > 1 && context.is_dirty(output)) {
      obstacle = {Status::Undefined,
                  "a gradient passes through a dirty tensor that is returned twice"};
    }
  }
  return obstacle;
}

// Eager looks at the versions only if `backward` asks for the tensors.
void Differentiator::save_for_backward(const Context& context, Applied& applied, GraphNode& node) {
  const auto is_inference = [](const TensorPtr& each) {
    return each->inference != Inference::Normal;
  };
  if (std::ranges::any_of(context.saved, is_inference)) {
    fail("an inference tensor cannot be saved for backward; clone it first");
  }
  if (!reads_saved_tensors(state.program->at(applied.backward))) {
    return;
  }
  node.holds_memory = open_branches_ == 0;
  const Call clone{&aten<"clone.default">(), {TensorSlot{0}, None{}}};
  for (const TensorPtr& tensor : context.saved) {
    if (open_branches_ == 0) {
      node.save(*tensor->variable, text("saved tensor {}", applied.saved.size()));
    }
    applied.saved.push_back(
        {tensor, without_gradients(clone, tensor), tensor->variable->counter->version});
  }
}

// A dirty tensor keeps its history, for its base and its other views to see the new elements.
Differentiator::Places Differentiator::start_history(Tensor& output, bool is_dirty, NodeId node,
                                                     size_t event) {
  Variable& variable = *output.variable;
  if (!is_dirty && variable.kind != Variable::Kind::Base) {
    variable = {.counter = variable.counter,
                .kind = Variable::Kind::FunctionView,
                .first_version = variable.counter->version};
  }
  const Layout& layout = output.layout;
  check_walk(layout);
  History& history = *variable.history;
  history.node = node;
  const auto reach = static_cast<size_t>(required_bytes(layout) / item_size(layout.dtype));
  history.places.resize(std::max(history.places.size(), reach), kConstant);
  for_each_position(layout.size, [&](const Dims& at) {
    const int64_t offset = offset_of(layout, at);
    history.places[static_cast<size_t>(offset)] =
        tape_.add({.dtype = layout.dtype, .is_stored = true, .event = event, .offset = offset});
  });
  return places_of(output);
}

void Differentiator::run_backward(const Applied& applied, Sweep& sweep) {
  sweep.run_down_to(applied.first_place);
  Results incoming;
  for (const Places& output : applied.outputs) {
    incoming.push_back(make_gradient(sweep, output));
  }
  Context context;
  for (const Applied::Saved& saved : applied.saved) {
    const bool is_intact = saved.tensor->variable->counter->version == saved.version;
    context.saved.push_back(is_intact ? saved.tensor : saved.copy);
  }
  const Function& backward = state.program->at(applied.backward);
  const Results gradients = gradients_by_argument(
      backward, run_method(applied.backward, span_of(incoming), context), applied.arguments.size());
  for (size_t i = 0; i < gradients.size(); ++i) {
    const Places& argument = applied.arguments[i];
    if (!gradients[i] || !argument.requires_grad) {
      continue;
    }
    if (!expands_to(argument.layout.size, gradients[i]->layout.size)) {
      fail("gradient {} of `{}` has the size {}, but that argument {}", i, backward.name,
           to_string(gradients[i]->layout.size), to_string(argument.layout.size));
    }
    pass_on(*gradients[i], argument, applied, sweep);
  }
}

// Eager sums a gradient that is larger than its argument.
void Differentiator::pass_on(const Tensor& gradient, const Places& argument, const Applied& applied,
                             Sweep& sweep) const {
  check_walk(gradient.layout);
  // For explanations: `backward` is taken to go element by element where the sizes allow that.
  const auto output = std::ranges::find_if(
      applied.outputs, [](const Places& each) { return each.requires_grad && !each.of.empty(); });
  for_each_position(gradient.layout.size, [&](const Dims& at) {
    const Number number = gradient.at(at);
    const double value = scalar_of(number).real();
    if (!number.known() || !std::isfinite(value)) {
      stop(Status::Undefined, apply_operator(),
           "its `backward` gives a gradient that is uninitialised, or not finite");
    }
    const auto position = static_cast<size_t>(offset_of(argument.layout, at));
    sweep.seed(
        argument.of[position], value,
        output == applied.outputs.end() ? kConstant : output->of[position % output->of.size()]);
  });
}

}  // namespace viewsmith::reference
