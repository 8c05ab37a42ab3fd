// `torch.while_loop`. A counter, carried last, bounds the rounds.

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "core/ops/higher_order.h"
#include "fuzz/generator/constants.h"
#include "fuzz/generator/mechanisms.h"
#include "fuzz/generator/moves.h"
#include "fuzz/generator/operands.h"

namespace viewsmith::generator {
namespace {

bool has_plain_strides(const Variable& tensor) {
  return tensor.layout().stride == contiguous_layout(tensor.dtype(), tensor.size()).stride;
}

// Every round must give the strides of what is carried, so that can have no gaps. PyTorch's tracer
// also loses track of a stride that places no element.
Variable* fit_to_carry(Builder& b, Variable* tensor) {
  if (tensor == nullptr || has_plain_strides(*tensor)) {
    return tensor;
  }
  if (std::ranges::min(tensor->size()) <= 1) {
    return b.call(aten<"clone.default">(), tensor, MemoryFormat::Contiguous);
  }
  return is_dense(tensor->layout()) ? tensor : b.call(aten<"clone.default">(), tensor);
}

std::optional<FunctionRef> build_loop_test(Builder& b, const Variables& carried) {
  Builder test(b, carried, std::vector<bool>(carried.size()));
  const Variables parameters = test.parameters();
  const int64_t rounds = b.dice.pick({2, 1, 2, 3, 0});
  Variable* goes_on = test.call(aten<"lt.Scalar">(), parameters.back(), rounds);
  if (parameters.front()->numel() > 0 && b.dice.chance(20)) {
    Variable* largest = test.call(aten<"amax.default">(), parameters.front());
    Variable* is_small = largest == nullptr
                             ? nullptr
                             : test.call(aten<"le.Scalar">(), largest, threshold(test, *largest));
    // In this form the prover sees that the counter ends the loop.
    Variable* both = test.call(aten<"where.self">(), goes_on, is_small, goes_on);
    goes_on = both != nullptr ? both : goes_on;
  }
  if (goes_on == nullptr) {
    return std::nullopt;
  }
  Function function = test.finish_callee("loop_cond", {goes_on});
  function.returns_bare = true;
  return b.library().add_function(std::move(function));
}

// The next round's value for a parameter: a copy that is then written, or a pure result.
Variable* next_value(Builder& body, Variable* parameter, Variable* origin,
                     const Variables& others) {
  if (has_plain_strides(*parameter) && body.dice.chance(35)) {
    Variable* value =
        operand(body, {.size = parameter->size(), .dtype = parameter->dtype(), .origin = origin});
    if (Variable* fresh = fresh_result(body, value, others)) {
      return fresh;
    }
  }
  Variable* copy = body.call(aten<"clone.default">(), parameter);
  if (body.room() > 0 && !body.dice.chance(15)) {
    write(body, body.dice.chance(50) ? view_of(body, copy) : copy, origin);
  }
  return copy;
}

std::optional<FunctionRef> build_loop_body(Builder& b, const Variables& carried) {
  Builder body(b, carried, std::vector<bool>(carried.size()));
  Variables parameters = body.parameters();
  Variable* count = body.call(aten<"add.Tensor">(), parameters.back(), 1);
  if (count == nullptr) {
    return std::nullopt;
  }
  count->scaffold = parameters.back()->scaffold = true;
  parameters.pop_back();
  write_parameters(body, parameters);
  Variables results;
  for (Variable* parameter : parameters) {
    Variable* origin = body.dice.pick(parameters);
    results.push_back(next_value(body, parameter, origin, results));
    if (results.back() == nullptr) {
      return std::nullopt;
    }
  }
  results.push_back(count);
  return b.library().add_function(body.finish_callee("loop_body", results));
}

}  // namespace

void loop_on(Builder& b, Variable* tensor) {
  Variables carried{fit_to_carry(b, nearby(b, tensor))};
  if (carried.front() == nullptr) {
    return;
  }
  if (b.dice.chance(55)) {
    const bool aliased = b.dice.chance(35);
    if (Variable* next = fit_to_carry(b, further_argument(b, carried, aliased))) {
      carried.push_back(next);
    }
  }
  carried.push_back(as_scaffold(b.call(aten<"zeros.default">(), Dims(), DType::Int64)));
  if (carried.back() == nullptr) {
    return;
  }
  const std::optional<FunctionRef> test = build_loop_test(b, carried);
  const std::optional<FunctionRef> body = build_loop_body(b, carried);
  if (!test || !body) {
    return;
  }
  const Variables results =
      b.emit(BoundCall<Variable*>(while_operator(), *test, *body, carried), std::ssize(carried));
  // A write on either side shows a result that is still the operand.
  if (!results.empty() && b.room() > 0 && b.dice.chance(40)) {
    write(b, b.dice.chance(50) ? results.front() : carried.front());
  }
}

}  // namespace viewsmith::generator
