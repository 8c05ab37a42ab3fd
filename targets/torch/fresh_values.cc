#include "targets/torch/fresh_values.h"

#include <algorithm>

#include "reference/reference.h"

namespace viewsmith::pytorch {
namespace {

// From the boldest. Rotating keeps the set of values, and so the range of indices and divisors.
enum class Change : uint8_t { RotateAndShift, Rotate };

Scalar shifted(const Scalar& value, DType dtype) {
  if (dtype == DType::Bool) {
    return !value.truth();
  }
  if (value.is_float()) {
    return value.real() + 1;
  }
  // Within the range of every dtype.
  return value.integer() < INT8_MAX ? value.integer() + 1 : value.integer() - 1;
}

void change_literals(Function& inputs, Change change) {
  for (Statement& statement : inputs.body) {
    Call* call = std::get_if<Call>(&statement.action);
    if (call == nullptr || call->op != &literal_operator()) {
      continue;
    }
    auto& values = std::get<std::vector<Scalar>>(call->arguments.front());
    if (values.size() > 1) {
      std::rotate(values.begin(), values.begin() + 1, values.end());
    }
    if (change == Change::RotateAndShift) {
      for (Scalar& value : values) {
        value = shifted(value, call->get<DType>("dtype"));
      }
    }
  }
}

}  // namespace

FreshValues with_fresh_values(const Program& program) {
  for (const Change change : {Change::RotateAndShift, Change::Rotate}) {
    Program changed = program;
    change_literals(changed.inputs(), change);
    Observation expected = reference::run(changed);
    if (expected.status == Status::Ok && !expected.inexact) {
      return {std::move(changed), std::move(expected)};
    }
  }
  return {program, reference::run(program)};
}

}  // namespace viewsmith::pytorch
