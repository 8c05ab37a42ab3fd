#include "dispatch/subclass/desugar.h"

#include <memory>
#include <unordered_map>

#include "dispatch/subclass/subclass.h"

namespace viewsmith::dispatch {
namespace {

std::vector<Tensor> leaves_of(TensorSpan tensors) {
  std::vector<Tensor> leaves;
  leaves.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    append_leaves(tensor, leaves);
  }
  return leaves;
}

// Builds the counterparts of wrappers around other leaves, one for each object and each storage.
class Counterparts {
 public:
  std::vector<Tensor> of(TensorSpan tensors, TensorSpan leaves) {
    std::vector<Tensor> made;
    made.reserve(tensors.size());
    for (const Tensor& tensor : tensors) {
      made.push_back(build(tensor, leaves));
    }
    return made;
  }

  // The way back, for the wrappers that have been built.
  Counterparts reversed() const {
    Counterparts back;
    for (const auto& [original, made] : objects_) {
      back.objects_[made.shared_impl()] = Tensor(original);
    }
    for (const auto& [original, made] : storages_) {
      back.storages_[made] = original;
    }
    return back;
  }

  // Gives each known counterpart its wrapper's present layout and storage.
  void update_metadata() {
    for (const auto& [wrapper, counterpart] : objects_) {
      mirror(*wrapper, counterpart);
    }
  }

 private:
  Tensor build(const Tensor& tensor, TensorSpan& leaves) {
    const Subclass* subclass = as_subclass(tensor);
    if (subclass == nullptr) {
      const Tensor& leaf = leaves.front();
      leaves = leaves.subspan(1);
      return leaf;
    }
    InnerTensors inner = subclass->flatten();
    for (InnerTensor& each : inner) {
      each.tensor = build(each.tensor, leaves);
    }
    Tensor& counterpart = objects_[tensor.shared_impl()];
    if (!counterpart) {
      counterpart = subclass->unflatten(inner);
      mirror(tensor.impl(), counterpart);
    }
    return counterpart;
  }

  void mirror(const TensorImpl& wrapper, const Tensor& counterpart) {
    std::shared_ptr<Storage>& storage = storages_[wrapper.storage];
    if (!storage) {
      storage = std::make_shared<Storage>(0);
    }
    storage->grow_to(wrapper.storage->bytes());
    counterpart.impl().storage = storage;
    counterpart.impl().layout = wrapper.layout;
  }

  std::unordered_map<std::shared_ptr<TensorImpl>, Tensor> objects_;
  std::unordered_map<std::shared_ptr<Storage>, std::shared_ptr<Storage>> storages_;
};

}  // namespace

std::vector<Tensor> call_on_leaves(const PlainCaller& caller, const TensorFunction& function,
                                   TensorSpan arguments) {
  Counterparts inward;
  std::vector<Tensor> outputs;
  const std::vector<Tensor> output_leaves = caller(
      [&](TensorSpan leaves) {
        outputs = function(inward.of(arguments, leaves));
        return leaves_of(outputs);
      },
      leaves_of(arguments));
  Counterparts outward = inward.reversed();
  outward.update_metadata();
  return outward.of(outputs, output_leaves);
}

}  // namespace viewsmith::dispatch
