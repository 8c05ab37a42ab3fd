#include "kernels/cpu/rows.h"

#include <cstring>

#include "kernels/cast.h"

namespace viewsmith::kernels::cpu {
namespace {

// In an undefined program the two rows may overlap, hence memmove.
template <int64_t kBytes>
void move_row(OutRow destination, InRow source, int64_t count) {
  if (destination.step == kBytes && source.step == kBytes) {
    std::memmove(destination.data, source.data, count * kBytes);
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    std::memmove(destination.at(i), source.at(i), kBytes);
  }
}

template <class To, class From>
void cast_row(OutRow destination, InRow source, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    store(destination.at(i), cast<To>(load<From>(source.at(i))));
  }
}

constexpr CastRow choose_cast(DType to, DType from) {
  return with_type(to, [from]<class To>(To) {
    return with_type(from, []<class From>(From) -> CastRow {
      if constexpr (std::same_as<To, From>) {
        return move_row<sizeof(To)>;
      } else {
        return cast_row<To, From>;
      }
    });
  });
}

constexpr auto kCasts = [] {
  std::array<std::array<CastRow, kDTypes.size()>, kDTypes.size()> casts{};
  for (const DType to : kDTypes) {
    for (const DType from : kDTypes) {
      casts[static_cast<size_t>(to)][static_cast<size_t>(from)] = choose_cast(to, from);
    }
  }
  return casts;
}();

}  // namespace

CastRow find_cast(DType to, DType from) {
  return kCasts[static_cast<size_t>(to)][static_cast<size_t>(from)];
}

Cell cast_scalar(DType to, const Scalar& value) {
  Cell cell{};
  with_type(to, [&]<class To>(To) {
    store(cell.data(), value.is_float() ? cast<To>(value.real()) : cast<To>(value.integer()));
  });
  return cell;
}

void Converter::Stage::route(DType from, DType to) {
  cast = from == to ? nullptr : find_cast(to, from);
  step = item_size(to);
}

void Converter::route(DType from, DType via, DType to) {
  // A lone cast goes second, where write() can aim it at the destination.
  const DType middle = via == to ? from : via;
  first_.route(from, middle);
  second_.route(middle, to);
  to_ = to;
}

void Converter::write(OutRow destination, InRow source, int64_t count) {
  const CastRow last = second_.cast != nullptr ? second_.cast : find_cast(to_, to_);
  last(destination, first_.run(source, count), count);
}

}  // namespace viewsmith::kernels::cpu
