#include "dispatch/schema_check.h"

#include <algorithm>

#include "core/ops/custom.h"
#include "core/overlap.h"
#include "dispatch/dispatcher.h"
#include "dispatch/observe.h"

namespace viewsmith::dispatch {
namespace {

// Such a tensor changes with no write of its own.
bool overlaps_written_argument(const Call& call, TensorSpan tensors, const Tensor& tensor) {
  const SmallVector<Slot, 4> written = written_slots(call);
  return std::any_of(written.begin(), written.end(), [&](Slot slot) {
    return &tensors[slot].storage() == &tensor.storage() &&
           share_bytes(tensors[slot].layout(), tensor.layout());
  });
}

}  // namespace

std::optional<Tensors> SchemaCheckMode::handle(const Call& call, TensorSpan tensors) {
  if (call.op->family != Family::Custom) {
    return dispatch::call(call, tensors);
  }
  std::vector<ObservedTensor> before;
  std::vector<ArgumentUse> uses;
  std::vector<int64_t> lengths;
  for (const Tensor& tensor : tensors) {
    before.push_back(observe_tensor(tensor));
    uses.push_back({.storage = &tensor.storage()});
    lengths.push_back(tensor.storage().bytes());
  }

  Tensors results = dispatch::call(call, tensors);

  for (size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& tensor = tensors[i];
    uses[i].reshaped = tensor.layout() != before[i].layout ||
                       &tensor.storage() != uses[i].storage ||
                       tensor.storage().bytes() != lengths[i];
    uses[i].written = !uses[i].reshaped && observe_tensor(tensor).elements != before[i].elements &&
                      !overlaps_written_argument(call, tensors, tensor);
  }
  std::vector<const void*> storages;
  for (const Tensor& result : results) {
    storages.push_back(&result.storage());
  }
  if (const std::optional<SchemaBreach> breach = find_schema_breach(call, uses, storages)) {
    fail<InputError>("{} breaks its schema: {}", spelled_name(*call.op), breach->message);
  }
  return results;
}

}  // namespace viewsmith::dispatch
