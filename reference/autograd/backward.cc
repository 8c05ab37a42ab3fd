// `torch.autograd.grad`.

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/ops/caller.h"
#include "reference/autograd/differentiator.h"
#include "reference/autograd/view_rules.h"
#include "reference/observer.h"
#include "reference/positions.h"

namespace viewsmith::reference {
namespace {

// A term may be rounded at each of the few steps that it takes.
constexpr int kSlackBits = 4;

Handles<TensorPtr> list_for(const Call& call, std::span<const TensorPtr> tensors,
                            std::string_view parameter) {
  Handles<TensorPtr> list;
  for_each_slot(call.at(parameter), [&](Slot slot) { list.push_back(tensors[slot]); });
  return list;
}

void check_requires_grad(const Tensor& tensor, std::string_view parameter, size_t position) {
  if (!is_float(tensor.layout.dtype)) {
    fail("item {} of `{}` is {}, and only a float tensor has a gradient", position, parameter,
         dtype_name(tensor.layout.dtype));
  }
  if (!tensor.variable->requires_grad() || tensor.variable->lacks_node) {
    fail("item {} of `{}` does not require grad", position, parameter);
  }
}

void check_weights(std::span<const TensorPtr> roots, std::span<const TensorPtr> weights) {
  if (!weights.empty() && weights.size() != roots.size()) {
    fail("there are {} outputs, but {} `grad_outputs`", roots.size(), weights.size());
  }
  for (size_t i = 0; i < roots.size(); ++i) {
    const Dims& size = roots[i]->layout.size;
    if (weights.empty() && numel(size) != 1) {
      fail("output {} has the size {}, so it needs `grad_outputs`", i, to_string(size));
    }
    if (!weights.empty() && weights[i]->layout.size != size) {
      fail("output {} has the size {}, but its weight {}", i, to_string(size),
           to_string(weights[i]->layout.size));
    }
  }
}

}  // namespace

Differentiator::Results Differentiator::differentiate(const Call& call, Tensors tensors) {
  const Handles<TensorPtr> roots = list_for(call, tensors, "outputs");
  const Handles<TensorPtr> leaves = list_for(call, tensors, "inputs");
  const Handles<TensorPtr> weights = list_for(call, tensors, "grad_outputs");
  if (roots.empty() || leaves.empty()) {
    fail("it needs at least one output and one input");
  }
  if (weights.empty() && !std::holds_alternative<None>(call.at("grad_outputs"))) {
    fail("`grad_outputs` is empty; give a weight for each output, or leave it out");
  }
  check_weights(span_of(roots), span_of(weights));
  if (std::ranges::any_of(weights,
                          [](const TensorPtr& each) { return each->variable->requires_grad(); })) {
    stop(Status::Undefined, *call.op, "a weight requires grad, and so may a gradient; detach it");
  }
  const Graph::Passage passage = pass_graph(span_of(roots), span_of(leaves));
  taping_.begin_call(0, 0);
  Sweep sweep(tape_);
  for (size_t i = 0; i < roots.size(); ++i) {
    seed(sweep, *roots[i], weights.empty() ? nullptr : weights[i].get());
  }
  for (const NodeId node : passage.nodes) {
    if (const auto found = applied_.find(node); found != applied_.end()) {
      run_backward(found->second, sweep);
    }
  }
  sweep.run_down_to(0);

  Results gradients;
  for (const TensorPtr& leaf : leaves) {
    gradients.push_back(make_gradient(sweep, {leaf->layout, leaf->variable->history->places}));
  }
  const bool is_convention = passage.obstacle || sweep.convention != Convention::None;
  inexact |=
      sweep.inexact || is_convention || (keeps_saved_tensors && !passage.overwritten.empty());
  if (inexact && wants_clean_backward) {
    return gradients;  // a generator takes the call back
  }
  // Neither a call's formula nor a user's backward says which elements it concerns.
  if (passage.obstacle || (is_convention && !applied_.empty())) {
    for (const TensorPtr& gradient : gradients) {
      VersionCounter& memory = *gradient->variable->counter;
      memory.widest.is_convention = true;
      std::ranges::for_each(memory.latitudes, [](Latitude& each) { each.is_convention = true; });
    }
  }
  if (is_convention && convention_.empty()) {
    convention_ = passage.obstacle ? passage.obstacle.reason : describe(sweep.convention);
  }
  if (overwritten_.empty() && !passage.overwritten.empty()) {
    overwritten_ = text("{}: {}", spelled_name(*call.op), passage.overwritten);
    overwritten_at_ = state.statement;
  }
  if (!call.get<Scalar>("retain_graph").truth()) {
    graph_.free(passage);
  }
  for (const TensorPtr& weight : weights) {
    weight->storage->may_be_shared = true;
  }
  for (const TensorPtr& gradient : gradients) {
    gradients_.push_back(observe_tensor(*gradient));
  }
  log_gradients(sweep, span_of(leaves), span_of(gradients));
  return gradients;
}

Graph::Passage Differentiator::pass_graph(Tensors roots, Tensors leaves) {
  GraphNode start{.place = "an output"};
  for (size_t i = 0; i < roots.size(); ++i) {
    check_requires_grad(*roots[i], "outputs", i);
    check_use(*roots[i]->variable);
    start.depend_on(*roots[i]->variable);
  }
  std::vector<NodeId> ends;
  for (size_t i = 0; i < leaves.size(); ++i) {
    check_requires_grad(*leaves[i], "inputs", i);
    const Variable& leaf = *leaves[i]->variable;
    if (!leaf.history->is_leaf || leaf.kind != Variable::Kind::Base) {
      fail<LimitError>(
          "item {} of `inputs` is no leaf; ask for a tensor that `torch.tensor` made, with "
          "`requires_grad=True`",
          i);
    }
    start.obstruct(leaf.history->obstacle);
    ends.push_back(leaf.history->node);
  }
  const NodeId root = graph_.add(std::move(start));
  Graph::Passage passage = graph_.pass({&root, 1}, ends);
  if (passage.obstacle.status != Status::Ok) {
    stop(passage.obstacle.status, grad_operator(), passage.obstacle.reason);
  }
  return passage;
}

void Differentiator::seed(Sweep& sweep, const Tensor& root, const Tensor* weight) const {
  check_walk(root.layout);
  if (root.variable->is_severed) {
    return;
  }
  for_each_position(root.layout.size, [&](const Dims& position) {
    const Number number = weight != nullptr ? weight->at(position) : real_number(DType::Float32, 1);
    const double value = scalar_of(number).real();
    if (!number.known() || !std::isfinite(value)) {
      stop(Status::Undefined, grad_operator(), "a weight is uninitialised, or not finite");
    }
    sweep.seed(root.variable->history->place(offset_of(root.layout, position)), value);
  });
}

TensorPtr Differentiator::make_gradient(const Sweep& sweep, const Places& tensor) {
  std::vector<Scalar> values;
  VersionCounter memory{.is_gradient = true};
  for (const TapePlace place : tensor.of) {
    const Adjoint adjoint = place == kConstant ? Adjoint() : sweep[place];
    values.emplace_back(adjoint.value);
    memory.latitudes.push_back(
        {std::ldexp(adjoint.magnitude, kSlackBits - adjoint.digits), adjoint.is_convention});
    widen(memory.widest, memory.latitudes.back());
  }
  const Call literal{&literal_operator(),
                     {std::move(values), tensor.layout.size, tensor.layout.dtype}};
  TensorPtr gradient = Runner::execute(literal, {}).front();
  *gradient->variable->counter = std::move(memory);
  gradient->storage->may_be_shared = true;
  return gradient;
}

// Keeps, for each element that a statement stored, the next such one on its heaviest path.
void Differentiator::log_gradients(const Sweep& sweep, Tensors leaves, Tensors gradients) {
  if (log_ == nullptr) {
    return;
  }
  std::vector<int32_t> steps(static_cast<size_t>(tape_.end()), -1);
  for (TapePlace place = tape_.end() - 1; place >= 0; --place) {
    const Adjoint& adjoint = sweep[place];
    const int32_t next = adjoint.heaviest == kConstant ? -1 : steps[adjoint.heaviest];
    const TapeNode& node = tape_[place];
    steps[place] = next;
    if (node.is_stored && adjoint.magnitude != 0) {
      steps[place] = static_cast<int32_t>(log_->gradient_steps.size());
      log_->gradient_steps.push_back(
          {node.event, node.offset, adjoint.value, next, adjoint.readers});
    }
  }
  for (size_t i = 0; i < leaves.size(); ++i) {
    GradientRecord& record = log_->gradients.emplace_back(gradients[i]->id, leaves[i]->id);
    for (const TapePlace place : leaves[i]->variable->history->places) {
      record.first_steps.push_back(steps[place]);
    }
  }
}

}  // namespace viewsmith::reference
