#include "oracle/scope.h"

#include <algorithm>

#include "oracle/traits/traits.h"
#include "reference/reference.h"

namespace viewsmith {
namespace {

std::string call_name(const Operator& op) {
  return op.family == Family::Custom ? "a custom operator" : spelled_name(op);
}

}  // namespace

bool Scope::allows(const Operator& op, DTypeSet taken) const {
  return operators.has(op) && (taken - dtypes).empty() &&
         std::ranges::none_of(
             kDTypes, [&](DType dtype) { return taken.has(dtype) && excluded.has(op, dtype); });
}

std::optional<std::string> Scope::why_outside(const Usage& usage) const {
  if (const OperatorSet others = usage.operators - operators; !others.empty()) {
    return text("calls {}", call_name(*others.members().front()));
  }
  if (const DTypeSet others = usage.dtypes - dtypes; !others.empty()) {
    return text("has a tensor of {}", others.names().front());
  }
  if (const PairSet found = usage.pairs & excluded; !found.empty()) {
    const auto [op, dtype] = found.members().front();
    return text("calls {} on {}", call_name(*op), dtype_name(dtype));
  }
  if (plain_inputs && !usage.plain_inputs) {
    return "has an input that is strided, or is not alone in its storage";
  }
  return std::nullopt;
}

std::optional<std::string> Scope::why_outside(const Program& program,
                                              const Observation& expected) const {
  if (is_everything() || expected.status != Status::Ok) {
    return std::nullopt;
  }
  if (expected.record == nullptr) {
    return why_outside(program, reference::run_recorded(program));
  }
  if (std::optional<std::string> reason = why_outside(usage_of(program, expected))) {
    return reason;
  }
  if (covers_setup && setup_calls_others(program, operators)) {
    return "makes its inputs with an operator that is left out";
  }
  const TraitSet found = find_traits(program, expected, barred).traits & barred;
  if (!found.empty()) {
    return text("has the trait `{}`", found.names().front());
  }
  return std::nullopt;
}

Scope Scope::operator&(const Scope& other) const {
  return {.operators = operators & other.operators,
          .dtypes = dtypes & other.dtypes,
          .excluded = excluded | other.excluded,
          .plain_inputs = plain_inputs || other.plain_inputs,
          .barred = barred | other.barred,
          .covers_setup = covers_setup || other.covers_setup};
}

bool setup_calls_others(const Program& program, const OperatorSet& operators) {
  return std::ranges::any_of(program.inputs().body, [&](const Statement& statement) {
    const Call* call = statement.call();
    return call != nullptr && call->op != &literal_operator() &&
           call->op->family != Family::Caller && !operators.has(*call->op);
  });
}

OperatorSet only_operators(const std::vector<std::string>& names) {
  return OperatorSet::named(names) | OperatorSet{&literal_operator()};
}

}  // namespace viewsmith
