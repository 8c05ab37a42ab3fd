#pragma once

#include <string_view>

#include "fuzz/generator/builder.h"

namespace viewsmith::generator {

// A call that is filled in by parameter name, in any order. The forms of an operator share their
// names, so one recipe serves them all.
class Draft {
 public:
  explicit Draft(const Operator& op);

  const Operator& op() const { return *call_.op; }
  const Variables& tensors() const { return tensors_; }
  Variables destinations() const;

  // Null if the operator has no such parameter.
  const Parameter* parameter(std::string_view name) const;
  bool has(std::string_view name, ParameterType type) const;

  // These ignore a parameter that this overload lacks. A null tensor abandons the draft, except in
  // a `Tensor?[]`, where it is None.
  void set(std::string_view name, Argument value);
  void set_tensor(std::string_view name, Variable* tensor);
  void set_tensors(std::string_view name, const Variables& list);

  void abandon() { abandoned_ = true; }
  bool is_abandoned() const { return abandoned_; }

  // A call of another operator with the arguments whose names it shares.
  Draft as(const Operator& other) const;

  // The layouts that a pure call would give; none if eager refuses it.
  SmallVector<Layout, 2> predict(const Builder& builder) const;

  Variables emit(Builder& builder, int64_t most_items = 1) const;

 private:
  BoundCall<Variable*> bind() const;

  Call call_;  // its slots are positions in `tensors_`, in no order
  Variables tensors_;
  bool abandoned_ = false;
};

// Null if there are none.
inline Variable* first(const Variables& variables) {
  return variables.empty() ? nullptr : variables.front();
}

}  // namespace viewsmith::generator
