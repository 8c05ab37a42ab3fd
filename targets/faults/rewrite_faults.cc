// Faults that optimize the functionalized graph wrongly, as a compiler's later passes might.

#include <algorithm>
#include <numeric>

#include "reference/reference.h"
#include "targets/faults/fault.h"

namespace viewsmith::faults {
namespace {

// Has each use of a redundant call take the call's first operand instead.
template <bool (*kIsRedundant)(const Call&)>
void bypass_calls(Program& program) {
  Function& forward = program.forward();
  std::vector<int32_t> replacement(forward.value_names.size());
  std::iota(replacement.begin(), replacement.end(), 0);
  const auto replace = [&](ValueId& value) { value = ValueId{replacement[index_of(value)]}; };
  for (Statement& statement : forward.body) {
    std::for_each(statement.operands.begin(), statement.operands.end(), replace);
    if (statement.result && statement.call() != nullptr && kIsRedundant(*statement.call())) {
      replacement[index_of(*statement.result)] = static_cast<int32_t>(statement.operands[0]);
    }
  }
  std::for_each(forward.returns.begin(), forward.returns.end(), replace);
  drop_dead_statements(forward);
}

bool multiplies_by_one(const Call& call) {
  return call.op->stem == "mul" && call.at("other") == Argument(Scalar(1));
}

bool is_plain_clone(const Call& call) {
  return call.op == &aten<"clone.default">() &&
         std::holds_alternative<None>(call.at("memory_format"));
}

void keep_first_write_back(Program& program) {
  bool seen = false;
  std::erase_if(program.forward().body, [&](const Statement& statement) {
    return statement.call() != nullptr && statement.call()->op == &aten<"copy_.default">() &&
           std::exchange(seen, true);
  });
}

bool writes_gapped_input(const Call& call, const Observation& arguments) {
  return call.op == &aten<"as_strided_scatter.default">() &&
         std::ranges::any_of(arguments.inputs, [&](const ObservedTensor& input) {
           const Layout& layout = input.layout;
           return !is_dense(layout) && !has_broadcast_dim(layout) &&
                  call.get<Dims>("size") == layout.size &&
                  call.get<Dims>("stride") == layout.stride;
         });
}

// Scatters a gapped input's last value into zeros, and not into its storage.
void clear_gaps_on_write_back(Program& program) {
  Program set_up = program;
  set_up.forward().body.clear();
  set_up.forward().returns.clear();
  const Observation arguments = reference::run(set_up);

  Function& forward = program.forward();
  const std::vector<Statement> body = std::exchange(forward.body, {});
  for (Statement statement : body) {
    const auto writes_it_back = [&](const Statement& later) {
      return later.call() != nullptr && later.call()->op == &aten<"copy_.default">() &&
             later.operands.back() == statement.result;
    };
    if (statement.call() != nullptr && writes_gapped_input(*statement.call(), arguments) &&
        std::ranges::any_of(body, writes_it_back)) {
      statement.operands[0] =
          forward.add_call(BoundCall<ValueId>(aten<"zero.default">(), statement.operands[0]));
    }
    forward.body.push_back(std::move(statement));
  }
}

// Negates a temporary in its own memory: right in value, but the graph is no longer pure.
void negate_in_place(Program& program) {
  Function& forward = program.forward();
  std::vector<int> uses(forward.value_names.size());
  std::vector<bool> computed(forward.value_names.size());
  for (const ValueId value : forward.returns) {
    ++uses[index_of(value)];
  }
  for (const Statement& statement : forward.body) {
    for (const ValueId operand : statement.operands) {
      ++uses[index_of(operand)];
    }
    if (statement.result && statement.call() != nullptr) {
      computed[index_of(*statement.result)] = statement.call()->op->element.has_value();
    }
  }
  for (Statement& statement : forward.body) {
    auto* call = std::get_if<Call>(&statement.action);
    if (call != nullptr && call->op == &aten<"neg.default">()) {
      const size_t operand = index_of(statement.operands[0]);
      if (computed[operand] && uses[operand] == 1) {
        call->op = &aten<"neg_.default">();
      }
    }
  }
}

}  // namespace

std::vector<Fault> rewrite_faults() {
  return {
      {.name = "times-one-folded",
       .description = "x * 1 becomes x, so a fresh result can be an input",
       .rewrite = bypass_calls<multiplies_by_one>},
      {.name = "clones-dropped",
       .description = "clones are removed, also those that keep a result apart from an input",
       .rewrite = bypass_calls<is_plain_clone>},
      {.name = "second-write-back-lost",
       .description = "only the first mutated input is written back",
       .rewrite = keep_first_write_back},
      {.name = "gapped-write-clears-gaps",
       .description = "writing a gapped input back zeroes the rest of its storage",
       .rewrite = clear_gaps_on_write_back},
      {.name = "neg-left-in-place",
       .description = "a mutation stays in the body (neg + computed operand + its last use)",
       .rewrite = negate_in_place},
  };
}

}  // namespace viewsmith::faults
