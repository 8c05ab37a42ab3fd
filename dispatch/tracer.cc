#include "dispatch/tracer.h"

#include <algorithm>
#include <utility>

#include "core/ops/higher_order.h"
#include "dispatch/cond.h"
#include "dispatch/context.h"
#include "dispatch/dispatcher.h"
#include "dispatch/meta.h"
#include "dispatch/observe.h"
#include "dispatch/open_function.h"
#include "dispatch/run.h"
#include "dispatch/while_loop.h"

namespace viewsmith::dispatch {
namespace {

constexpr int64_t kMaxFoldedElements = 64;

Call literal_of(const Tensor& tensor) {
  const ObservedTensor observed = observe_tensor(tensor);
  std::vector<Scalar> values(static_cast<size_t>(tensor.layout().numel()));
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = observed.value(static_cast<int64_t>(i));
  }
  return BoundCall<Tensor>(literal_operator(), std::move(values), tensor.size(), tensor.dtype())
      .call;
}

}  // namespace

Tracer::Tracer(Program& program, TracerOptions options)
    : program_(program), options_(std::move(options)) {
  function_.body.reserve(options_.expected_length);
  function_.value_names.reserve(options_.expected_length);
  values_.reserve(options_.expected_length);
}

void Tracer::add_parameter(const Tensor& tensor, std::string name) {
  const ValueId parameter = function_.add_value(std::move(name));
  function_.parameters.push_back(parameter);
  values_.emplace(tensor.impl().serial, parameter);
}

Function Tracer::finish(TensorSpan returned) {
  const Handles<ValueId> values = values_of(returned);
  function_.returns.assign(values.begin(), values.end());
  function_.name = "forward";
  values_.clear();
  return std::exchange(function_, {});
}

std::unordered_map<const Operator*, Tracer::Handler>& Tracer::handlers() {
  static std::unordered_map<const Operator*, Handler> table{
      {&cond_operator(), &Tracer::record_cond}, {&while_operator(), &Tracer::record_loop}};
  return table;
}

Registration Tracer::register_handler(const Operator& op, Handler handler) {
  if (handlers()[&op]) {
    fail<InputError>("the tracer has a handler for {} already", spelled_name(op));
  }
  return {handlers()[&op], std::move(handler)};
}

std::optional<Tensors> Tracer::handle(const Call& call, TensorSpan tensors) {
  const auto found = handlers().find(call.op);
  if (found != handlers().end() && found->second) {
    if (std::optional<Tensors> results = found->second(*this, call, tensors)) {
      return results;
    }
  }
  return record(call, tensors);
}

Tensors Tracer::record(const Call& call, TensorSpan tensors) {
  Handles<ValueId> operands = values_of(tensors);
  Tensors results = dispatch::call(call, tensors);
  if (options_.fold_constants && fold(call, tensors, results)) {
    append(literal_of(results.front()), {}, results);
  } else {
    append(call, std::move(operands), results);
  }
  return results;
}

Tensors Tracer::record_cond(const Call& call, TensorSpan tensors) {
  Handles<ValueId> operands = values_of(tensors);
  const FunctionRef if_true =
      program_.add_function(trace_callee(branch_of(call, true), tensors.subspan(1), "if_true"));
  const FunctionRef if_false =
      program_.add_function(trace_callee(branch_of(call, false), tensors.subspan(1), "if_false"));

  Tensors results = cond(tensors[0], traced(if_true), traced(if_false), tensors.subspan(1));
  constants_.clear();
  append({call.op, {call.arguments[0], if_true, if_false, call.arguments[3]}}, std::move(operands),
         results);
  return results;
}

Tensors Tracer::record_loop(const Call& call, TensorSpan tensors) {
  Handles<ValueId> operands = values_of(tensors);
  // A tensor that is carried twice is two tensors from the second round on.
  std::vector<Tensor> apart;
  for (const Tensor& tensor : tensors) {
    apart.push_back(to_meta({&tensor, 1}).front());
  }
  Function traced_test = trace_callee(function_of(call, "cond_fn"), apart, "loop_cond");
  traced_test.returns_bare = true;
  const FunctionRef test = program_.add_function(std::move(traced_test));
  const FunctionRef body =
      program_.add_function(trace_callee(function_of(call, "body_fn"), apart, "loop_body"));
  Tensors results = while_loop(traced(test), traced(body), tensors);
  append({call.op, {test, body, call.arguments[2]}}, std::move(operands), results);
  return results;
}

