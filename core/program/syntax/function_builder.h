#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/program/syntax/expression.h"
#include "core/program/syntax/value.h"

namespace viewsmith::syntax {

// Gives Python statements their meaning, in order, as the statements of one Function. Python may
// bind a name again; here each binding is a value of its own.
class FunctionBuilder {
 public:
  FunctionBuilder(const Source& source, Function& function);

  void add_parameter(const Token& name);

  // `targets[0] = targets[1] = value`, or `value` alone.
  void add_statement(Location location, std::span<const Expression> targets,
                     const Expression& value);
  void add_return(Location location, const Expression& value);

  // Where `aten` was first used, which the file must then define.
  std::optional<size_t> first_use_of_aten() const { return first_use_of_aten_; }

 private:
  Value evaluate(const Expression& expression);
  Value::List evaluate_items(const Expression& expression);
  Value evaluate_string(const Expression& string) const;
  Value look_up(const Expression& name) const;
  Value evaluate_call(const Expression& call);
  Value evaluate_subscript(const Expression& subscript);
  [[noreturn]] void fail_unknown_name(const Expression& name) const;
  [[noreturn]] void fail_unknown_function(const Expression& call) const;

  Value emit_call(BoundCall<ValueId> bound);
  Value emit_item(ValueId list, Item item);

  void assign(const Expression& target, const Value& value);
  void unpack(const Expression& targets, const Value& value);
  void bind(std::string_view name, size_t offset, const Value& value);
  void return_value(const Value& value, bool whole_list);

  const Source& source_;
  Function& function_;
  std::unordered_map<std::string, Value> scope_;
  std::optional<size_t> first_use_of_aten_;

  // Of the Python statement in hand.
  Location location_;
  bool has_call_ = false;
};

}  // namespace viewsmith::syntax
