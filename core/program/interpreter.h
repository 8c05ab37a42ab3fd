#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "core/program/program.h"

namespace viewsmith {

// The objects that a function's names are bound to, for any kind of tensor handle. A tensor is a
// list of one.
template <class Handle>
class Bindings {
 public:
  using Bound = SmallVector<Handle, 1>;

  explicit Bindings(const Function& function) : bound_(function.value_names.size()) {}

  Bound& operator[](ValueId value) { return bound_[index_of(value)]; }

  // `execute(call, span<const Handle>)` returns the Handles that the call does.
  template <class Execute>
  void run(const Statement& statement, Execute& execute) {
    const Handles<Handle> results = results_of(statement, execute);
    if (statement.result) {
      (*this)[*statement.result].assign(results.begin(), results.end());
    }
  }

 private:
  template <class Execute>
  Handles<Handle> results_of(const Statement& statement, Execute& execute) {
    const Call* call = statement.call();
    if (call == nullptr) {
      return {item((*this)[statement.operands[0]], std::get<Item>(statement.action))};
    }
    for (const Argument& argument : call->arguments) {
      if (std::holds_alternative<ListSlot>(argument)) {
        const BoundCall<Handle> expanded = expand_lists(*call, statement.operands);
        return execute(expanded.call, span_of(expanded.tensors));
      }
    }
    Handles<Handle> tensors;
    for (const ValueId operand : statement.operands) {
      tensors.push_back((*this)[operand].front());
    }
    return execute(*call, span_of(tensors));
  }

  static const Handle& item(const Bound& list, const Item& wanted) {
    const auto [index, unpacked] = wanted;
    const auto length = static_cast<int64_t>(list.size());
    if (unpacked != 0 && unpacked != length) {
      fail("cannot unpack {} tensors into {} names", length, unpacked);
    }
    if (index < -length || index >= length) {
      fail("list index {} is out of range for {} tensors", index, length);
    }
    return list[static_cast<size_t>(index < 0 ? index + length : index)];
  }

  BoundCall<Handle> expand_lists(const Call& call, const Handles<ValueId>& operands) {
    BoundCall<Handle> expanded;
    expanded.call = call;
    const auto renumber = [&](Slot& slot) {
      if (slot != kNoSlot) {
        slot = expanded.add((*this)[operands[slot]].front());
      }
    };
    for (Argument& argument : expanded.call.arguments) {
      if (auto* tensor = std::get_if<TensorSlot>(&argument)) {
        renumber(tensor->slot);
      } else if (auto* list = std::get_if<TensorSlots>(&argument)) {
        for (Slot& slot : list->slots) {
          renumber(slot);
        }
      } else if (const auto* whole = std::get_if<ListSlot>(&argument)) {
        TensorSlots items;
        for (const Handle& each : (*this)[operands[whole->slot]]) {
          items.slots.push_back(expanded.add(each));
        }
        argument = std::move(items);
      }
    }
    return expanded;
  }

  std::vector<Bound> bound_;
};

// Runs a function and gives what it returns. `enter(position)` is called before each statement, so
// that the caller can place an error, and with the body's length before the return.
template <class Handle, class Execute, class Enter>
std::vector<Handle> interpret(const Function& function, std::span<const Handle> arguments,
                              Execute execute, Enter enter) {
  if (arguments.size() != function.parameters.size()) {
    fail("{}() takes {} arguments, but {} were given", function.name, function.parameters.size(),
         arguments.size());
  }
  Bindings<Handle> bindings(function);
  for (size_t i = 0; i < arguments.size(); ++i) {
    bindings[function.parameters[i]] = {arguments[i]};
  }
  for (size_t position = 0; position < function.body.size(); ++position) {
    enter(position);
    bindings.run(function.body[position], execute);
  }
  enter(function.body.size());
  std::vector<Handle> returned;
  for (const ValueId value : function.returns) {
    returned.insert(returned.end(), bindings[value].begin(), bindings[value].end());
  }
  return returned;
}

}  // namespace viewsmith
