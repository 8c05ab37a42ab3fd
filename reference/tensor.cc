#include "reference/tensor.h"

#include <algorithm>
#include <limits>

#include "core/errors.h"
#include "core/limits.h"
#include "reference/positions.h"

namespace viewsmith::reference {
namespace {

constexpr int64_t kMostBytes = std::numeric_limits<int64_t>::max();

bool is_bad_bool(const Cell& cell) { return cell.initialised && cell.byte > 1; }

}  // namespace

void Storage::resize(int64_t bytes) {
  const int64_t elsewhere = bytes_held_ - size();
  check_byte_limit(elsewhere + std::min(bytes, kMostBytes - elsewhere));
  cells_.resize(static_cast<size_t>(bytes));
  bytes_held_ = elsewhere + bytes;
}

void Storage::assign(const Storage& source, DType copied_as) {
  resize(source.size());
  std::replace_copy_if(
      source.cells_.begin(), source.cells_.end(), cells_.begin(),
      [&](const Cell& cell) { return copied_as == DType::Bool && is_bad_bool(cell); }, Cell{});
  only_bools_ = copied_as == DType::Bool;
}

void Storage::restore(const std::vector<Cell>& cells) {
  bytes_held_ += std::ssize(cells) - size();
  cells_ = cells;
}

Number Storage::load(DType dtype, int64_t offset) const {
  const int64_t width = item_size(dtype);
  ensure(offset >= 0 && (offset + 1) * width <= size(), "a plan reads outside a storage");
  const Cell* cells = cells_.data() + offset * width;
  if (dtype == DType::Bool && is_bad_bool(*cells)) {
    return unknown_number(dtype);
  }
  Number number{.dtype = dtype};
  for (int64_t i = 0; i < width; ++i) {
    number.bits |= uint64_t{cells[i].byte} << (8 * i);
    number.unknown |= static_cast<uint8_t>(cells[i].initialised ? 0 : 1 << i);
  }
  return number;
}

void Storage::store(int64_t offset, const Number& number) {
  const int64_t width = item_size(number.dtype);
  ensure(offset >= 0 && (offset + 1) * width <= size(), "a plan writes outside a storage");
  Cell* cells = cells_.data() + offset * width;
  for (int64_t i = 0; i < width; ++i) {
    cells[i] = {static_cast<uint8_t>(number.bits >> (8 * i)), ((number.unknown >> i) & 1) == 0};
  }
  only_bools_ = only_bools_ && number.dtype == DType::Bool;
}

bool Storage::holds_bad_bool(const Layout& layout) const {
  if (layout.dtype != DType::Bool || only_bools_) {
    return false;
  }
  check_walk(layout);
  bool found = false;
  for_each_position(layout.size, [&](const Dims& position) {
    found = found || is_bad_bool(cells_.at(static_cast<size_t>(offset_of(layout, position))));
  });
  return found;
}

std::optional<int64_t> Storage::find_uninitialised(int64_t end) const {
  for (int64_t byte = 0; byte < end; ++byte) {
    if (!cells_[static_cast<size_t>(byte)].initialised) {
      return byte;
    }
  }
  return std::nullopt;
}

Number Tensor::at(const Dims& position) const {
  return storage->load(layout.dtype, offset_of(layout, position));
}

bool Tensor::is_initialised() const {
  bool known = true;
  for_each_position(layout.size,
                    [&](const Dims& position) { known = known && at(position).known(); });
  return known;
}

int64_t check_walk(const Layout& layout, int64_t times) {
  int64_t bytes = 0;
  if (__builtin_mul_overflow(layout.numel(), times, &bytes) ||
      __builtin_mul_overflow(bytes, item_size(layout.dtype), &bytes)) {
    bytes = kMostBytes;
  }
  check_byte_limit(bytes);
  return bytes;
}

}  // namespace viewsmith::reference
