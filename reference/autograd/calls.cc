// The calls that have no plan, as autograd sees them.

#include <algorithm>
#include <utility>

#include "core/ops/caller.h"
#include "reference/autograd/differentiator.h"
#include "reference/autograd/view_rules.h"

namespace viewsmith::reference {
namespace {

class Nesting {
 public:
  explicit Nesting(int& depth) : depth_(++depth) {}
  ~Nesting() { --depth_; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

 private:
  int& depth_;
};

bool uses_parameter(const Function& function, size_t position) {
  const ValueId value = function.parameters.at(position);
  return std::ranges::count(function.returns, value) > 0 ||
         std::ranges::any_of(function.body, [&](const Statement& statement) {
           return std::ranges::count(statement.operands, value) > 0;
         });
}

// Dynamo traces the branches, and leaves out an operand that neither uses.
bool has_operand_that_requires_grad(const Program& program, const Call& cond,
                                    std::span<const TensorPtr> tensors) {
  bool any = false;
  size_t position = 0;
  for_each_slot(cond.at("operands"), [&](Slot slot) {
    for (const char* branch : {"true_fn", "false_fn"}) {
      any = any || (tensors[slot]->variable->requires_grad() &&
                    uses_parameter(program.at(cond.get<FunctionRef>(branch)), position));
    }
    ++position;
  });
  return any;
}

}  // namespace

Differentiator::Results Differentiator::execute(const Call& call, Tensors tensors) {
  const Operator& op = *call.op;
  if (op.has_rule()) {
    return Runner::execute(call, tensors);
  }
  try {
    if (&op == &leaf_operator()) {
      return make_leaf(call);
    }
    if (&op == &grad_operator()) {
      return differentiate(call, tensors);
    }
    if (&op == &cond_operator() || &op == &while_operator() || op.family == Family::Custom) {
      return run_opaque(call, tensors);
    }
  } catch (const EagerError& error) {
    stop(Status::Error, op, error.what());
  } catch (const LimitError& error) {
    stop(Status::Invalid, op, error.what());
  }
  const auto is_unsure = [](const TensorPtr& each) {
    const VersionCounter& counter = *each->variable->counter;
    return counter.is_gradient && (each->storage->may_be_shared || each->layout.rank() > 1);
  };
  if (calls_forward(op) && std::ranges::any_of(tensors, is_unsure)) {
    stop(Status::Undefined, op,
         "an argument has the layout of a gradient, which promises nothing; copy it into a tensor "
         "of your own");
  }
  return Runner::execute(call, tensors);
}

Differentiator::Results Differentiator::make_leaf(const Call& call) {
  Results results = Runner::execute(without_grad(call), {});
  const Layout& layout = results.front()->layout;
  History& history = *results.front()->variable->history;
  const size_t event = log_ != nullptr ? log_->events.size() - 1 : 0;
  for (int64_t offset = 0; offset < layout.numel(); ++offset) {
    history.places.push_back(
        tape_.add({.dtype = layout.dtype, .is_stored = true, .event = event, .offset = offset}));
  }
  history.is_leaf = true;
  history.node = graph_.add({});
  return results;
}

// To eager, a `cond`, a loop or a custom operator is one node. What a custom operator writes keeps
// its history, as if it were written without gradients.
Differentiator::Results Differentiator::run_opaque(const Call& call, Tensors tensors) {
  const bool is_custom = call.op->family == Family::Custom;
  const bool records = should_record(call, tensors) &&
                       (call.op != &cond_operator() ||
                        has_operand_that_requires_grad(*state.program, call, tensors));
  GraphNode node{.place = state.statement ? place() : spelled_name(*call.op)};
  for (const TensorPtr& tensor : records ? tensors : Tensors()) {
    check_use(*tensor->variable);
    node.depend_on(*tensor->variable);
    if (call.op == &cond_operator() && open_branches_ == 0 && tensor != tensors.front()) {
      node.save(*tensor->variable, "operands");
    }
  }
  const Nesting nested(open_branches_);
  const size_t printed_before = printed.size();
  Results results = Runner::execute(call, tensors);
  // Eager's backward pass runs a branch or a round again, and prints its lines again.
  inexact |= wants_clean_backward && records && printed.size() > printed_before;
  for (const Slot slot : written_slots(call)) {
    VersionCounter& counter = *tensors[slot]->variable->counter;
    ++counter.version;
    inexact |= keeps_saved_tensors && counter.is_saved;
  }
  if (!records || results.empty()) {
    return results;
  }
  if (is_custom) {
    node.obstruct({Status::Error, "eager has no derivative for a custom operator"});
    inexact |= wants_clean_backward;
  }
  for (const TensorPtr& result : results) {
    node.depend_on(*result->variable);
  }
  const NodeId id = graph_.add(std::move(node));
  for (const TensorPtr& result : results) {
    Variable& variable = *result->variable;
    variable.kind = call.op == &while_operator() ? Variable::Kind::Piece : Variable::Kind::Base;
    variable.history->node = is_float(result->layout.dtype) ? id : kNoNode;
  }
  return results;
}

// For its backward pass, eager stacks what the rounds give, and returns the last row of each stack.
Differentiator::Results Differentiator::run_while(const Call& call, Tensors tensors) {
  if (!should_record(call, tensors)) {
    return Runner::run_while(call, tensors);
  }
  std::vector<Results> rounds(tensors.size());  // by carried tensor
  go_round(call, tensors, [&](const Results& carried) {
    for (size_t i = 0; i < carried.size(); ++i) {
      rounds[i].push_back(carried[i]);
    }
  });
  // Eager's gradient is wrong after no round, through a carried tensor that needed none at first,
  // and once one has been overwritten, which it does not notice.
  const auto is_plain_float = [](const TensorPtr& each) {
    return is_float(each->layout.dtype) && !each->variable->requires_grad();
  };
  inexact |= wants_clean_backward &&
             (rounds.front().empty() || std::ranges::any_of(tensors, is_plain_float));
  const auto invoke = [&](const Operator& op, const auto&... arguments) {
    const BoundCall<TensorPtr> bound(op, arguments...);
    return execute(bound.call, span_of(bound.tensors)).front();
  };
  Results results;
  for (size_t i = 0; i < tensors.size(); ++i) {
    tensors[i]->variable->counter->is_saved = true;
    const TensorPtr stack =
        rounds[i].empty()
            ? invoke(aten<"clone.default">(), invoke(aten<"unsqueeze.default">(), tensors[i], 0))
            : invoke(aten<"stack.default">(), rounds[i]);
    stack->variable->counter->is_saved = true;
    results.push_back(invoke(aten<"select.int">(), stack, 0, -1));
  }
  return results;
}

}  // namespace viewsmith::reference
