// Faults that replace a kernel, on the CPU and on CUDA.

#include "targets/faults/fault.h"

namespace viewsmith::faults {
namespace {

using dispatch::invoke;
using dispatch::Tensor;
using dispatch::Tensors;
using dispatch::TensorSpan;

// A dense tensor's elements in the order of memory, as a loop that ignores strides meets them.
Tensor in_memory_order(const Tensor& tensor) {
  if (!is_dense(tensor.layout())) {
    return tensor;
  }
  return invoke<"as_strided.default">(tensor, tensor.size(), contiguous_strides(tensor.size()));
}

Tensors multiply_without_strides(const Call& call, TensorSpan tensors, const RealKernel& real) {
  if (tensors.size() == 2 && tensors[0].size() == tensors[1].size() &&
      is_contiguous(tensors[0].layout())) {
    return real(call, span_of(Tensors{tensors[0], in_memory_order(tensors[1])}));
  }
  return real(call, tensors);
}

Tensors argmax_without_strides(const Call& call, TensorSpan tensors, const RealKernel& real) {
  if (!std::holds_alternative<None>(call.at("dim"))) {
    return real(call, tensors);
  }
  const Tensor source = in_memory_order(tensors[0]);
  return real(call, {&source, 1});
}

Tensors concatenate_from_storage_start(const Call& call, TensorSpan tensors,
                                       const RealKernel& real) {
  Tensors sources(tensors.begin(), tensors.end());
  for (Tensor& source : sources) {
    if (is_contiguous(source.layout())) {
      source = invoke<"as_strided.default">(source, source.size(), source.layout().stride, 0);
    }
  }
  return real(call, span_of(sources));
}

// Gathers, adds and assigns, so a repeated index keeps only its last term.
Tensors accumulate_without_repeats(const Call& call, TensorSpan tensors, const RealKernel& real) {
  if (!call.get<Scalar>("accumulate").truth()) {
    return real(call, tensors);
  }
  const Call assign = with_argument(call, "accumulate", Scalar(false));
  Tensors onto_zeros(tensors.begin(), tensors.end());
  onto_zeros[0] = invoke<"zeros_like.default">(tensors[0]);
  const Tensor terms = real(assign, span_of(onto_zeros)).front();
  return {invoke<"add_.Tensor">(terms, tensors[0])};
}

template <KernelWrapper kWrong, OperatorName kOp>
void plant_on_devices(Planted& planted) {
  plant_kernels<dispatch::Key::CPU, kWrong, kOp>(planted);
  plant_kernels<dispatch::Key::CUDA, kWrong, kOp>(planted);
}

}  // namespace

std::vector<Fault> kernel_faults() {
  return {
      {.name = "mul-ignores-strides",
       .description =
           "a flat loop is taken (mul + equal sizes + contiguous first + permuted second)",
       .plant = plant_on_devices<multiply_without_strides, "mul.Tensor">,
       .target = "cpu"},
      {.name = "argmax-in-memory-order",
       .description = "the position counts in memory (argmax + no dimension + permuted argument)",
       .plant = plant_on_devices<argmax_without_strides, "argmax.default">,
       .target = "cpu"},
      {.name = "cat-ignores-offset",
       .description = "a source is read from its storage's start (cat + contiguous + offset)",
       .plant = plant_on_devices<concatenate_from_storage_start, "cat.default">,
       .target = "cpu"},
      {.name = "accumulate-loses-repeats",
       .description = "only the last term is added (index_put + accumulate + repeated index)",
       .plant = plant_on_devices<accumulate_without_repeats, "index_put.default">,
       .target = "cpu"},
  };
}

}  // namespace viewsmith::faults
