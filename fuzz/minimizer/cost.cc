#include "fuzz/minimizer/cost.h"

#include <algorithm>
#include <cmath>

#include "core/ops/caller.h"
#include "core/program/callers.h"
#include "fuzz/minimizer/callees.h"
#include "fuzz/minimizer/caller_surgery.h"
#include "fuzz/minimizer/input_plan.h"

namespace viewsmith::minimizer {
namespace {

int64_t magnitude(const Scalar& number) {
  constexpr double kLarge = 1e6;
  const double real = number.real();
  if (!std::isfinite(real)) {
    return static_cast<int64_t>(4 * kLarge);
  }
  return static_cast<int64_t>(2 * std::min(std::abs(real), kLarge)) + (real < 0 ? 5 : 0) +
         (real != std::floor(real) ? 8 : 0) + (number.category() != Category::Integer ? 1 : 0);
}

// Two elements are plainer than one, and one dimension plainer than none: the degenerate cases
// have bugs of their own.
int64_t shape_cost(const Layout& layout) {
  int64_t cost = layout.rank() == 0 ? 9 : layout.offset;
  for (size_t dim = 0; dim < layout.size.size(); ++dim) {
    const int64_t size = layout.size[dim];
    cost += 4 + (size < 2 ? 7 - 2 * size : 2 * size) + layout.stride[dim];
  }
  return cost;
}

int64_t argument_cost(const Argument& argument) {
  if (const auto* number = std::get_if<Scalar>(&argument)) {
    return magnitude(*number);
  }
  int64_t cost = 0;
  if (const auto* dims = std::get_if<Dims>(&argument)) {
    for (const int64_t entry : *dims) {
      cost += 1 + (entry < 0 ? 100 : 0) + magnitude(entry);
    }
  } else if (const auto* dtype = std::get_if<DType>(&argument)) {
    const std::span<const DType> order = dtypes_by_plainness();
    cost = std::ranges::find(order, *dtype) - order.begin();
  }
  return cost;
}

int64_t arguments_cost(const Call& call) {
  int64_t cost = 0;
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    if (call.arguments[i] != call.parameter(i).default_value) {
      cost += 1 + argument_cost(call.arguments[i]);
    }
    if (const auto* line = std::get_if<std::string>(&call.arguments[i])) {
      cost += call.op->in_table() ? 0 : std::ssize(*line);
    }
    cost += call.op->family == Family::Custom && call.parameter(i).alias.written ? 1 : 0;
  }
  return cost;
}

// Counting up costs nothing: distinct values show best where each element went.
int64_t values_cost(const Call& literal) {
  const auto& values = literal.get<std::vector<Scalar>>("values");
  const DType dtype = literal.get<DType>("dtype");
  int64_t cost = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i].real() != counting_value(dtype, static_cast<int64_t>(i)).real()) {
      cost += 1 + magnitude(values[i]);
    }
  }
  return cost;
}

bool spells_floats_as_integers(const Call& literal) {
  return is_float(literal.get<DType>("dtype")) &&
         !std::ranges::all_of(literal.get<std::vector<Scalar>>("values"), &Scalar::is_float);
}

// A call costs more than its callee's statements would in its place, and so does a foreach.
void add_function(Cost& cost, const Program& program, const Function& function) {
  cost.statements += std::ssize(function.body);
  cost.names += 2 * std::ssize(function.parameters) + 2 * std::ssize(function.returns);
  for (const Statement& statement : function.body) {
    cost.names += std::ssize(statement.operands) + (statement.result ? 1 : 0);
    const Call* call = statement.call();
    if (call == nullptr) {
      cost.arguments += magnitude(std::get<Item>(statement.action).index);
      continue;
    }
    cost.arguments += arguments_cost(*call);
    if (call->op->family == Family::Foreach) {
      cost.statements += std::ssize(slots_of(call->arguments[0]));
    }
    if (&function != &program.forward() && call->op->in_table()) {
      cost.traits += row_of(trait_of(*call->op)).weight;
    }
    for (const Function* callee : callees_of(program, *call)) {
      add_function(cost, program, *callee);
    }
  }
}

// How the arguments are made is left to `set_up`, so that their layouts count first.
void add_main(Cost& cost, const Function& main) {
  std::vector<ValueId> arguments;
  for (const Statement& statement : main.body) {
    if (calls_forward(statement)) {
      arguments.insert(arguments.end(), statement.operands.begin(), statement.operands.end());
    }
  }
  const std::set<ValueId> set_up = ancestors_of(main, arguments);
  ++cost.traits;
  cost.caller += 2 * std::ssize(main.returns);
  for (const Statement& statement : main.body) {
    const Call* call = statement.call();
    if (call != nullptr && spells_values(*call->op)) {
      cost.caller += is_leaf(statement) ? 1 : 0;
      cost.set_up += call->get<DType>("dtype") == DType::Float32 ? 0 : 1;
    } else if (!statement.result || !set_up.contains(*statement.result)) {
      cost.caller += 2 + std::ssize(statement.operands) + static_cast<int64_t>(statement.mode);
      cost.arguments += call != nullptr ? arguments_cost(*call) : 0;
    }
  }
}

}  // namespace

Cost cost_of(const Program& program, const Observation& expected,
             const std::vector<TraitSite>& sites) {
  Cost cost;
  for (const TraitSite& site : sites) {
    cost.traits += row_of(site.trait).weight;
  }
  for (const TensorState& input : expected.record->inputs) {
    cost.shapes += shape_cost(input.layout);
  }
  // For each call anew, since an edit of the inputs gives each call storages of its own.
  const std::vector<CallRecord>& calls = expected.record->calls;
  for (size_t i = 0; i < expected.storages.size(); ++i) {
    const auto gets_it = [&](const CallRecord& call) {
      return std::ranges::count(call.arguments, expected.record->observed_storages[i],
                                &TensorState::storage) > 0;
    };
    cost.shapes += std::ssize(expected.storages[i]) *
                   std::max<int64_t>(std::ranges::count_if(calls, gets_it), 1);
  }
  add_function(cost, program, program.forward());
  if (program.has_main()) {
    add_main(cost, program.inputs());
  }
  for (const Statement& statement : program.inputs().body) {
    const Call* call = statement.call();
    const bool is_literal = call != nullptr && spells_values(*call->op);
    cost.values += is_literal ? values_cost(*call) : 0;
    cost.set_up += is_literal && !spells_floats_as_integers(*call) ? 1 : 2;
  }
  return cost;
}

}  // namespace viewsmith::minimizer
