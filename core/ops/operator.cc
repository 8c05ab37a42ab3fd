#include "core/ops/operator.h"

#include <unordered_map>
#include <vector>

#include "core/errors.h"
#include "core/ops/autograd_function.h"
#include "core/ops/caller.h"
#include "core/ops/higher_order.h"
#include "core/ops/rules/rules.h"
#include "core/ops/table_builder.h"

namespace viewsmith {
namespace {

struct Index {
  std::vector<Operator> all = build_operator_table();
  size_t generated = 0;
  const Operator* literal = nullptr;
  std::unordered_map<std::string_view, const Operator*> by_full_name;
  std::unordered_map<std::string_view, std::vector<const Operator*>> by_name;

  Index() {
    for (const Operator& op : all) {
      generated += op.has(Tag::Generated) ? 1 : 0;
      if (op.rule == rules::literal) {
        literal = &op;  // it is no ATen operator, so no name leads to it
        continue;
      }
      by_full_name.emplace(op.full_name, &op);
      by_name[op.schema.name].push_back(&op);
    }
  }
};

const Index& operator_index() {
  static const Index index;
  return index;
}

}  // namespace

std::string spelled_name(const Operator& op) {
  if (op.family == Family::Custom) {
    return "torch.ops." + op.full_name;
  }
  if (&op == &apply_operator()) {
    return "autograd.Function.apply";
  }
  if (uses_context(op)) {
    return "ctx." + op.full_name;
  }
  if (op.family == Family::HigherOrder) {
    const bool is_public = &op == &cond_operator() || &op == &while_operator();
    return (is_public ? "torch." : "torch.ops.higher_order.") + op.full_name;
  }
  if (spells_values(op)) {
    return "torch.tensor";
  }
  if (op.family == Family::Caller) {
    return calls_forward(op) ? op.full_name : "torch.autograd." + op.full_name;
  }
  return "aten." + op.full_name;
}

std::span<const Operator> operators() { return operator_index().all; }

std::span<const Operator> generated_operators() {
  return operators().first(operator_index().generated);
}

const Operator& literal_operator() { return *operator_index().literal; }

const Operator* find_operator(std::string_view full_name) {
  const auto& known = operator_index().by_full_name;
  const auto found = known.find(full_name);
  return found == known.end() ? nullptr : found->second;
}

std::span<const Operator* const> find_overloads(std::string_view name) {
  const auto& known = operator_index().by_name;
  const auto found = known.find(name);
  return found == known.end() ? std::span<const Operator* const>() : found->second;
}

const Operator& operator_named(std::string_view full_name) {
  const Operator* op = find_operator(full_name);
  if (op == nullptr) {
    fail<InternalError>("the operator table has no `{}`", full_name);
  }
  return *op;
}

}  // namespace viewsmith
