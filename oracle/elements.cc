#include "oracle/elements.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace viewsmith {

Dims element_index(const Dims& size, int64_t position) {
  Dims index(size.size());
  for (size_t dim = size.size(); dim-- > 0;) {
    index[dim] = position % size[dim];
    position /= size[dim];
  }
  return index;
}

ByteRange element_bytes(const Layout& layout, int64_t position) {
  const Dims index = element_index(layout.size, position);
  int64_t offset = layout.offset;
  for (size_t dim = 0; dim < index.size(); ++dim) {
    offset += index[dim] * layout.stride[dim];
  }
  const int64_t width = item_size(layout.dtype);
  return {offset * width, (offset + 1) * width};
}

std::string index_text(const Dims& index) {
  std::string joined;
  for (const int64_t each : index) {
    joined += text("{}{}", joined.empty() ? "" : ",", each);
  }
  return index.empty() ? "" : "[" + joined + "]";
}

std::string show_element(DType dtype, const Scalar& value) {
  if (std::isnan(value.real())) {
    return "nan";
  }
  if (!value.is_float() || dtype == DType::Float64) {
    return std::isfinite(value.real()) ? to_string(value) : text("{}", value.real());
  }
  const std::string digits = text("{}", static_cast<float>(value.real()));
  return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
}

std::string hex_digits(const Bytes& bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string digits;
  digits.reserve(2 * bytes.size());
  for (const std::byte byte : bytes) {
    digits += kDigits[std::to_integer<size_t>(byte) / 16];
    digits += kDigits[std::to_integer<size_t>(byte) % 16];
  }
  return digits;
}

std::vector<DType> storage_dtypes(const Observation& observation) {
  std::vector<DType> dtypes(observation.storages.size(), DType::UInt8);
  // `set_` may have moved every argument off a storage, but has kept their dtypes. The first that
  // had storage s is argument s, or up to `sharers` later.
  const std::vector<ObservedTensor>& inputs = observation.inputs;
  for (size_t s = 0; dtypes.size() <= inputs.size() && s < dtypes.size(); ++s) {
    const size_t sharers = s == 0 ? 0 : inputs.size() - dtypes.size();
    const DType dtype = inputs[s].layout.dtype;
    if (std::ranges::all_of(
            std::span(inputs).subspan(s, sharers + 1),
            [&](const ObservedTensor& each) { return each.layout.dtype == dtype; })) {
      dtypes[s] = dtype;
    }
  }
  // Backwards, so that the first tensor has the last word.
  for (const auto* side : {&observation.outputs, &observation.inputs}) {
    for (auto tensor = side->rbegin(); tensor != side->rend(); ++tensor) {
      if (static_cast<size_t>(tensor->storage) < dtypes.size()) {
        dtypes[tensor->storage] = tensor->layout.dtype;
      }
    }
  }
  return dtypes;
}

}  // namespace viewsmith
