#include "functional/epilogue.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "dispatch/context.h"

namespace viewsmith::functional {
namespace {

// The real memory in which a storage that the caller can see ends up. If it has the base's layout,
// chains can be replayed on it.
using Home = WholeValue;

struct WriteBack {
  const InputStorage* storage = nullptr;
  Tensor value;
  bool is_base = false;
};

bool is_inference(const Tensor& tensor) {
  return tensor.impl().origin.inference != Inference::Normal;
}

class Epilogue {
 public:
  explicit Epilogue(const WrappedInputs& inputs) : inputs_(inputs) {
    for (const InputStorage& storage : inputs.storages) {
      homes_[storage.shared.get()] = {storage.argument, storage.argument_is_base};
      taken_memory_.insert(&storage.argument.storage());
      if (storage.shared->generation() > 0 || storage.shared->is_released()) {
        overwritten_memory_.insert(&storage.argument.storage());
      }
    }
    for (size_t i = 0; i < inputs.arguments.size(); ++i) {
      rebuilt_[&inputs.wrappers[i].impl()] = inputs.arguments[i];
      taken_objects_.insert(&inputs.arguments[i].impl());
    }
  }

  std::vector<Tensor> run(TensorSpan outputs) {
    const std::vector<WriteBack> write_backs = compute_write_backs();
    settle(inputs_.wrappers);
    settle(outputs);

    const dispatch::GradModeScope writing(mode_for_writes());
    for (const InputStorage& storage : inputs_.storages) {
      resize(storage);
    }
    for (const WriteBack& write_back : write_backs) {
      const Tensor& argument = write_back.storage->argument;
      const Tensor& value = write_back.value;
      invoke<"copy_.default">(write_back.is_base ? argument : reach(argument, value.layout()),
                              value);
    }
    std::vector<Tensor> results;
    for (const Tensor& output : outputs) {
      Tensor& result = rebuilt_[&output.impl()];
      if (!result) {
        result = rebuild(as_wrapper(output));
      }
      results.push_back(result);
    }
    update_argument_metadata();
    return results;
  }

 private:
  // Only inference mode may write an inference tensor.
  GradMode mode_for_writes() const {
    const bool any = std::any_of(inputs_.arguments.begin(), inputs_.arguments.end(), is_inference);
    return any ? GradMode::Inference : GradMode::Enabled;
  }

  std::vector<WriteBack> compute_write_backs() {
    std::vector<WriteBack> write_backs;
    for (const InputStorage& storage : inputs_.storages) {
      FunctionalStorage& shared = *storage.shared;
      if (shared.generation() == 0 || shared.is_released()) {
        continue;
      }
      auto [value, is_base] = shared.whole();
      if (overwritten_memory_.contains(&value.storage())) {
        value = invoke<"clone.default">(value);
      }
      write_backs.push_back({&storage, std::move(value), is_base});
    }
    return write_backs;
  }

  // Gives each of these tensors' storages a home that no other storage has.
  void settle(TensorSpan wrappers) {
    for (const Tensor& wrapper : wrappers) {
      FunctionalStorage& shared = as_wrapper(wrapper).shared();
      if (!homes_.contains(&shared)) {
        const Home& home = homes_[&shared] = make_home(shared, is_inference(wrapper));
        taken_memory_.insert(&home.tensor.storage());
      }
    }
  }

  Home make_home(FunctionalStorage& shared, bool may_be_inference) const {
    Home home = shared.whole();
    if (home.is_base && !same_placement(home.tensor.layout(), *shared.covering_base()) &&
        !is_contiguous(*shared.covering_base())) {
      home = {shared.flat(), false};
    }
    const bool misplaced =
        home.is_base && !same_placement(home.tensor.layout(), *shared.covering_base());
    if (misplaced) {
      home.tensor = invoke<"clone.default">(home.tensor, MemoryFormat::Contiguous);
    } else if (taken_memory_.contains(&home.tensor.storage()) ||
               home.tensor.storage().bytes() != shared.bytes() ||
               (is_inference(home.tensor) && !may_be_inference)) {
      home.tensor = invoke<"clone.default">(home.tensor);
    }
    return home;
  }

