#include "dispatch/meta.h"

#include <memory>
#include <unordered_map>

#include "dispatch/dispatcher.h"

namespace viewsmith::dispatch {

std::optional<Tensors> MetaMode::handle(const Call& call, TensorSpan tensors) {
  // By key, so that factories inside a custom operator's kernel are on Meta too.
  const IncludeKey on_meta(Key::Meta);
  return dispatch::call(call, tensors);
}

std::vector<Tensor> to_meta(TensorSpan tensors) {
  std::unordered_map<const Storage*, std::shared_ptr<Storage>> storages;
  std::unordered_map<const TensorImpl*, Tensor> objects;
  std::vector<Tensor> converted;
  for (const Tensor& tensor : tensors) {
    std::shared_ptr<Storage>& storage = storages[&tensor.storage()];
    if (!storage) {
      storage = std::make_shared<Storage>(tensor.storage().bytes());
    }
    Tensor& object = objects[&tensor.impl()];
    if (!object) {
      object = Tensor(std::make_shared<TensorImpl>(KeySet{Key::Meta}, storage, tensor.layout()));
      object.impl().origin = tensor.impl().origin;
    }
    converted.push_back(object);
  }
  return converted;
}

}  // namespace viewsmith::dispatch
