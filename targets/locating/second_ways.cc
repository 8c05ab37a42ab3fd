#include "targets/locating/second_ways.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "dispatch/backends.h"
#include "functional/flat_buffer.h"
#include "functional/inputs.h"

namespace viewsmith::locating {
namespace {

using dispatch::invoke;
using functional::absolute_chain;
using functional::as_wrapper;
using functional::FunctionalStorage;
using functional::reach;

Layout all_bytes_of(const Tensor& tensor) {
  return contiguous_layout(DType::UInt8, {tensor.storage().bytes()});
}

// Wrappers and their storages, each beside its real twin.
class Twins {
 public:
  Tensor real_of(const Tensor& wrapper) {
    if (const auto found = std::ranges::find(objects_, wrapper, &Object::wrapper);
        found != objects_.end()) {
      return found->real;
    }
    auto memory = std::ranges::find(memories_, wrapper.impl().storage, &Memory::shared);
    if (memory == memories_.end()) {
      const Tensor flat = as_wrapper(wrapper).shared().flat();
      const Tensor copy = invoke<"clone.default">(reach(flat, all_bytes_of(wrapper)));
      memory = memories_.insert(memory, {wrapper.impl().storage, copy, copy.storage().version()});
    }
    return objects_.emplace_back(Object{wrapper, reach(memory->real, wrapper.layout())}).real;
  }

  // Has the wrappers follow what a call did to their twins.
  void take_changes() {
    for (const Memory& memory : memories_) {
      const Layout all = all_bytes_of(memory.real);
      memory.shared->grow_to(all.numel());
      if (memory.real.storage().version() != memory.version && all.numel() > 0) {
        static_cast<FunctionalStorage&>(*memory.shared)
            .write(absolute_chain(all), reach(memory.real, all));
      }
    }
    for (const auto& [wrapper, real] : objects_) {
      if (wrapper.layout() != real.layout() || wrapper.impl().storage != shared_of(real)) {
        functional::shallow_copy_from(wrapper, new_wrapper(real));
      }
    }
  }

  Tensor wrapper_of(const Tensor& real) {
    const auto found = std::ranges::find(objects_, real, &Object::real);
    return found != objects_.end() ? found->wrapper : new_wrapper(real);
  }

 private:
  struct Object {
    Tensor wrapper;
    Tensor real;
  };
  struct Memory {
    std::shared_ptr<dispatch::Storage> shared;
    Tensor real;
    uint64_t version = 0;
  };

  std::shared_ptr<dispatch::Storage> shared_of(const Tensor& real) {
    for (const Memory& memory : memories_) {
      if (&memory.real.storage() == &real.storage()) {
        return memory.shared;
      }
    }
    auto shared = std::make_shared<FunctionalStorage>(reach(real, all_bytes_of(real)));
    return memories_.emplace_back(Memory{std::move(shared), real}).shared;
  }

  Tensor new_wrapper(const Tensor& real) {
    const Tensor wrapper =
        functional::wrap_alias(shared_of(real), real.layout(), absolute_chain(real.layout()));
    wrapper.impl().origin.is_view = real.impl().origin.is_view;
    return wrapper;
  }

  std::vector<Object> objects_;
  std::vector<Memory> memories_;
};

}  // namespace

Tensor invert_by_address(const functional::ViewStep& step, const Tensor& parent,
                         const Tensor& edited) {
  const Layout whole = contiguous_layout(parent.dtype(), parent.size());
  const Tensor flat = functional::flatten_value(parent, whole);
  const Tensor laid_out = reach(flat, whole);
  const Layout part = dispatch::call(step, {&laid_out, 1}).front().layout();
  return functional::read_absolute(functional::write_absolute(flat, part, edited), whole);
}

Tensor read_by_address(const functional::Wrapper& wrapper) {
  return functional::read_absolute(wrapper.shared().peek(), wrapper.layout);
}

void write_by_address(const functional::Wrapper& wrapper, const Tensor& value) {
  wrapper.shared().write(absolute_chain(wrapper.layout), value);
}

Tensors call_on_copies(const Call& call, TensorSpan wrappers) {
  Twins twins;
  Tensors real;
  for (const Tensor& wrapper : wrappers) {
    real.push_back(twins.real_of(wrapper));
  }
  Tensors results = dispatch::call(call, span_of(real));
  twins.take_changes();
  for (Tensor& result : results) {
    result = twins.wrapper_of(result);
  }
  return results;
}

void hold_to_plan(Plan plan, TensorSpan arguments, const Tensors& results) {
  const Tensors planned = dispatch::execute(std::move(plan), arguments, dispatch::Key::Meta);
  for (size_t i = 0; i < std::min(planned.size(), results.size()); ++i) {
    results[i].impl().layout = planned[i].layout();
    results[i].impl().storage = planned[i].impl().storage;
  }
}

}  // namespace viewsmith::locating