// Running what was traced, and not the callee again, keeps the cost of nesting polynomial.
TensorFunction Tracer::traced(FunctionRef function) const {
  return [&program = program_, function](TensorSpan given) {
    return run_function(program, program.at(function), given);
  };
}

void Tracer::define(std::shared_ptr<const Operator> op, const TensorFunction& function,
                    TensorSpan tensors) {
  const DisableModes unseen;
  Function body = trace_callee(function, tensors, std::string(op->stem));
  body.op = std::move(op);
  Function fake = body;
  fake.name += "_fake";
  fake.is_fake = true;
  program_.add_function(std::move(body));
  program_.add_function(std::move(fake));
}

std::string Tracer::unused_operator_name(std::string_view stem) const {
  std::string name(stem);
  const auto has_it = [&](const Function& each) { return each.op && each.op->schema.name == name; };
  for (int64_t count = 1; std::ranges::any_of(program_.functions, has_it); ++count) {
    name = text("{}_{}", stem, count);
  }
  return name;
}

// On Meta, because a branch that is not taken may raise on these values.
Function Tracer::trace_callee(const TensorFunction& callee, TensorSpan arguments,
                              std::string name) {
  const std::vector<Tensor> stand_ins = to_meta(arguments);
  const DryRunScope dry_run;
  Tracer inner(program_);
  for (const Tensor& stand_in : stand_ins) {
    inner.add_parameter(stand_in);
  }
  Function function = inner.finish(callee(stand_ins));
  function.name = std::move(name);
  // A callee starts in the mode of its call, so it needs no block for that.
  for (Statement& statement : function.body) {
    if (statement.mode == call_context().grad_mode) {
      statement.mode = GradMode::Enabled;
    }
  }
  return function;
}

Handles<ValueId> Tracer::values_of(TensorSpan tensors) {
  Handles<ValueId> values;
  for (const Tensor& tensor : tensors) {
    auto found = values_.find(tensor.impl().serial);
    if (found == values_.end()) {
      if (!options_.on_capture) {
        fail<InputError>(
            "a traced call uses a tensor that is neither a parameter nor a result ({})",
            to_string(tensor.layout()));
      }
      options_.on_capture(tensor);
      add_parameter(tensor, "captured");
      found = values_.find(tensor.impl().serial);
    }
    values.push_back(found->second);
  }
  return values;
}

void Tracer::append(const Call& call, Handles<ValueId>&& operands, const Tensors& results) {
  const Operator& op = *call.op;
  const size_t first = function_.body.size();
  function_.body.emplace_back(call, std::move(operands));
  // A call of the table that writes gives back its arguments, which have names already.
  if (!results.empty() && (op.form == Form::Pure || !op.in_table())) {
    const ValueId result = function_.add_value();
    function_.body.back().result = result;
    for (size_t i = 0; i < results.size(); ++i) {
      values_.emplace(
          results[i].impl().serial,
          op.schema.returns_many() ? function_.add_item(result, static_cast<int64_t>(i)) : result);
    }
  }
  for (size_t i = first; i < function_.body.size(); ++i) {
    function_.body[i].location = call_context().source;
    function_.body[i].mode = call_context().grad_mode;
  }
}

// Also keeps track of which storages still hold constants.
bool Tracer::fold(const Call& call, TensorSpan tensors, const Tensors& results) {
  if (call.op->form != Form::Pure || !call.op->in_table()) {
    for (const Tensor& tensor : tensors) {
      constants_.erase(tensor.impl().storage);
    }
    return false;
  }
  const auto is_constant = [&](const Tensor& tensor) {
    return constants_.contains(tensor.impl().storage);
  };
  const bool from_constants =
      call.op == &literal_operator() ||
      (!tensors.empty() && std::all_of(tensors.begin(), tensors.end(), is_constant));
  if (!from_constants || call.op->schema.returns_many() || is_constant(results.front())) {
    return false;
  }
  const Tensor& result = results.front();
  const int64_t count = result.layout().numel();
  if (!result.keys().has(Key::CPU) || count == 0 || count > kMaxFoldedElements ||
      result.layout() != contiguous_layout(result.dtype(), result.size()) ||
      result.storage().bytes() != required_bytes(result.layout())) {
    return false;
  }
  constants_.insert(result.impl().storage);
  return true;
}

}  // namespace viewsmith::dispatch
