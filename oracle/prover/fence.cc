#include "oracle/prover/fence.h"

#include <algorithm>
#include <unordered_map>

#include "reference/positions.h"

namespace viewsmith::prover {

Fence::Fence(Workspace& workspace, std::span<const TensorPtr> arguments,
             const std::vector<bool>& writable)
    : workspace_(workspace) {
  std::unordered_map<const Memory*, size_t> numbers;
  std::vector<std::vector<size_t>> groups;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const size_t group =
        numbers.try_emplace(arguments[i]->memory.get(), groups.size()).first->second;
    groups.resize(std::max(groups.size(), group + 1));
    groups[group].push_back(i);
  }
  for (const std::vector<size_t>& sharers : groups) {
    guard(arguments, sharers, writable);
  }
}

void Fence::guard(std::span<const TensorPtr> arguments, std::span<const size_t> sharers,
                  const std::vector<bool>& writable) {
  const std::shared_ptr<Memory>& memory = arguments[sharers.front()]->memory;
  const int64_t size = memory->size();
  const bool written = std::ranges::any_of(sharers, [&](size_t i) -> bool { return writable[i]; });
  const auto grants_all = [&](size_t i) {
    const Layout& layout = arguments[i]->layout;
    return writable[i] == written && is_dense(layout) &&
           layout.numel() * item_size(layout.dtype) == size;
  };
  if (std::ranges::any_of(sharers, grants_all)) {
    return;
  }
  workspace_.charge(size);
  if (workspace_.counts_only) {
    return;
  }
  Guarded& guarded = guarded_.emplace_back(
      Guarded{memory, *memory, std::vector<bool>(size), std::vector<bool>(size)});
  for (const size_t i : sharers) {
    const Layout& layout = arguments[i]->layout;
    const int64_t width = item_size(layout.dtype);
    workspace_.charge(layout.numel());
    reference::for_each_position(layout.size, [&](const Dims& position) {
      const int64_t first = reference::offset_of(layout, position) * width;
      std::fill_n(guarded.readable.begin() + first, width, true);
      std::fill_n(guarded.writable.begin() + first, writable[i] ? width : 0, true);
    });
  }
  const Value nothing{workspace_.terms.unwritten(1), DType::UInt8};
  for (int64_t byte = 0; byte < size; ++byte) {
    if (!guarded.readable[byte]) {
      memory->store(byte, nothing);
    }
  }
}

void Fence::take_down() {
  for (const Guarded& guarded : guarded_) {
    for (int64_t byte = 0; byte < guarded.before.size(); ++byte) {
      if (guarded.writable[byte]) {
        continue;
      }
      const TermId before = guarded.before.byte(byte);
      if (guarded.memory->byte(byte) !=
          (guarded.readable[byte] ? before : workspace_.terms.unwritten(1))) {
        fail<Undecided>("it may write outside the elements of the arguments that it may write");
      }
      guarded.memory->store(byte, {before, DType::UInt8});
    }
  }
}

}  // namespace viewsmith::prover
