#include "core/program/syntax/definitions.h"

#include <algorithm>

#include "core/ops/autograd_function.h"
#include "core/ops/higher_order.h"
#include "core/program/syntax/binding.h"
#include "core/program/syntax/call_text.h"
#include "core/program/syntax/class_syntax.h"
#include "core/program/syntax/wrappers.h"
#include "core/spelling.h"

namespace viewsmith::syntax {

Definitions::Definitions() {
  for (const char* spelling : {"aten._print", "aten._print.default", "torch.ops.aten._print",
                               "torch.ops.aten._print.default"}) {
    operators_.emplace(spelling, &print_operator());
  }
  for (const Operator* op : {&cond_operator(), &while_operator(), &with_effects_operator(),
                             &auto_functionalized_operator()}) {
    operators_.emplace(spelled_name(*op), op);
  }
  operators_.emplace(kUntracedCond, &cond_operator());
  operators_.emplace(kUntracedLoop, &while_operator());
}

void Definitions::add_operator(const Operator& op, const std::string& function_name) {
  const std::string overload = spelled_name(op);
  operators_.emplace(overload, &op);
  operators_.emplace(overload.substr(0, overload.rfind('.')), &op);
  operators_.emplace(function_name, &op);
}

void Definitions::add_branch(const std::string& name, FunctionRef function, ReturnForm form) {
  branches_.emplace(name, function);
  forms_.emplace(function.position, form);
}

void Definitions::add_class(const std::string& name, FunctionRef forward, ReturnForm form) {
  operators_.emplace(name + ".apply", &apply_operator());
  classes_.emplace(name + ".apply", forward);
  forms_.emplace(forward.position, form);
}

const Operator* Definitions::find_operator(const std::string& spelling) const {
  const auto found = operators_.find(spelling);
  return found != operators_.end() ? found->second : nullptr;
}

std::optional<FunctionRef> Definitions::find_branch(const std::string& name) const {
  const auto found = branches_.find(name);
  return found != branches_.end() ? std::optional(found->second) : std::nullopt;
}

std::string Definitions::guess(const std::string& spelling) const {
  std::vector<std::string_view> spellings;
  spellings.reserve(operators_.size() + branches_.size());
  for (const auto& each : operators_) {
    spellings.push_back(each.first);
  }
  for (const auto& each : branches_) {
    spellings.push_back(each.first);
  }
  std::ranges::sort(spellings);
  return did_you_mean(spelling, spellings);
}

BoundCall<ValueId> Definitions::bind(const Source& source, size_t offset,
                                     const std::string& spelling,
                                     std::span<const Value> arguments) const {
  const Operator& op = *operators_.at(spelling);
  if (&op == &while_operator()) {
    return bind_loop(source, offset, spelling == kUntracedLoop, arguments);
  }
  if (&op == &apply_operator()) {
    const FunctionRef forward = classes_.at(spelling);
    return BoundCall<ValueId>(op, forward, FunctionRef{forward.position + 1},
                              tensors_by_position(source, spelling, arguments));
  }
  if (&op == &cond_operator()) {
    return bind_cond(source, offset, arguments);
  }
  if (&op == &with_effects_operator()) {
    return bind_with_effects(source, offset, arguments);
  }
  if (&op == &auto_functionalized_operator()) {
    return bind_auto_functionalized(source, offset, arguments);
  }
  return bind_or_fail(source, offset, op, arguments);
}

bool Definitions::gives_bare_tensor(const Call& call) const {
  return (call.op == &cond_operator() || call.op == &apply_operator()) &&
         return_form(functions_named_by(call).front()) == ReturnForm::Tensor;
}

BoundCall<ValueId> Definitions::bind_loop(const Source& source, size_t offset, bool is_untraced,
                                          std::span<const Value> arguments) const {
  if (is_untraced) {
    const auto* additional = arguments.size() == 4 ? arguments[3].as<Value::List>() : nullptr;
    if (additional == nullptr || !additional->empty() || !arguments[3].keyword.empty()) {
      source.fail(offset, "the fourth and last argument must be `()`; carry every tensor");
    }
    arguments = arguments.first(3);
  }
  BoundCall<ValueId> bound = bind_or_fail(source, offset, while_operator(), arguments);
  if (return_form(bound.call.get<FunctionRef>("cond_fn")) != ReturnForm::Tensor) {
    source.fail(offset, "`cond_fn` must return one tensor, not in a tuple");
  }
  if (return_form(bound.call.get<FunctionRef>("body_fn")) != ReturnForm::Many) {
    source.fail(offset, "`body_fn` must return a tuple, with a tensor for each carried one");
  }
  return bound;
}

BoundCall<ValueId> Definitions::bind_cond(const Source& source, size_t offset,
                                          std::span<const Value> arguments) const {
  Value::List given(arguments.begin(), arguments.end());
  const auto names_operands = [](const Value& each) { return each.keyword == "operands"; };
  if (given.size() < 4 && std::ranges::none_of(given, names_operands)) {
    given.push_back({Value::List(), offset, "operands"});
  }
  BoundCall<ValueId> bound = bind_or_fail(source, offset, cond_operator(), given);
  const ReturnForm form = return_form(bound.call.get<FunctionRef>("true_fn"));
  if (form == ReturnForm::Nothing || form != return_form(bound.call.get<FunctionRef>("false_fn"))) {
    source.fail(offset, "both branches must return a tensor, or both a tuple, if only `()`");
  }
  return bound;
}

}  // namespace viewsmith::syntax
