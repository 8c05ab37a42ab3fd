#include "targets/torch/fresh_values.h"

#include <algorithm>
#include <utility>

#include "core/ops/caller.h"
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

// Appends the statements of `other`, and gives what it returns.
Handles<ValueId> append_inputs(Function& main, const Function& other) {
  const auto moved = [first = main.value_names.size()](ValueId value) {
    return static_cast<ValueId>(first + index_of(value));
  };
  for (Statement statement : other.body) {
    std::ranges::transform(statement.operands, statement.operands.begin(), moved);
    statement.result = statement.result ? std::optional(moved(*statement.result)) : std::nullopt;
    main.body.push_back(std::move(statement));
  }
  main.value_names.insert(main.value_names.end(), other.value_names.begin(),
                          other.value_names.end());
  Handles<ValueId> returned;
  for (const ValueId value : other.returns) {
    returned.push_back(moved(value));
  }
  return returned;
}

// A `main` passes and takes tensors one by one.
void return_items_of_lists(Program& program) {
  const Program given = program;
  for (const bool is_forward : {false, true}) {
    Function& function = is_forward ? program.forward() : program.inputs();
    for (const ValueId value : std::exchange(function.returns, {})) {
      const auto maker = std::ranges::find(function.body, value, &Statement::result);
      if (maker == function.body.end() || maker->call() == nullptr ||
          !maker->call()->op->schema.returns_many()) {
        function.returns.push_back(value);
        continue;
      }
      Program probe = given;
      if (!is_forward) {  // `inputs` becomes a `forward` without parameters
        probe.forward() = given.inputs();
        probe.inputs() = Program().inputs();
      }
      probe.forward().returns = {value};
      for (int64_t i = 0, count = std::ssize(reference::run(probe).outputs); i < count; ++i) {
        function.returns.push_back(function.add_item(value, i));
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

Program second_call_in_main(const Program& program) {
  Program twice = program;
  return_items_of_lists(twice);
  Function main{.name = std::string(kMain)};
  const Handles<ValueId> first = append_inputs(main, twice.inputs());
  const Handles<ValueId> second = append_inputs(main, with_fresh_values(twice).program.inputs());
  main.add_effect(BoundCall<ValueId>(forward_operator(), first));
  const ValueId results = main.add_call(BoundCall<ValueId>(forward_operator(), second), "results");
  for (int64_t i = 0; i < std::ssize(twice.forward().returns); ++i) {
    main.returns.push_back(main.add_item(results, i));
  }
  twice.inputs() = std::move(main);
  return twice;
}

std::vector<Program> forms_of_second_call(const Program& program) {
  return {with_fresh_values(program).program, second_call_in_main(program)};
}

}  // namespace viewsmith::pytorch
