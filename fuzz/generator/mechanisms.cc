#include "fuzz/generator/mechanisms.h"

#include <algorithm>
#include <optional>
#include <string>

#include "core/ops/higher_order.h"
#include "fuzz/generator/constants.h"
#include "fuzz/generator/habits.h"
#include "fuzz/generator/moves.h"
#include "fuzz/generator/operands.h"

namespace viewsmith::generator {
namespace {

constexpr int kMostCallDepth = 2;

void print(Builder& b) {
  std::string line = text("step {}", b.dice.below(100));
  if (b.dice.chance(10)) {
    line += b.dice.pick({"\nand more", " \"quoted\"", " {} %s", " back\\slash"});
  }
  b.call(print_operator(), std::move(line));
}

// Prints around other work, so that their order shows.
void print_around(Builder& b, Variable* tensor) {
  print(b);
  if (b.room() > 1 && b.dice.chance(50)) {
    follow_any_habit(b, tensor);
    print(b);
  }
}

void open_region(Builder& b, GradMode mode, Variable* tensor) {
  const GradMode outside = b.set_mode(mode);
  if (outside == GradMode::Enabled && b.dice.chance(25)) {
    use_mechanism(b, tensor);
  } else {
    follow_any_habit(b, tensor);
  }
  b.set_mode(outside);
}

// It depends on the tensor's values, and holds half of the time.
Variable* predicate_on(Builder& b, Variable* tensor) {
  Variable* summary = tensor;
  if (tensor->numel() != 1) {
    const bool sums = tensor->numel() == 0 || b.dice.chance(40);
    summary = as_scaffold(b.call(sums ? aten<"sum.default">() : aten<"amax.default">(), tensor));
  }
  if (summary == nullptr || !b.may_use(DType::Bool) || b.dice.chance(8)) {
    return summary;
  }
  const Operator& comparison = b.pick_operator(
      {&aten<"ge.Scalar">(), &aten<"gt.Scalar">(), &aten<"eq.Scalar">(), &aten<"lt.Scalar">()});
  return as_scaffold(b.call(comparison, summary, threshold(b, *summary)));
}

// What both branches of a `cond` have in common.
struct BranchPlan {
  Variables operands;
  Dims models;  // for each result, the operand whose size and dtype it has
};

std::optional<FunctionRef> build_branch(Builder& b, const BranchPlan& plan, const char* name,
                                        bool writes) {
  std::vector<bool> writable;
  for (const Variable* operand : plan.operands) {
    writable.push_back(writes && !operand->root->read_only &&
                       (writable.empty() || b.dice.chance(50)));
  }
  Builder branch(b, plan.operands, writable);
  const Variables parameters = branch.parameters();
  write_parameters(branch, parameters);
  Variables results;
  for (const int64_t model : plan.models) {
    const Variable& like = *parameters[model];
    Variable* origin = branch.dice.pick(parameters);
    Variable* value =
        operand(branch, {.size = like.size(), .dtype = like.dtype(), .origin = origin});
    if (value != nullptr && value->object->is_input) {
      value = map_elements(branch, value);
    }
    results.push_back(fresh_result(branch, value, results));
    if (results.back() == nullptr) {
      return std::nullopt;
    }
  }
  return b.library().add_function(branch.finish_callee(name, results));
}

// Only without gradients may a branch write its operands, or have them share memory.
void branch_on(Builder& b, Variable* tensor) {
  const bool has_gradients = b.effective_mode() == GradMode::Enabled;
  const bool is_free = !has_gradients || (b.depth() == 0 && b.dice.chance(50));
  Variable* predicate = predicate_on(b, b.dice.chance(60) ? tensor : any_alias(b, tensor));
  BranchPlan plan{.operands = {nearby(b, tensor)}};
  for (int64_t more = b.dice.pick({0, 1, 1, 2}); more > 0; --more) {
    Variable* next = further_argument(b, plan.operands, is_free && b.dice.chance(40));
    if (next != nullptr &&
        (is_free || std::ranges::count(plan.operands, next->storage(), &Variable::storage) == 0)) {
      plan.operands.push_back(next);
    }
  }
  for (int64_t count = b.dice.pick({1, 1, 2}); count > 0; --count) {
    plan.models.push_back(b.dice.below(std::ssize(plan.operands)));
  }
  const GradMode outside = b.set_mode(is_free && has_gradients ? GradMode::NoGrad : b.mode());
  const auto if_true = build_branch(b, plan, "if_true", is_free && !b.dice.chance(20));
  const auto if_false = build_branch(b, plan, "if_false", is_free && !b.dice.chance(20));
  if (if_true && if_false) {
    b.emit(BoundCall<Variable*>(cond_operator(), predicate, *if_true, *if_false, plan.operands), 2);
  }
  b.set_mode(outside);
  for (Variable* operand : plan.operands) {
    operand->root->used = operand->root->used && !is_free;  // so that a write to it is returned
  }
  if (is_free && b.room() > 0 && b.dice.chance(40)) {
    apply_pure_op(b, any_alias(b, tensor));
  }
}

}  // namespace

void use_mechanism(Builder& b, Variable* tensor) {
  switch (choose(b.dice, b.policy.mechanisms)) {
    case Mechanism::Print:
      return print_around(b, tensor);
    case Mechanism::NoGrad:
      return open_region(b, stricter(b.mode(), GradMode::NoGrad), tensor);
    case Mechanism::Inference:
      return open_region(b, GradMode::Inference, tensor);
    case Mechanism::CustomOperator:
      return call_custom_operator(b, tensor);
    case Mechanism::Cond:
      return branch_on(b, tensor);
    case Mechanism::Loop:
      return loop_on(b, tensor);
    case Mechanism::Function:
      return apply_function(b, tensor);
  }
}

Variable* further_argument(Builder& b, const Variables& earlier, bool aliased) {
  Variable* first = earlier.front();
  // As for any write, the source may have been computed from the destination.
  if (!aliased && b.dice.chance(b.policy.own_sources)) {
    return b.dice.chance(50) ? move_elements(b, first) : apply_no_op(b, first);
  }
  if (!aliased) {
    Variable* other = b.pick([&](const Variable& each) {
      if (each.scaffold || std::ranges::count(earlier, each.storage(), &Variable::storage) > 0) {
        return 0;
      }
      return each.size() == first->size() ? 4 : 1;
    });
    return other != nullptr ? nearby(b, other) : map_elements(b, first);
  }
  switch (b.dice.below(5)) {
    case 0:
      return b.dice.pick(earlier);
    case 1:
      return any_alias(b, first);
    case 2:
      return take_part(b, first->root, first->size());
    default:
      return view_of(b, any_alias(b, first));
  }
}

void write_parameters(Builder& callee, const Variables& parameters) {
  if (callee.depth() < kMostCallDepth && callee.dice.chance(12)) {
    Variable* subject = callee.dice.pick(parameters);
    // PyTorch traces a `cond`, which it cannot do from inside an operator.
    const bool branches = !callee.in_custom_operator && callee.dice.chance(45);
    (branches ? branch_on : call_custom_operator)(callee, subject);
  }
  if (callee.dice.chance(4)) {
    print(callee);
  }
  for (Variable* parameter : parameters) {
    if (!parameter->read_only) {
      Variable* origin = callee.dice.chance(60) ? callee.dice.pick(parameters) : nullptr;
      write(callee, callee.dice.chance(30) ? view_of(callee, parameter) : parameter, origin);
    }
  }
}

Variable* fresh_result(Builder& callee, Variable* tensor, const Variables& others) {
  if (tensor == nullptr) {
    return nullptr;
  }
  const bool is_fresh =
      tensor->root == tensor && !tensor->object->is_input &&
      std::ranges::count(others, tensor) == 0 &&
      tensor->layout() == contiguous_layout(tensor->dtype(), tensor->size()) &&
      callee.session().storage_bytes(tensor->object->id) == required_bytes(tensor->layout());
  return is_fresh ? tensor : callee.call(aten<"clone.default">(), tensor, MemoryFormat::Contiguous);
}

}  // namespace viewsmith::generator
