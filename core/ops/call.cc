#include "core/ops/call.h"

#include "core/errors.h"

namespace viewsmith {

void fail_no_parameter(const Operator& op, std::string_view parameter) {
  fail<InternalError>("{} has no parameter `{}`", op.full_name, parameter);
}

SmallVector<Slot, 4> written_slots(const Call& call) {
  SmallVector<Slot, 4> written;
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    if (!call.parameter(i).alias.written) {
      continue;
    }
    const Argument& argument = call.arguments[i];
    if (const auto* tensor = std::get_if<TensorSlot>(&argument)) {
      written.push_back(tensor->slot);
    } else if (const auto* list = std::get_if<TensorSlots>(&argument)) {
      written.insert(written.end(), list->slots.begin(), list->slots.end());
    } else if (const auto* whole = std::get_if<ListSlot>(&argument)) {
      written.push_back(whole->slot);
    }
  }
  return written;
}

void fill_defaults(Call& call) {
  const std::vector<Parameter>& parameters = call.op->schema.parameters;
  ensure(call.arguments.size() <= parameters.size(), "a call has too many arguments");
  for (size_t i = call.arguments.size(); i < parameters.size(); ++i) {
    const std::optional<Argument>& value = parameters[i].default_value;
    if (!value) {
      fail<InternalError>("a call of {} lacks `{}`", call.op->full_name, parameters[i].name);
    }
    call.arguments.push_back(*value);
  }
}

}  // namespace viewsmith
