#include "core/program/fx/spellings.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/limits.h"
#include "core/program/fx/annotation.h"

namespace viewsmith::fx {
namespace {

using syntax::Expression;

constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kTwins{{
    {"torch.ops.higher_order.cond", "torch.cond"},
    {"torch.ops.aten._unsafe_index.Tensor", "aten.index.Tensor"},
    {"torch.ops.aten.index.Tensor_hacked_twin", "aten.index.Tensor"},
    {"torch.ops.aten._unsafe_index_put.default", "aten.index_put.default"},
    {"torch.ops.aten.index_put.hacked_twin", "aten.index_put.default"},
    {"torch.ops.prims._unsafe_index_put_.default", "aten.index_put_.default"},
    {"torch.ops.prims.rev.default", "aten.flip.default"},
    {"torch.ops.aten.max.other", "aten.maximum.default"},
    {"torch.ops.aten.min.other", "aten.minimum.default"},
}};

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view each) { return name.starts_with(each); });
}

Expression integer_at(size_t offset, int64_t value) {
  return {.kind = Expression::Kind::Number, .offset = offset, .number = value};
}

bool is_integer(const Expression& expression) {
  return expression.kind == Expression::Kind::Number && !expression.number.is_float();
}

// iota(length, start=, step=, dtype=, device=, requires_grad=)
void respell_iota(const syntax::Source& source, Expression& call) {
  std::vector<Expression>& given = call.items;
  if (given.size() < 4 || given[1].keyword != "start" || given[2].keyword != "step" ||
      !std::all_of(given.begin(), given.begin() + 3, is_integer)) {
    source.fail(call.offset, "`prims.iota` takes three integers and a dtype");
  }
  const int64_t start = given[1].number.integer();
  const int64_t step = given[2].number.integer();
  int64_t end = 0;
  try {
    end = checked_add(start, checked_mul(given[0].number.integer(), step));
  } catch (const EagerError& error) {
    source.fail(call.offset, "{}", error.what());
  }
  call.text = "aten.arange.start_step";
  given = {integer_at(call.offset, start), integer_at(call.offset, end),
           integer_at(call.offset, step), given[3]};
}

void respell_call(const syntax::Source& source, Expression& call) {
  const std::string name = call.text;
  const auto* const twin =
      std::ranges::find_if(kTwins, [&](const auto& each) { return each.first == name; });
  if (twin != kTwins.end()) {
    call.text = twin->second;
  } else if (name == "device" || name == "torch.device") {
    call = {.kind = Expression::Kind::String,
            .offset = call.offset,
            .text = "cpu",
            .keyword = call.keyword};
  } else if ((name == "getitem" || name.ends_with("operator.getitem")) && call.items.size() == 2 &&
             is_integer(call.items[1])) {
    call.kind = Expression::Kind::Subscript;
    call.number = call.items[1].number;
    call.items.pop_back();
  } else if (name == "torch.ops.prims.convert_element_type.default" && call.items.size() == 2) {
    call.text = "aten._to_copy.default";
    call.items[1].keyword = "dtype";
  } else if (name == "torch.ops.prims.iota.default") {
    respell_iota(source, call);
  } else if (name == "torch.ops.prims._make_token.default") {
    call.text = "torch.tensor";
    call.items = {Expression{Expression::Kind::List, call.offset}};
  } else if (name.starts_with("torch.ops.prims._sink_tokens")) {
    call = {Expression::Kind::None, call.offset};
  } else if (starts_with_any(name, {"torch.ops.aten.sym_", "torch.sym_", "torch.ops.aten.item.",
                                    "torch.ops.aten._local_scalar_dense"})) {
    fail_symbolic(source, call.offset, name);
  }
}

void add_returned(Expression& list, Expression item) {
  if (item.kind == Expression::Kind::List) {
    for (Expression& each : item.items) {
      add_returned(list, std::move(each));
    }
  } else {
    list.items.push_back(std::move(item));
  }
}

}  // namespace

void respell(const syntax::Source& source, Expression& expression) {
  for (Expression& item : expression.items) {
    respell(source, item);
  }
  if (expression.kind == Expression::Kind::Call) {
    respell_call(source, expression);
  } else if (expression.kind == Expression::Kind::String && expression.keyword == "device") {
    expression.text = "cpu";
  }
}

bool names_other_device(const Expression& expression) {
  const bool makes_device = expression.kind == Expression::Kind::Call &&
                            (expression.text == "device" || expression.text == "torch.device");
  const Expression& name =
      makes_device && !expression.items.empty() ? expression.items.front() : expression;
  if (makes_device || (name.kind == Expression::Kind::String && name.keyword == "device")) {
    return !name.text.starts_with("cpu");
  }
  return std::ranges::any_of(expression.items, names_other_device);
}

bool is_guard(const Expression& expression) {
  return expression.kind == Expression::Kind::Call && expression.text == "self._guards_fn";
}

bool is_assertion(const Expression& expression) {
  return expression.kind == Expression::Kind::Call &&
         starts_with_any(expression.text, {"torch.ops.aten._assert_tensor_metadata",
                                           "torch.ops.aten._assert_async"});
}

std::string spell_expression(const Expression& expression) {
  std::string items;
  for (const Expression& item : expression.items) {
    items += text("{}{}{}{}", items.empty() ? "" : ", ", item.keyword,
                  item.keyword.empty() ? "" : "=", spell_expression(item));
  }
  switch (expression.kind) {
    case Expression::Kind::None:
      return "None";
    case Expression::Kind::Number:
      return to_string(expression.number);
    case Expression::Kind::String:
      return text("{0}{1}{0}", expression.text.find('"') == std::string::npos ? '"' : '\'',
                  expression.text);
    case Expression::Kind::Name:
      return expression.text;
    case Expression::Kind::List:
      return text("[{}]", items);
    case Expression::Kind::Call:
      return text("{}({})", expression.text, items);
    case Expression::Kind::Subscript:
      return text("{}[{}]", items, expression.number.integer());
    case Expression::Kind::Starred:
      break;
  }
  return "*" + items;
}

Expression returned_tensors(Expression returned) {
  Expression list{Expression::Kind::List, returned.offset};
  const bool is_tree = returned.kind == Expression::Kind::Call &&
                       returned.text == "pytree.tree_unflatten" && !returned.items.empty();
  add_returned(list, std::move(is_tree ? returned.items.front() : returned));
  return list;
}

}  // namespace viewsmith::fx
