#include "functional/flat_buffer.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/overlap.h"

namespace viewsmith::functional {
namespace {

int64_t bytes_of(const Tensor& flat) { return flat.size()[0] * item_size(flat.dtype()); }

Tensor reinterpret(const Tensor& value, DType dtype) {
  return value.dtype() == dtype ? value : view_value<"view.dtype">(value, dtype);
}

// As many whole elements of `dtype` as the buffer holds.
Tensor whole_elements(const Tensor& flat, DType dtype) {
  const int64_t spare_bytes = bytes_of(flat) % item_size(dtype);
  if (spare_bytes == 0) {
    return reinterpret(flat, dtype);
  }
  const int64_t end = flat.size()[0] - (spare_bytes / item_size(flat.dtype()));
  return reinterpret(invoke<"slice_copy.Tensor">(flat, 0, 0, end), dtype);
}

// as_strided_scatter promises nothing for a layout that overlaps itself. So that goes by index,
// where a repeat of one value is defined.
Tensor scatter_absolute(const Tensor& buffer, Layout layout, const Tensor& edited) {
  if (overlaps_itself(layout)) {
    layout.dtype = DType::Int64;
    const Tensor positions = read_absolute(invoke<"arange.default">(buffer.size()[0]), layout);
    return invoke<"index_put.default">(buffer, Tensors{positions}, edited);
  }
  return invoke<"as_strided_scatter.default">(buffer, edited, layout.size, layout.stride,
                                              layout.offset);
}

}  // namespace

bool covers(const Layout& layout, int64_t storage_bytes) {
  if (layout.numel() == 0) {
    return storage_bytes == 0;
  }
  return layout.offset == 0 && is_dense(layout) && required_bytes(layout) == storage_bytes;
}

Layout without_broadcast(Layout layout) {
  for (int64_t dim = 0; dim < layout.rank(); ++dim) {
    if (layout.stride[dim] == 0) {
      layout.size[dim] = std::min<int64_t>(layout.size[dim], 1);
    }
  }
  return layout;
}

bool is_plainly_laid_out(const Tensor& value) {
  return value.layout() == contiguous_layout(value.dtype(), value.size()) &&
         value.storage().bytes() == required_bytes(value.layout());
}

Tensor flatten_value(const Tensor& value, const Layout& layout) {
  if (value.layout().rank() == 1 && is_plainly_laid_out(value)) {
    return value;
  }
  Tensor in_storage_order = value;
  if (!is_contiguous(layout)) {
    Dims order(layout.size.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
      return std::pair(-layout.stride[a], a) < std::pair(-layout.stride[b], b);
    });
    in_storage_order = view_value<"permute.default">(value, order);
  }
  return invoke<"view_copy.default">(in_storage_order, Dims{layout.numel()});
}

Tensor read_absolute(const Tensor& flat, const Layout& layout) {
  if (layout.numel() == 0 && GradientScope::is_open() && flat.dtype() == layout.dtype) {
    return reshape_value(view_value<"slice.Tensor">(flat, 0, 0, 0), layout.size);
  }
  if (layout.numel() == 0) {
    return zeros_value(layout.dtype, layout.size);
  }
  const Tensor buffer = whole_elements(flat, layout.dtype);
  if (is_contiguous(layout) && covers(layout, bytes_of(buffer))) {
    return reshape_value(buffer, layout.size);
  }
  return view_value<"as_strided.default">(buffer, layout.size, layout.stride, layout.offset);
}

Tensor write_absolute(const Tensor& flat, const Layout& layout, const Tensor& edited) {
  // A dimension of stride 0 is written once.
  for (int64_t dim = 0; dim < layout.rank(); ++dim) {
    if (layout.stride[dim] == 0 && layout.size[dim] > 1) {
      Layout once = layout;
      once.size[dim] = 1;
      return write_absolute(flat, once, view_value<"slice.Tensor">(edited, dim, 0, 1));
    }
  }
  // Copying as bool turns every byte into 0 or 1, so bytes that another dtype shares with bool
  // travel as uint8.
  const bool mixed = flat.dtype() != layout.dtype;
  const auto carrier = [&](DType dtype) {
    return mixed && dtype == DType::Bool ? DType::UInt8 : dtype;
  };
  const Tensor source = reinterpret(edited, carrier(layout.dtype));
  const Tensor whole = reinterpret(flat, carrier(flat.dtype()));
  if (covers(layout, bytes_of(flat))) {
    return reinterpret(flatten_value(source, layout), whole.dtype());
  }
  const Tensor scattered = scatter_absolute(whole_elements(whole, source.dtype()), layout, source);
  Tensor head = reinterpret(scattered, whole.dtype());
  if (head.size() == whole.size()) {
    return head;
  }
  return invoke<"slice_scatter.default">(whole, head, 0, 0, head.size()[0]);
}

Tensor grow_flat(const Tensor& flat, int64_t bytes) {
  const DType dtype = bytes % item_size(flat.dtype()) == 0 ? flat.dtype() : DType::UInt8;
  Tensor tail = zeros_value(dtype, {(bytes - bytes_of(flat)) / item_size(dtype)});
  if (bytes_of(flat) == 0) {
    return tail;
  }
  return invoke<"cat.default">(Tensors{reinterpret(flat, dtype), tail});
}

}  // namespace viewsmith::functional
