#include "targets/faults/fault.h"

#include "core/errors.h"
#include "functional/layer.h"

namespace viewsmith::faults {

namespace {

dispatch::Kernel wrapped(dispatch::Kernel real, KernelWrapper wrapper) {
  return [wrapper, real = std::move(real)](const Call& call, dispatch::TensorSpan tensors,
                                           dispatch::KeySet below) {
    return wrapper(call, tensors, [&](const Call& passed, dispatch::TensorSpan operands) {
      return real(passed, operands, below);
    });
  };
}

}  // namespace

void Planted::wrap_kernel(const Operator& op, dispatch::Key key, KernelWrapper wrapper) {
  functional::register_pass();
  add(dispatch::register_kernel(op, key, wrapped(dispatch::current_kernel(op, key), wrapper)));
}

void Planted::wrap_fallback(dispatch::Key key, KernelWrapper wrapper) {
  functional::register_pass();
  add(dispatch::register_fallback(key, wrapped(dispatch::current_fallback(key), wrapper)));
}

Call with_argument(const Call& call, std::string_view parameter, Argument value) {
  Call changed = call;
  changed.arguments[call.op->schema.find(parameter).value()] = std::move(value);
  return changed;
}

std::span<const Fault> all_faults() {
  static const std::vector<Fault> all = [] {
    std::vector<Fault> joined;
    for (const auto part : {inverse_faults, sync_faults, operator_faults, kernel_faults,
                            rewrite_faults, mechanism_faults, caller_faults}) {
      for (const Fault& fault : part()) {
        joined.push_back(fault);
      }
    }
    return joined;
  }();
  return all;
}

const Fault& find_fault(std::string_view name) {
  for (const Fault& fault : all_faults()) {
    if (fault.name == name) {
      return fault;
    }
  }
  fail<InputError>("unknown fault `{}`; `viewsmith list faults` shows them all", name);
}

}  // namespace viewsmith::faults