  static void resize(const InputStorage& storage) {
    const int64_t bytes = storage.shared->bytes();
    dispatch::Storage& real = storage.argument.storage();
    if (storage.shared->is_released() != real.is_released()) {
      real.resize(real.is_released() ? bytes : 0);
    }
    // resize_ on a throwaway view grows the storage, and leaves the argument's own layout alone.
    if (bytes > real.bytes() && !real.is_released()) {
      const DType own = storage.argument.dtype();
      const DType dtype = bytes % item_size(own) == 0 ? own : DType::UInt8;
      invoke<"resize_.default">(reach(storage.argument, contiguous_layout(dtype, {0})),
                                Dims{bytes / item_size(dtype)});
    }
  }

  // A new object on the storage's home, with the wrapper's layout.
  Tensor rebuild(const Wrapper& wrapper) {
    const Home& home = homes_.at(&wrapper.shared());
    if (home.is_base && !(wrapper.chain && wrapper.chain->absolute_origin)) {
      Tensor view = replay(wrapper.chain, home.tensor);
      if (same_placement(view.layout(), wrapper.layout)) {
        return taken_objects_.insert(&view.impl()).second ? view : invoke<"alias.default">(view);
      }
    }
    return reach(home.tensor, wrapper.layout);
  }

  Tensor replay(const Chain& chain, const Tensor& base) {
    if (!chain) {
      return base;
    }
    if (const auto found = replayed_.find(chain.get()); found != replayed_.end()) {
      return found->second;
    }
    const Tensor parent = replay(chain->parent, base);
    const dispatch::SourceScope credited(chain->source);
    return replayed_[chain.get()] = dispatch::call(chain->step.value(), {&parent, 1}).front();
  }

  // Views are taken of the arguments as they came, so all of them are made before any one changes.
  void update_argument_metadata() {
    std::vector<std::pair<Tensor, Tensor>> rebinds;
    std::vector<size_t> staying;
    std::unordered_set<const dispatch::TensorImpl*> seen;
    for (size_t i = 0; i < inputs_.arguments.size(); ++i) {
      const Tensor& argument = inputs_.arguments[i];
      const Wrapper& wrapper = as_wrapper(inputs_.wrappers[i]);
      if (!seen.insert(&wrapper).second) {
        continue;
      }
      if (&homes_.at(&wrapper.shared()).tensor.storage() == &argument.storage()) {
        staying.push_back(i);
      } else {
        rebinds.emplace_back(argument, rebuild(wrapper));
      }
    }
    for (const auto& [argument, source] : rebinds) {
      invoke<"set_.source_Tensor">(argument, source);
    }
    for (const size_t i : staying) {
      const Layout& layout = inputs_.wrappers[i].layout();
      if (layout != inputs_.arguments[i].layout()) {
        invoke<"as_strided_.default">(inputs_.arguments[i], layout.size, layout.stride,
                                      layout.offset);
      }
    }
  }

  const WrappedInputs& inputs_;
  std::unordered_map<const FunctionalStorage*, Home> homes_;
  std::unordered_set<const dispatch::Storage*> taken_memory_;
  std::unordered_set<const dispatch::Storage*> overwritten_memory_;
  std::unordered_set<const dispatch::TensorImpl*> taken_objects_;
  std::unordered_map<const dispatch::TensorImpl*, Tensor> rebuilt_;  // by wrapper
  std::unordered_map<const Link*, Tensor> replayed_;
};

}  // namespace

std::vector<Tensor> run_epilogue(const WrappedInputs& inputs, TensorSpan outputs) {
  return Epilogue(inputs).run(outputs);
}

}  // namespace viewsmith::functional
