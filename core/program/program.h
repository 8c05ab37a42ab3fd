#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/errors.h"
#include "core/ops/call.h"
#include "core/ops/grad_mode.h"
#include "core/program/reading.h"

namespace viewsmith {

// A name in one function, bound once: to a tensor object, or to a list of them. In-place calls and
// composites with nothing to do bind a second name to the same object. A custom operator's
// parameter may also be bound to a number, or to None.
enum class ValueId : int32_t {};

constexpr size_t index_of(ValueId value) { return static_cast<size_t>(value); }

// `list[index]`, with the list as the only operand. A negative index counts from the end.
struct Item {
  int64_t index = 0;
  int64_t unpacked = 0;  // if it comes from `a, b = list`: the length that the list must have

  // `index` counts tensors. Python's tuple has this many Nones before them; add_item() sets it.
  int64_t leading_nones = 0;

  bool operator==(const Item&) const = default;
};

struct Statement {
  std::variant<Call, Item> action;
  Handles<ValueId> operands;  // by slot
  std::optional<ValueId> result;
  Location location;

  // The `with` block around it. It runs in the stricter of this mode and its caller's.
  GradMode mode = GradMode::Enabled;

  const Call* call() const { return std::get_if<Call>(&action); }
};

inline constexpr std::string_view kMain = "main";

// A `forward` has the name of its class, and stands just before its `backward`. Neither has `ctx`
// among its parameters.
enum class Method : uint8_t { None, Forward, Backward };

// `inputs` or `main`, `forward`, a function for `cond` or `while_loop`, the body or the fake of a
// custom operator, or a method of an `autograd.Function`.
struct Function {
  std::string name;
  std::vector<ValueId> parameters;
  std::vector<Statement> body;
  std::vector<ValueId> returns;  // a list among them stands for its items

  // By ValueId. The printer makes a name up for an empty one, and tells equal ones apart.
  std::vector<std::string> value_names;

  // For a body or a fake: the operator, which this keeps alive for the calls that point to it. The
  // function then has one parameter for each of the schema's, numbers included.
  std::shared_ptr<const Operator> op;
  bool is_fake = false;  // it gives tensors with the layouts of the body's results

  // For the `forward` of a `main`, and a `cond_fn`: it returns its one tensor, and no tuple of it.
  bool returns_bare = false;

  Method method = Method::None;
  Dims nones;  // of a `backward`: where its tuple has None, in rising order

  ValueId add_value(std::string value_name = {});

  // These append a statement and bind its result to a new value.
  ValueId add_call(BoundCall<ValueId> bound, std::string value_name = {});
  ValueId add_item(ValueId list, int64_t index, std::string value_name = {});

  // Appends a call for its effect alone.
  void add_effect(BoundCall<ValueId> bound);
};

// Means `forward(*inputs())`, or `main(forward)`: see callers.h.
struct Program {
  // `inputs` and `forward` come last, in that order, and `main` takes the place of `inputs`. Apart
  // from `main`, a function calls only those before it. A fake stands after its operator's body.
  std::vector<Function> functions = std::vector<Function>(2);

  Reading reading;

  Program();
  Function& inputs() { return functions[functions.size() - 2]; }
  Function& forward() { return functions.back(); }
  const Function& inputs() const { return functions[functions.size() - 2]; }
  const Function& forward() const { return functions.back(); }

  // If so, inputs() gives `main`, which has no parameter here and returns the outputs.
  bool has_main() const { return inputs().name == kMain; }

  // Puts the function just before `inputs`, under a name that no other has. FunctionRefs stay
  // valid, but references to functions do not, nor do StatementRefs into `inputs` and `forward`.
  FunctionRef add_function(Function function);

  const Function& at(FunctionRef function) const { return functions.at(function.position); }

  // Of a custom operator. Null if the program has none.
  const Function* find_body(const Operator& op) const;
  const Function* find_fake(const Operator& op) const;
};

// A statement of a program, by position.
struct StatementRef {
  int32_t function = 0;
  int32_t statement = 0;
  bool operator==(const StatementRef&) const = default;
};

// Drops the statements that have no effect and whose results nothing uses. A function alone cannot
// tell what its callees do, so calls outside the operator table stay.
void drop_dead_statements(Function& function);

// The same in every function, with callees looked into, and then drop_unused_functions().
void drop_dead_code(Program& program);

// Drops the functions that `inputs` and `forward` never reach, and renumbers the FunctionRefs.
void drop_unused_functions(Program& program);

}  // namespace viewsmith
