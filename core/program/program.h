#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/errors.h"
#include "core/ops/call.h"

namespace viewsmith {

// A name in one function, bound once: to a tensor object, or to a list of them. In-place calls and
// composites with nothing to do bind a second name to the same object.
enum class ValueId : int32_t {};

constexpr size_t index_of(ValueId value) { return static_cast<size_t>(value); }

// `list[index]`, with the list as the only operand. A negative index counts from the end.
struct Item {
  int64_t index = 0;
  int64_t unpacked = 0;  // if it comes from `a, b = list`: the length that the list must have
  bool operator==(const Item&) const = default;
};

struct Statement {
  std::variant<Call, Item> action;
  Handles<ValueId> operands;  // by slot
  std::optional<ValueId> result;
  Location location;

  const Call* call() const { return std::get_if<Call>(&action); }
};

struct Function {
  std::string name;
  std::vector<ValueId> parameters;
  std::vector<Statement> body;
  std::vector<ValueId> returns;  // a list among them stands for its items

  // By ValueId. The printer makes a name up for an empty one, and tells equal ones apart.
  std::vector<std::string> value_names;

  ValueId add_value(std::string value_name = {});

  // These append a statement and bind its result to a new value.
  ValueId add_call(BoundCall<ValueId> bound, std::string value_name = {});
  ValueId add_item(ValueId list, int64_t index, std::string value_name = {});

  // Appends a call for its effect alone.
  void add_effect(BoundCall<ValueId> bound);
};

// Means `forward(*inputs())`.
struct Program {
  // `inputs` and `forward` come last, in that order.
  std::vector<Function> functions = std::vector<Function>(2);

  Program();
  Function& inputs() { return functions[functions.size() - 2]; }
  Function& forward() { return functions.back(); }
  const Function& inputs() const { return functions[functions.size() - 2]; }
  const Function& forward() const { return functions.back(); }
};

// A statement of a program, by position.
struct StatementRef {
  int32_t function = 0;
  int32_t statement = 0;
  bool operator==(const StatementRef&) const = default;
};

// Drops the statements that write no argument and whose results nothing uses.
void drop_dead_statements(Function& function);

}  // namespace viewsmith
