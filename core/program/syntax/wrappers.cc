#include "core/program/syntax/wrappers.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>

#include "core/ops/higher_order.h"
#include "core/program/syntax/binding.h"
#include "core/spelling.h"

namespace viewsmith::syntax {
namespace {

const Operator& inner_operator(const Source& source, size_t offset,
                               std::span<const Value> arguments, size_t position) {
  const bool given = position < arguments.size() && arguments[position].keyword.empty();
  const auto* named = given ? arguments[position].as<OperatorValue>() : nullptr;
  if (named == nullptr) {
    source.fail(given ? arguments[position].offset : offset,
                "the {} argument must be an operator with its overload, such as {}",
                position == 0 ? "first" : "second",
                position == 0 ? "torch.ops.mylib.name.default" : "aten._print.default");
  }
  return *named->op;
}

// Takes from the keyword arguments those that describe bases and views.
class RecipeReader {
 public:
  RecipeReader(const Source& source, size_t offset, std::span<const Value> arguments)
      : source_(source), offset_(offset), arguments_(arguments) {
    for (const Value& value : arguments) {
      if (value.keyword.empty() || !left_.emplace(value.keyword, &value).second) {
        source.fail(value.offset, "after the operator, each argument is given once, by keyword");
      }
    }
    const Value& bases = take("_all_bases");
    for (const Value& base : items_of(bases)) {
      if (!base.as<TensorValue>()) {
        source.fail(base.offset, "a base must be a tensor, but this is {}", describe(base));
      }
      bases_.push_back(base.as<TensorValue>()->id);
    }
  }

  const Handles<ValueId>& bases() const { return bases_; }

  Argument recipes_for(const Parameter& parameter) {
    const std::string prefix = "_" + parameter.name;
    const bool is_list = parameter.type != ParameterType::Tensor;
    const auto first = left_.find(prefix + "_base_index");
    if (parameter.optional && first != left_.end() && first->second->as<None>()) {
      left_.erase(first);
      return None{};
    }
    if (!is_list) {
      return ViewRecipes{recipe(prefix)};
    }
    ViewRecipes recipes;
    for (int64_t i = 0, length = integer(take(prefix + "_length")); i < length; ++i) {
      recipes.push_back(recipe(text("{}_{}", prefix, i)));
    }
    return recipes;
  }

  // In the order written.
  Value::List others() const {
    Value::List values;
    std::ranges::copy_if(arguments_, std::back_inserter(values), [&](const Value& each) {
      return left_.contains(std::string(each.keyword));
    });
    return values;
  }

 private:
  ViewRecipe recipe(const std::string& prefix) {
    const Value& index = take(prefix + "_base_index");
    ViewRecipe made{.base = integer(index)};
    if (made.base < 0 || made.base >= std::ssize(bases_)) {
      source_.fail(index.offset, "there is no base {}: `_all_bases` holds {}", made.base,
                   bases_.size());
    }
    if (left_.erase(prefix + "_alias") != 0) {
      made.kind = ViewRecipe::Kind::Alias;
    } else if (left_.contains(prefix + "_storage_offset") || left_.contains(prefix + "_size")) {
      made.kind = ViewRecipe::Kind::Strided;
      made.size = integers(take(prefix + "_size"));
      made.stride = integers(take(prefix + "_stride"));
      made.offset = integer(take(prefix + "_storage_offset"));
    } else if (left_.contains(prefix + "_slice_dim")) {
      made.kind = ViewRecipe::Kind::Slice;
      made.dim = integer(take(prefix + "_slice_dim"));
      made.start = integer(take(prefix + "_slice_start"));
      made.end = integer(take(prefix + "_slice_end"));
    }
    return made;
  }

  const Value& take(const std::string& keyword) {
    const auto node = left_.extract(keyword);
    if (node.empty()) {
      source_.fail(offset_, "auto_functionalized_v2 lacks the argument {}", quote(keyword));
    }
    return *node.mapped();
  }

  const Value::List& items_of(const Value& value) const {
    if (!value.as<Value::List>()) {
      source_.fail(value.offset, "expected a list in brackets, but this is {}", describe(value));
    }
    return *value.as<Value::List>();
  }

  int64_t integer(const Value& value) const {
    const auto* number = value.as<Scalar>();
    if (number == nullptr || number->is_float()) {
      source_.fail(value.offset, "expected an integer, but this is {}", describe(value));
    }
    return number->integer();
  }

  Dims integers(const Value& value) const {
    Dims dims;
    for (const Value& item : items_of(value)) {
      dims.push_back(integer(item));
    }
    return dims;
  }

  const Source& source_;
  size_t offset_;
  std::span<const Value> arguments_;
  std::unordered_map<std::string, const Value*> left_;
  Handles<ValueId> bases_;
};

}  // namespace

BoundCall<ValueId> bind_with_effects(const Source& source, size_t offset,
                                     std::span<const Value> arguments) {
  const Operator& op = inner_operator(source, offset, arguments, 1);
  if (!can_take_token(op)) {
    source.fail(arguments[1].offset,
                "with_effects takes no operator that writes or returns a list");
  }
  const ValueId token =
      bind_or_fail(source, offset, with_effects_operator(), arguments.first(1)).tensors.front();
  const BoundCall<ValueId> inner = bind_or_fail(source, offset, op, arguments.subspan(2));
  return with_effects_call(token, inner.call, span_of(inner.tensors));
}

BoundCall<ValueId> bind_auto_functionalized(const Source& source, size_t offset,
                                            std::span<const Value> arguments) {
  const Operator& op = inner_operator(source, offset, arguments, 0);
  if (!can_auto_functionalize(op)) {
    source.fail(arguments[0].offset,
                "auto_functionalized_v2 takes a custom operator that writes, and returns no list");
  }
  RecipeReader reader(source, offset, arguments.subspan(1));
  // The other arguments bind as in a plain call, with the recipes as defaults.
  Operator with_recipes = op;
  for (Parameter& parameter : with_recipes.schema.parameters) {
    if (parameter.alias.written) {
      parameter.default_value = reader.recipes_for(parameter);
    }
  }
  const Value::List others = reader.others();
  for (const Value& other : others) {
    const std::optional<size_t> position = op.schema.find(other.keyword);
    if (position && op.schema.parameters[*position].alias.written) {
      source.fail(other.offset, "`{}` is written, so it is made from a base, and is not passed",
                  other.keyword);
    }
  }
  BoundCall<ValueId> inner = bind_or_fail(source, offset, with_recipes, others);
  inner.call.op = &op;
  return auto_functionalized_call(reader.bases(), inner.call, span_of(inner.tensors));
}

ResultTuple tuple_of(const Call& call, ValueId id) {
  const auto results = std::ssize(call.inner->schema.returns);
  if (call.op == &with_effects_operator()) {
    return {id, 0, 1 + results, results == 0 ? 1 : 0};
  }
  return {id, leading_nones(call), results + std::ssize(call.get<TensorSlots>("_all_bases").slots),
          0};
}

}  // namespace viewsmith::syntax
