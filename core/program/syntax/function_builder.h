#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "core/program/syntax/definitions.h"
#include "core/program/syntax/expression.h"
#include "core/program/syntax/value.h"

namespace viewsmith::syntax {

// Gives Python statements their meaning, in order, as the statements of one Function. Python may
// bind a name again; here each binding is a value of its own.
class FunctionBuilder {
 public:
  FunctionBuilder(const Source& source, const Definitions& definitions, Function& function);

  // Of the type that the function's operator gives it, or else a tensor.
  void add_parameter(const Token& name);

  // Makes this function a `main`, whose parameter stands for `forward`.
  void add_forward(const Token& name, const Function& forward);

  // For a method, whose first parameter this is.
  void add_context(const Token& name);

  void bind(std::string_view name, size_t offset, const Value& value);

  // For the statements that follow.
  GradMode mode = GradMode::Enabled;

  // `targets[0] = targets[1] = value`, or `value` alone.
  void add_statement(Location location, std::span<const Expression> targets,
                     const Expression& value);
  void add_return(Location location, const Expression& value);
  ReturnForm return_form() const { return return_form_; }

  // Where `aten` was first used, which the file must then define.
  std::optional<size_t> first_use_of_aten() const { return first_use_of_aten_; }

 private:
  Value evaluate(const Expression& expression);
  Value::List evaluate_items(const Expression& expression);
  Value look_up(const Expression& name);
  const Operator* find_outside_table(const Expression& name);
  Value evaluate_call(const Expression& call);
  BoundCall<ValueId> bind_call(const Expression& call, const Operator* outside_table,
                               std::span<const Value> arguments) const;
  bool is_forward(const std::string& name) const {
    return forward_ != nullptr && name == forward_name_;
  }
  Value evaluate_subscript(const Expression& subscript);
  std::optional<Value> use_context(const Expression& use);
  void return_from_method(const Expression& value);
  [[noreturn]] void fail_unknown_name(const Expression& name) const;
  [[noreturn]] void fail_unknown_function(const Expression& call) const;

  Value emit_call(BoundCall<ValueId> bound);
  Value emit_item(ValueId list, Item item);
  Value pick(const ResultTuple& tuple, int64_t index, size_t offset);

  void assign(const Expression& target, const Value& value);
  void unpack(const Expression& targets, const Value& value);
  void return_value(const Value& value, bool whole_list);

  const Source& source_;
  const Definitions& definitions_;
  Function& function_;
  std::unordered_map<std::string, Value> scope_;
  std::optional<size_t> first_use_of_aten_;
  std::unordered_set<std::string> functions_used_;
  ReturnForm return_form_ = ReturnForm::Nothing;

  // Of a `main`.
  const Function* forward_ = nullptr;
  std::string forward_name_;
  std::unordered_set<ValueId> forward_results_;  // its tuples

  std::string context_name_;  // of a method

  // Of the Python statement in hand.
  Location location_;
  bool has_call_ = false;
};

}  // namespace viewsmith::syntax
