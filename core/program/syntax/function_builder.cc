#include "core/program/syntax/function_builder.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/ops/caller.h"
#include "core/ops/higher_order.h"
#include "core/program/syntax/binding.h"
#include "core/program/syntax/caller_syntax.h"
#include "core/program/syntax/class_syntax.h"
#include "core/program/syntax/literal.h"
#include "core/program/syntax/names.h"
#include "core/program/syntax/overloads.h"
#include "core/program/syntax/strings.h"
#include "core/program/syntax/wrappers.h"
#include "core/spelling.h"

namespace viewsmith::syntax {
namespace {

constexpr std::string_view kHowToSupply =
    "define it in this file under `@torch.library.custom_op`, or on a torch target name its module "
    "with --import";

using Kind = Expression::Kind;

// What follows the prefix, if the name starts with it.
std::optional<std::string_view> after(std::string_view prefix, std::string_view name) {
  return name.starts_with(prefix) ? std::optional(name.substr(prefix.size())) : std::nullopt;
}

std::optional<std::string_view> aten_name(std::string_view spelling) {
  const std::optional<std::string_view> name = after("aten.", spelling);
  return name ? name : after("torch.ops.aten.", spelling);
}

std::optional<ValueId> id_of(const Value& value) {
  if (const auto* list = value.as<ResultList>()) {
    return list->id;
  }
  if (const auto* tuple = value.as<ResultTuple>()) {
    return tuple->id;
  }
  if (const auto* number = value.as<NumberValue>()) {
    return number->id;
  }
  const auto* tensor = value.as<TensorValue>();
  return tensor != nullptr ? std::optional(tensor->id) : std::nullopt;
}

Value torch_constant(const Source& source, size_t offset, std::string_view name) {
  if (const std::optional<DType> dtype = find_dtype(name)) {
    return {*dtype};
  }
  const auto* const format = std::ranges::find(kMemoryFormatNames, name);
  if (format != kMemoryFormatNames.end()) {
    return {static_cast<MemoryFormat>(format - kMemoryFormatNames.begin())};
  }
  if (name == "strided") {
    return {StridedLayout{}};
  }
  std::string dtypes;
  for (const DType dtype : kDTypes) {
    dtypes += text("{}{}", dtypes.empty() ? "" : ", ", dtype_name(dtype));
  }
  source.fail(offset,
              "{} is not a dtype, layout or memory format that viewsmith knows; its dtypes are {}",
              quote(text("torch.{}", name)), dtypes);
}

Value torch_device(const Source& source, size_t offset, const Value::List& arguments) {
  if (arguments.size() != 1 || !is_cpu_device(arguments[0]) ||
      (!arguments[0].keyword.empty() && arguments[0].keyword != "type")) {
    source.fail(offset, R"(a program may only name the device "cpu"; --device moves a whole run)");
  }
  return {CpuDevice{}};
}

}  // namespace

FunctionBuilder::FunctionBuilder(const Source& source, const Definitions& definitions,
                                 Function& function)
    : source_(source), definitions_(definitions), function_(function) {}

void FunctionBuilder::add_parameter(const Token& name) {
  if (scope_.contains(std::string(name.text))) {
    source_.fail(name.offset, "two parameters are named {}", quote(name.text));
  }
  const ValueId id = function_.add_value();
  const ParameterType type = function_.op
                                 ? function_.op->schema.parameters[function_.parameters.size()].type
                                 : ParameterType::Tensor;
  function_.parameters.push_back(id);
  Value value{TensorValue{id}};
  if (type == ParameterType::TensorList) {
    value.content = ResultList{id};
  } else if (type != ParameterType::Tensor) {
    value.content = NumberValue{id, type == ParameterType::Float};
  }
  bind(name.text, name.offset, value);
}

void FunctionBuilder::add_forward(const Token& name, const Function& forward) {
  if (!is_bindable(name.text)) {
    source_.fail(name.offset, "{} cannot name `forward`; choose another name", quote(name.text));
  }
  forward_ = &forward;
  forward_name_ = name.text;
  functions_used_.insert(forward_name_);
}

void FunctionBuilder::add_context(const Token& name) {
  if (!is_bindable(name.text)) {
    source_.fail(name.offset, "{} cannot name the context; call it `ctx`", quote(name.text));
  }
  context_name_ = name.text;
}

// Nothing unless the name, or the callee, is the context or a member of it.
std::optional<Value> FunctionBuilder::use_context(const Expression& use) {
  if (context_name_.empty() ||
      (use.text != context_name_ && !use.text.starts_with(context_name_ + "."))) {
    return std::nullopt;
  }
  const bool is_called = use.kind == Kind::Call;
  const std::string_view member = after(context_name_ + ".", use.text).value_or("");
  const Operator& op = context_operator(source_, use.offset, member, is_called, function_.method);
  return emit_call(is_called ? BoundCall<ValueId>(
                                   op, tensors_by_position(source_, use.text, evaluate_items(use)))
                             : BoundCall<ValueId>(op));
}

void FunctionBuilder::return_from_method(const Expression& value) {
  const bool is_tuple = value.kind == Kind::List;
  if (is_tuple && source_.content()[value.offset] == '[') {
    source_.fail(value.offset, "autograd does not look into a list; return a tuple");
  }
  return_form_ = is_tuple ? ReturnForm::Many : ReturnForm::Tensor;
  for (const Expression& item : is_tuple ? std::span(value.items) : std::span(&value, 1)) {
    const Value result = evaluate(item.kind == Kind::Starred ? item.items.front() : item);
    if (item.kind == Kind::Starred || result.as<ResultList>()) {
      source_.fail(item.offset, "a method must return the items of a list one by one");
    }
    if (result.as<None>() && function_.method == Method::Backward) {
      function_.nones.push_back(std::ssize(function_.returns) + std::ssize(function_.nones));
    } else {
      return_value(result, /*whole_list=*/false);
    }
  }
}

void FunctionBuilder::add_statement(Location location, std::span<const Expression> targets,
                                    const Expression& value) {
  location_ = location;
  has_call_ = false;
  if (targets.empty() && value.kind == Kind::String) {
    return;  // a docstring
  }
  const size_t length_before = function_.body.size();
  const Value result = evaluate(value);
  for (const Expression& target : targets) {
    assign(target, result);
  }
  if (!targets.empty()) {
    return;
  }
  if (function_.body.size() == length_before) {
    source_.fail(value.offset, "this statement does nothing; expected a call or an assignment");
  }
  if (std::optional<ValueId>& unused = function_.body.back().result; unused) {
    forward_results_.erase(*unused);  // its id is given out again
    unused.reset();
    function_.value_names.pop_back();
  }
}

void FunctionBuilder::add_return(Location location, const Expression& value) {
  location_ = location;
  has_call_ = false;
  if (function_.method != Method::None) {
    return_from_method(value);
    return;
  }
  if (value.kind != Kind::List) {
    const Value result = evaluate(value);
    if (!result.as<None>()) {
      return_value(result, result.as<ResultList>() != nullptr);
      return_form_ = result.as<ResultList>() ? ReturnForm::Many : ReturnForm::Tensor;
    }
    return;
  }
  return_form_ = ReturnForm::Many;
  for (const Expression& item : value.items) {
    const bool starred = item.kind == Kind::Starred;
    return_value(evaluate(starred ? item.items.front() : item), starred);
  }
}

void FunctionBuilder::return_value(const Value& value, bool whole_list) {
  const std::optional<ValueId> id = id_of(value);
  if (!id || value.as<ResultTuple>() || value.as<NumberValue>()) {
    source_.fail(value.offset, "a function returns only tensors, but this is {}", describe(value));
  }
  if (whole_list != (value.as<ResultList>() != nullptr)) {
    source_.fail(value.offset, "{}",
                 whole_list ? "`*` needs a list of tensors, but this is a tensor"
                            : "this is a list of tensors; put `*` before it to return its items");
  }
  function_.returns.push_back(*id);
}

Value FunctionBuilder::evaluate(const Expression& expression) {
  Value value;
  switch (expression.kind) {
    case Kind::None:
      break;
    case Kind::Number:
      value.content = expression.number;
      break;
    case Kind::String:
      value.content = read_string(source_, expression.offset, expression.text);
      break;
    case Kind::Name:
      value = look_up(expression);
      break;
    case Kind::List:
      value.content = evaluate_items(expression);
      break;
    case Kind::Call:
      value = evaluate_call(expression);
      break;
    case Kind::Subscript:
      value = evaluate_subscript(expression);
      break;
    case Kind::Starred:
      source_.fail(expression.offset, "`*` may only stand in the tuple that a function returns");
  }
  value.offset = expression.offset;
  value.keyword = expression.keyword;
  return value;
}

Value::List FunctionBuilder::evaluate_items(const Expression& expression) {
  Value::List values;
  values.reserve(expression.items.size());
  for (const Expression& item : expression.items) {
    values.push_back(evaluate(item));
  }
  return values;
}

Value FunctionBuilder::look_up(const Expression& name) {
  if (const auto found = scope_.find(name.text); found != scope_.end()) {
    return found->second;
  }
  if (std::optional<Value> saved = use_context(name)) {
    return std::move(*saved);
  }
  if (is_forward(name.text)) {
    source_.fail(name.offset, "{} must be called, with its arguments in `()`", quote(name.text));
  }
  if (const std::optional<FunctionRef> branch = definitions_.find_branch(name.text)) {
    functions_used_.insert(name.text);
    return {*branch};
  }
  if (const Operator* op = find_outside_table(name)) {
    if (!name.text.ends_with(".default")) {
      source_.fail(
          name.offset, "{} must be called here{}", quote(name.text),
          op->family == Family::HigherOrder ? "" : text(", or written as `{}`", spelled_name(*op)));
    }
    return {OperatorValue{op}};
  }
  if (name.text.starts_with("torch.ops.") && !name.text.starts_with("torch.ops.aten.")) {
    source_.fail(name.offset, "the operator {} is not defined; {}", quote(name.text), kHowToSupply);
  }
  if (name.text.starts_with("aten.") || name.text.starts_with("torch.ops.")) {
    source_.fail(name.offset, "{} must be called, with its arguments in `()`", quote(name.text));
  }
  if (const std::optional<std::string_view> constant = after("torch.", name.text)) {
    return torch_constant(source_, name.offset, *constant);
  }
  fail_unknown_name(name);
}

const Operator* FunctionBuilder::find_outside_table(const Expression& name) {
  if (name.text.starts_with("aten.") && !first_use_of_aten_) {
    first_use_of_aten_ = name.offset;
  }
  const std::string first = name.text.substr(0, name.text.find('.'));
  const Operator* op = scope_.contains(first) ? nullptr : definitions_.find_operator(name.text);
  if (op != nullptr) {
    functions_used_.insert(first);
  }
  return op;
}

void FunctionBuilder::fail_unknown_name(const Expression& name) const {
  if (name.text == function_.name) {
    source_.fail(name.offset, "`{}` names itself, but functions cannot recurse", name.text);
  }
  if (scope_.contains(name.text.substr(0, name.text.find('.')))) {
    source_.fail(name.offset, "attributes such as {} are not supported; write the value itself",
                 quote(name.text));
  }
  std::vector<std::string_view> names{"True", "False", "None"};
  for (const auto& binding : scope_) {
    names.push_back(binding.first);
  }
  const std::string_view last = std::string_view(name.text).substr(name.text.rfind('.') + 1);
  std::string guess = last == "inf" || last == "nan" || find_dtype(last)
                          ? text("; did you mean `torch.{}`?", last)
                          : did_you_mean(name.text, names);
  guess = guess.empty() ? definitions_.guess(name.text) : guess;
  source_.fail(name.offset, "unknown name {}{}", quote(name.text),
               guess.empty()
                   ? text("; no value of {}() and no branch above has that name", function_.name)
                   : guess);
}

Value FunctionBuilder::evaluate_call(const Expression& call) {
  if (call.text == "torch.device") {
    return torch_device(source_, call.offset, evaluate_items(call));
  }
  if (std::optional<Value> nothing = use_context(call)) {
    return std::move(*nothing);
  }
  const Operator* outside_table = find_outside_table(call);
  if (!aten_name(call.text) && outside_table == nullptr && call.text != "torch.tensor" &&
      call.text != kGradSpelling && !is_forward(call.text)) {
    fail_unknown_function(call);
  }
  if (std::exchange(has_call_, true)) {
    source_.fail(call.offset,
                 "a statement holds one call; give this one a line and a name of its own");
  }
  if (call.text == kGradSpelling && forward_ == nullptr) {
    source_.fail(call.offset, "only `main(forward)` may call `{}`, and this is `{}`", kGradSpelling,
                 function_.name);
  }
  BoundCall<ValueId> bound = bind_call(call, outside_table, evaluate_items(call));
  if (bound.call.op == &leaf_operator() && forward_ == nullptr) {
    source_.fail(
        call.offset,
        "only `main(forward)` may make a tensor with `requires_grad=True`, and this is `{}`",
        function_.name);
  }
  const bool gives_results = bound.call.op == &forward_operator();
  Value result = emit_call(std::move(bound));
  if (gives_results) {
    forward_results_.insert(result.as<ResultList>()->id);
  }
  return result;
}

BoundCall<ValueId> FunctionBuilder::bind_call(const Expression& call, const Operator* outside_table,
                                              std::span<const Value> arguments) const {
  if (is_forward(call.text)) {
    return bind_forward(source_, call.offset, *forward_, arguments);
  }
  if (outside_table != nullptr) {
    return definitions_.bind(source_, call.offset, call.text, arguments);
  }
  if (const std::optional<std::string_view> name = aten_name(call.text)) {
    return resolve_call(source_, call.offset, *name, arguments);
  }
  return call.text == kGradSpelling ? bind_grad(source_, call.offset, arguments)
                                    : bind_literal(source_, call.offset, arguments);
}

void FunctionBuilder::fail_unknown_function(const Expression& call) const {
  const std::string_view last = std::string_view(call.text).substr(call.text.rfind('.') + 1);
  std::string advice =
      "a program calls only `aten` operators, `torch.tensor`, `torch.cond`, `torch.while_loop`, "
      "and the custom operators and the `apply` of classes defined above";
  if (definitions_.find_branch(call.text)) {
    advice =
        "a function without a decorator can only be a branch of `torch.cond`, or a part of "
        "`torch.while_loop`";
  } else if (last == "backward" || last == "grad") {
    advice = text("gradients come from `{}`, in `main(forward)`", kGradSpelling);
  } else if (last == "device" || last == "tensor") {
    advice = text("did you mean `torch.{}`?", last);
  } else if (!find_overloads(last).empty()) {
    advice += text("; did you mean `aten.{}`?", last);
  } else {
    advice += definitions_.guess(call.text);
  }
  if (call.text.starts_with("torch.ops.") && !call.text.starts_with("torch.ops.higher_order.") &&
      !advice.ends_with('?')) {
    advice += text("; {}", kHowToSupply);
  }
  source_.fail(call.offset, "cannot call {}: {}", quote(call.text), advice);
}

Value FunctionBuilder::evaluate_subscript(const Expression& subscript) {
  const Value list = evaluate(subscript.items.front());
  if (const auto* tuple = list.as<ResultTuple>()) {
    return pick(*tuple, subscript.number.integer(), subscript.offset);
  }
  if (!list.as<ResultList>()) {
    source_.fail(subscript.offset,
                 "a subscript picks from the list that a call gave, but this is {}{}",
                 describe(list), list.as<TensorValue>() ? "; call aten.select instead" : "");
  }
  return emit_item(list.as<ResultList>()->id, {subscript.number.integer()});
}

Value FunctionBuilder::emit_call(BoundCall<ValueId> bound) {
  const Schema& schema = bound.call.op->schema;
  const bool gives_bare_tensor = definitions_.gives_bare_tensor(bound.call);
  Value result;
  if (schema.returns.empty()) {
    function_.add_effect(std::move(bound));
  } else if (bound.call.inner != nullptr) {
    const ValueId id = function_.add_call(std::move(bound));
    result.content = tuple_of(*function_.body.back().call(), id);
  } else if (schema.returns_many()) {
    result.content = ResultList{function_.add_call(std::move(bound))};
  } else {
    result.content = TensorValue{function_.add_call(std::move(bound))};
  }
  function_.body.back().location = location_;
  function_.body.back().mode = mode;
  return gives_bare_tensor ? emit_item(result.as<ResultList>()->id, {0}) : result;
}

Value FunctionBuilder::emit_item(ValueId list, Item item) {
  if (forward_results_.contains(list)) {
    const int64_t count = std::ssize(forward_->returns);
    if (item.unpacked != 0 ? item.unpacked != count : item.index < -count || item.index >= count) {
      source_.fail(source_.offset_of(location_), "`forward` returns {} tensors, but this takes {}",
                   count,
                   item.unpacked != 0 ? text("{}", item.unpacked) : text("item {}", item.index));
    }
  }
  const ValueId result = function_.add_value();
  function_.body.push_back({item, {list}, result, location_, mode});
  return {TensorValue{result}};
}

Value FunctionBuilder::pick(const ResultTuple& tuple, int64_t index, size_t offset) {
  if (index < -tuple.length() || index >= tuple.length()) {
    source_.fail(offset, "index {} is out of range for a tuple of {}", index, tuple.length());
  }
  const int64_t tensor = (index < 0 ? index + tuple.length() : index) - tuple.leading_nones;
  const bool is_none = tensor < 0 || tensor >= tuple.tensors;
  return is_none ? Value() : emit_item(tuple.id, {tensor, 0, tuple.leading_nones});
}

void FunctionBuilder::assign(const Expression& target, const Value& value) {
  if (target.kind == Kind::List && !target.items.empty()) {
    unpack(target, value);
  } else if (target.kind == Kind::Name) {
    bind(target.text, target.offset, value);
  } else {
    source_.fail(target.offset, "only names can be assigned to{}",
                 target.kind == Kind::Subscript
                     ? "; to write part of a tensor, take a view of it and call aten.copy_"
                     : "");
  }
}

void FunctionBuilder::unpack(const Expression& targets, const Value& value) {
  const auto count = std::ssize(targets.items);
  const auto* result = value.as<ResultList>();
  const auto* written = value.as<Value::List>();
  if (const auto* tuple = value.as<ResultTuple>()) {
    if (tuple->length() != count) {
      source_.fail(value.offset, "cannot unpack {} values into {} names", tuple->length(), count);
    }
    for (int64_t i = 0; i < count; ++i) {
      assign(targets.items[i], pick(*tuple, i, value.offset));
    }
    return;
  }
  if (result == nullptr && (written == nullptr || std::ssize(*written) != count)) {
    source_.fail(value.offset, "cannot unpack {} into {} names",
                 written != nullptr ? text("{} values", written->size()) : describe(value), count);
  }
  for (int64_t i = 0; i < count; ++i) {
    Value item = result != nullptr ? emit_item(result->id, {i, count}) : (*written)[i];
    item.offset = value.offset;
    assign(targets.items[i], item);
  }
}

void FunctionBuilder::bind(std::string_view name, size_t offset, const Value& value) {
  if (!is_bindable(name)) {
    source_.fail(offset, "{} cannot name a tensor; choose another name", quote(name));
  }
  if (name == context_name_) {
    source_.fail(offset, "{} is the context; choose another name", quote(name));
  }
  // Python would take the earlier use for this variable too.
  if (functions_used_.contains(std::string(name))) {
    source_.fail(offset, "{} is a function that is used above; choose another name", quote(name));
  }
  const std::optional<ValueId> id = id_of(value);
  if (!id && !value.as<None>()) {
    source_.fail(value.offset,
                 "a name stands for a tensor or a call's result; write {} where it is used",
                 describe(value));
  }
  if (id && function_.value_names[index_of(*id)].empty()) {
    function_.value_names[index_of(*id)] = name;
  }
  scope_.insert_or_assign(std::string(name), value);
}

}  // namespace viewsmith::syntax
