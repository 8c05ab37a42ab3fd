#include "fuzz/campaign/learning/probes.h"

#include <algorithm>
#include <map>
#include <utility>

#include "fuzz/generator/calls.h"
#include "fuzz/generator/catalog.h"
#include "fuzz/generator/constants.h"
#include "fuzz/minimizer/essentials.h"
#include "fuzz/minimizer/input_plan.h"
#include "fuzz/minimizer/surgery.h"

namespace viewsmith::campaign {
namespace {

// For an operator that is seldom exact: the generator tries much longer.
std::optional<Program> generate_call(const Operator& op, DType dtype, uint64_t number) {
  const Scope scope{.operators = {&op, &literal_operator()}, .dtypes = {dtype}};
  try {
    return generate(op.id, number, {.ops = 1, .mechanisms = 0, .scope = scope}).program;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

// The call, after those that make its operands.
std::optional<Program> draw_call(const Operator& op, DType dtype, uint64_t number) {
  // Few policies allow the operators that are exotic.
  constexpr uint64_t kPolicies = 128;
  int draws_left = 6;
  for (uint64_t attempt = 0; attempt < kPolicies && draws_left > 0; ++attempt) {
    SeededChoices choices(op.id, number * kPolicies + attempt);
    generator::Builder b(choices, 8, false, kUsualMaxElements, false);
    if (!b.allows(generator::recipe_of(op).needs)) {
      continue;
    }
    b.begin_forward({generator::distinct_values(b, b.policy.size, dtype)});
    generator::Variable* result = generator::apply(b, &op, {.subject = b.parameters().front()});
    if (std::optional<Generated> made = result == nullptr ? std::nullopt : b.finish({result})) {
      return std::move(made->program);
    }
    --draws_left;
  }
  return is_float(dtype) && op.family == Family::Foreach ? generate_call(op, dtype, number)
                                                         : std::nullopt;
}

// With an input for each operand.
std::optional<Program> alone(Program program, size_t position) {
  Function& forward = program.forward();
  const auto old_inputs = std::ssize(forward.parameters);
  Statement statement = forward.body[position];
  std::map<ValueId, ValueId> copies;
  for (ValueId& operand : statement.operands) {
    if (!copies.contains(operand)) {
      const std::optional<ValueId> copy =
          minimizer::copy_to_input(program, operand, position, false);
      if (!copy) {
        return std::nullopt;
      }
      copies[operand] = *copy;
    }
    operand = copies[operand];
  }
  if (!copies.empty()) {
    for (std::vector<ValueId>* list : {&forward.parameters, &program.inputs().returns}) {
      list->erase(list->begin(), list->begin() + old_inputs);
    }
  }
  drop_dead_statements(program.inputs());
  const Operator& op = *statement.call()->op;
  const bool gives_result = op.form == viewsmith::Form::Pure && !op.has(Tag::Asserts);
  forward.returns = gives_result ? std::vector{minimizer::id_of(statement)} : forward.parameters;
  const bool fills = op.family == Family::Factory || op.has(Tag::Resizes);
  const ValueId result = minimizer::id_of(statement);
  forward.body = {std::move(statement)};
  if (fills && reference::run(program).status != Status::Ok) {
    forward.add_effect(BoundCall<ValueId>(aten<"fill_.Scalar">(), result, 1));
  }
  return minimizer::tidy(program);
}

}  // namespace

std::optional<Program> make_call(const Operator& op, DType dtype, uint64_t number) {
  std::optional<Program> drawn = draw_call(op, dtype, number);
  if (!drawn) {
    return std::nullopt;
  }
  const std::vector<Statement>& body = drawn->forward().body;
  const auto found = std::ranges::find_if(body, [&](const Statement& statement) {
    return statement.call() != nullptr && statement.call()->op == &op;
  });
  std::optional<Program> lone =
      found == body.end() ? std::nullopt
                          : alone(minimizer::with_all_results(*drawn), found - body.begin());
  return lone && reference::run(*lone).status == Status::Ok ? lone : drawn;
}

Program away_from_boundary(Program program) {
  for (const Trait trait : {Trait::WriteToInput, Trait::ReturnsInput, Trait::ReturnsView}) {
    program = minimizer::take_away(program, trait, false).value_or(program);
  }
  return program;
}

std::optional<Program> without(const Program& program, const Part& part) {
  if (part.kind == Part::Kind::Traits) {
    return minimizer::take_away(program, part.trait(), true);
  }
  Program changed = program.has_main() ? minimizer::with_all_results(program) : program;
  const bool is_done = minimizer::replan_inputs(changed, [](minimizer::InputPlan& plan) {
    for (minimizer::PlannedInput& input : plan.inputs) {
      plan.relocate(input, contiguous_layout(input.layout.dtype, input.layout.size),
                    plan.values(input));
    }
    return true;
  });
  if (!is_done) {
    return std::nullopt;
  }
  return changed.has_main() ? minimizer::tidy(changed) : changed;
}

}  // namespace viewsmith::campaign
