#include "reference/fence.h"

#include <algorithm>
#include <unordered_map>

#include "reference/positions.h"

namespace viewsmith::reference {
namespace {

bool covers_storage(const Tensor& tensor) {
  const Layout& layout = tensor.layout;
  return is_dense(layout) && layout.numel() * item_size(layout.dtype) == tensor.storage->size();
}

}  // namespace

Fence::Fence(std::span<const TensorPtr> arguments, const std::vector<bool>& writable) {
  std::unordered_map<const Storage*, std::vector<size_t>> sharers;
  for (size_t i = 0; i < arguments.size(); ++i) {
    sharers[arguments[i]->storage.get()].push_back(i);
  }
  for (const auto& [storage, group] : sharers) {
    const bool written = std::ranges::any_of(group, [&](size_t i) -> bool { return writable[i]; });
    if (std::ranges::any_of(group, [&](size_t i) {
          return writable[i] == written && covers_storage(*arguments[i]);
        })) {
      continue;
    }
    Fenced& fenced = storages_.emplace_back(Fenced{
        arguments[group.front()]->storage, std::vector<Right>(storage->size()), storage->cells()});
    for (const size_t i : group) {
      grant(fenced, arguments[i]->layout, writable[i] ? Right::Write : Right::Read);
    }
    Cells shown = fenced.before;
    for (int64_t byte = 0; byte < shown.size(); ++byte) {
      if (fenced.rights[byte] == Right::None) {
        shown.store(byte, unknown_number(DType::UInt8));
      }
    }
    fenced.storage->restore(shown);
  }
}

bool Fence::take_down() {
  bool held = true;
  for (const Fenced& fenced : storages_) {
    Cells cells = fenced.storage->cells();
    for (int64_t byte = 0; byte < fenced.before.size(); ++byte) {
      const Number before = fenced.before.load(DType::UInt8, byte);
      const Number now = cells.load(DType::UInt8, byte);
      if (fenced.rights[byte] == Right::None) {
        held = held && !now.known();
        cells.store(byte, before);
      } else if (fenced.rights[byte] == Right::Read) {
        held = held && now.bits == before.bits && now.unknown == before.unknown;
      }
    }
    fenced.storage->restore(cells);
  }
  return held;
}

void Fence::grant(Fenced& fenced, const Layout& layout, Right right) {
  check_walk(layout);
  const int64_t width = item_size(layout.dtype);
  for_each_position(layout.size, [&](const Dims& position) {
    const int64_t first = offset_of(layout, position) * width;
    for (int64_t byte = first; byte < first + width; ++byte) {
      fenced.rights.at(byte) = std::max(fenced.rights.at(byte), right);
    }
  });
}

}  // namespace viewsmith::reference
