#include "oracle/left_out.h"

#include <algorithm>
#include <utility>

#include "core/ops/autograd_function.h"
#include "core/ops/higher_order.h"

namespace viewsmith {

std::vector<LeftOut> difference(const Scope& wide, const Scope& narrow, LeftOut::By by) {
  using enum LeftOut::Kind;
  std::vector<std::string> overloads;
  for (const Operator* op : (wide.operators - narrow.operators).members()) {
    if (op->has(Tag::Generated) || op == &literal_operator() || op->family == Family::Custom ||
        op->family == Family::Effect || op == &cond_operator() || op == &while_operator() ||
        op == &apply_operator()) {
      overloads.push_back(member_name(*op));
    }
  }
  std::vector<LeftOut> all;
  add_left_out(all, {by, Operators, std::move(overloads)});
  add_left_out(all, {by, DTypes, (wide.dtypes - narrow.dtypes).names()});
  if (narrow.plain_inputs && !wide.plain_inputs) {
    all.push_back({by, Inputs});
  }
  return all;
}

void leave_out(Scope& scope, const LeftOut& part) {
  using enum LeftOut::Kind;
  scope.plain_inputs = scope.plain_inputs || part.kind == Inputs;
  scope.covers_setup = scope.covers_setup || part.kind == Setup;
  for (const std::string& name : part.names) {
    const Operator* op = find_operator(name);
    const std::optional<DType> dtype = find_dtype(part.kind == Pairs ? part.dtype : name);
    const std::optional<Trait> trait = find_trait(name);
    if (part.kind == Operators && op != nullptr) {
      scope.operators = scope.operators - OperatorSet{op};
    } else if (part.kind == Pairs && op != nullptr && dtype) {
      scope.excluded.add(*op, {*dtype});
    } else if (part.kind == DTypes && dtype) {
      scope.dtypes = scope.dtypes - DTypeSet{*dtype};
    } else if (part.kind == Traits && trait) {
      scope.barred.add(*trait);
    }
  }
}

void add_left_out(std::vector<LeftOut>& all, LeftOut part) {
  bool is_empty = part.has_names();
  for (const LeftOut& other : all) {
    if (other.kind == part.kind && other.dtype == part.dtype) {
      is_empty = true;
      std::erase_if(part.names, [&](const std::string& name) {
        return std::ranges::count(other.names, name) > 0;
      });
    }
  }
  if (!is_empty || !part.names.empty()) {
    all.push_back(std::move(part));
  }
}

int64_t count_overloads(const Scope& scope) {
  return std::ranges::count_if(generated_operators(),
                               [&](const Operator& op) { return scope.operators.has(op); });
}

}  // namespace viewsmith
