#include "core/program/syntax/literal.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/limits.h"
#include "core/ops/caller.h"
#include "core/program/syntax/binding.h"
#include "core/spelling.h"

namespace viewsmith::syntax {
namespace {

// The size comes from the first item at each depth.
Dims size_of(const Source& source, const Value& data) {
  Dims size;
  const Value* first = &data;
  while (const auto* list = first->as<Value::List>()) {
    if (size.size() == kMaxRank) {
      source.fail(first->offset, "a tensor has at most {} dimensions", kMaxRank);
    }
    size.push_back(static_cast<int64_t>(list->size()));
    if (list->empty()) {
      break;
    }
    first = &list->front();
  }
  return size;
}

void flatten(const Source& source, const Value& data, std::span<const int64_t> size,
             std::vector<Scalar>& values) {
  if (size.empty()) {
    if (!data.as<Scalar>()) {
      source.fail(data.offset, "torch.tensor needs a number here, but got {}", describe(data));
    }
    values.push_back(*data.as<Scalar>());
    return;
  }
  const auto* list = data.as<Value::List>();
  if (list == nullptr || std::ssize(*list) != size.front()) {
    source.fail(data.offset, "the rows of torch.tensor differ: this must be a list of length {}",
                size.front());
  }
  for (const Value& item : *list) {
    flatten(source, item, size.subspan(1), values);
  }
}

DType inferred_dtype(const std::vector<Scalar>& values) {
  Category widest = values.empty() ? Category::Float : Category::Bool;
  for (const Scalar& value : values) {
    widest = std::max(widest, value.category());
  }
  if (widest == Category::Float) {
    return DType::Float32;
  }
  return widest == Category::Integer ? DType::Int64 : DType::Bool;
}

void check_option(const Source& source, const Value& option) {
  const auto require = [&](bool fits, std::string_view wanted) {
    if (!fits) {
      source.fail(option.offset, "`{}` of torch.tensor must be {}, but is {}", option.keyword,
                  wanted, describe(option));
    }
  };
  if (option.keyword == "dtype") {
    require(option.as<DType>() || option.as<None>(), "a dtype such as torch.float32");
  } else if (option.keyword == "device") {
    require(is_cpu_device(option) || option.as<None>(), R"("cpu" (--device moves a whole run))");
  } else if (option.keyword == "requires_grad") {
    require(option.as<Scalar>() && option.as<Scalar>()->category() == Category::Bool,
            "True or False");
  } else if (option.keyword == "pin_memory") {
    require(option.as<Scalar>() && *option.as<Scalar>() == Scalar(false), "False");
  } else {
    source.fail(option.offset, "torch.tensor has no parameter {}{}", quote(option.keyword),
                did_you_mean(option.keyword, {"data", "dtype", "device", "requires_grad"}));
  }
}

}  // namespace

BoundCall<ValueId> bind_literal(const Source& source, size_t offset,
                                std::span<const Value> arguments) {
  const Value* data = nullptr;
  const DType* dtype = nullptr;
  const Value* needs_grad = nullptr;
  std::vector<std::string_view> seen;
  for (const Value& argument : arguments) {
    if (argument.keyword.empty() && data != nullptr) {
      source.fail(argument.offset, "torch.tensor takes one positional argument; write `dtype=`");
    }
    const std::string_view name = argument.keyword.empty() ? "data" : argument.keyword;
    if (std::ranges::find(seen, name) != seen.end()) {
      source.fail(argument.offset, "`{}` is given twice", name);
    }
    seen.push_back(name);
    if (name == "data") {
      data = &argument;
    } else {
      check_option(source, argument);
      dtype = name == "dtype" ? argument.as<DType>() : dtype;
      needs_grad =
          name == "requires_grad" && argument.as<Scalar>()->truth() ? &argument : needs_grad;
    }
  }
  if (data == nullptr) {
    source.fail(offset, "torch.tensor needs its values: a number or a list");
  }
  Dims size = size_of(source, *data);
  std::vector<Scalar> values;
  flatten(source, *data, span_of(size), values);
  const DType chosen = dtype != nullptr ? *dtype : inferred_dtype(values);
  if (needs_grad != nullptr && !is_float(chosen)) {
    source.fail(needs_grad->offset, "only a float tensor can require grad, but this one is {}",
                dtype_name(chosen));
  }
  return BoundCall<ValueId>(needs_grad != nullptr ? leaf_operator() : literal_operator(),
                            std::move(values), std::move(size), chosen);
}

}  // namespace viewsmith::syntax
