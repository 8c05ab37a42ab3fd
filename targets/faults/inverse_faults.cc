// Faults that replace a view's inverse.

#include <algorithm>

#include "functional/flat_buffer.h"
#include "functional/view_step.h"
#include "targets/faults/fault.h"

namespace viewsmith::faults {
namespace {

using dispatch::invoke;
using dispatch::Tensor;
using functional::Inverse;
using functional::ViewStep;

using WrongInverse = Tensor (*)(const ViewStep&, const Tensor& parent, const Tensor& edited,
                                const Inverse& real);

template <OperatorName kView, WrongInverse kWrong>
void plant_inverse(Planted& planted) {
  planted.add(functional::register_inverse(
      aten<kView>(), [real = functional::inverse_of(aten<kView>())](
                         const ViewStep& step, const Tensor& parent, const Tensor& edited) {
        return kWrong(step, parent, edited, real);
      }));
}

Tensor scatter_windows_into_zeros(const ViewStep& step, const Tensor& parent, const Tensor& edited,
                                  const Inverse& /*real*/) {
  const Tensor zeros = functional::zeros_value(parent.dtype(), parent.size());
  const Layout windows = dispatch::call(step, {&zeros, 1}).front().layout();
  const Tensor flat = functional::flatten_value(zeros, zeros.layout());
  return functional::reshape_value(functional::write_absolute(flat, windows, edited),
                                   parent.size());
}

Tensor add_summed_difference(const ViewStep& /*step*/, const Tensor& parent, const Tensor& edited,
                             const Inverse& /*real*/) {
  const Tensor before = functional::cast_value(parent, DType::Float64);
  Tensor change = invoke<"sub.Tensor">(functional::cast_value(edited, DType::Float64), before);
  const int64_t added = edited.layout().rank() - parent.layout().rank();
  for (int64_t dim = 0; dim < edited.layout().rank(); ++dim) {
    if (dim < added || parent.size()[dim - added] == 1) {
      change = invoke<"sum.dim_IntList">(change, Dims{dim}, true);
    }
  }
  const Tensor after =
      invoke<"add.Tensor">(before, functional::reshape_value(change, parent.size()));
  return functional::cast_value(after, parent.dtype());
}

Tensor pack_stepped_slice(const ViewStep& step, const Tensor& parent, const Tensor& edited,
                          const Inverse& real) {
  if (step.integer("step") == 1) {
    return real(step, parent, edited);
  }
  const int64_t dim = wrap_dim(step.integer("dim"), parent.layout().rank());
  const auto* given = std::get_if<Scalar>(&step.at("start"));
  int64_t start = given != nullptr ? given->integer() : 0;
  start = std::max<int64_t>(start < 0 ? start + parent.size()[dim] : start, 0);
  return invoke<"slice_scatter.default">(parent, edited, dim, start, start + edited.size()[dim]);
}

Tensor mirror_negative_index(const ViewStep& step, const Tensor& parent, const Tensor& edited,
                             const Inverse& real) {
  const int64_t index = step.integer("index");
  return real(with_argument(step, "index", Scalar(index < 0 ? -index - 1 : index)), parent, edited);
}

Tensor permute_again(const ViewStep& step, const Tensor& parent, const Tensor& edited,
                     const Inverse& /*real*/) {
  return functional::reshape_value(functional::view_value(step, edited), parent.size());
}

Tensor mirror_diagonal(const ViewStep& step, const Tensor& parent, const Tensor& edited,
                       const Inverse& real) {
  const int64_t rank = parent.layout().rank();
  const int64_t rows = parent.size()[wrap_dim(step.integer("dim1"), rank)];
  const int64_t columns = parent.size()[wrap_dim(step.integer("dim2"), rank)];
  const int64_t offset = step.integer("offset");
  return real(with_argument(step, "offset", Scalar(rows == columns ? -offset : offset)), parent,
              edited);
}

Tensor skip_if_same_size(const ViewStep& step, const Tensor& parent, const Tensor& edited,
                         const Inverse& real) {
  return edited.size() == parent.size() ? edited : real(step, parent, edited);
}

Tensor convert_values(const ViewStep& /*step*/, const Tensor& parent, const Tensor& edited,
                      const Inverse& /*real*/) {
  return functional::cast_value(edited, parent.dtype());
}

}  // namespace

std::vector<Fault> inverse_faults() {
  return {
      {"unfold-inverse-zeroes-gaps", "a write through unfold zeroes what no window covers",
       plant_inverse<"unfold.default", scatter_windows_into_zeros>},
      {"expand-inverse-sums", "a write through expand is undone by adding up the differences",
       plant_inverse<"expand.default", add_summed_difference>},
      {"slice-inverse-drops-step", "a write through a slice with a step lands packed",
       plant_inverse<"slice.Tensor", pack_stepped_slice>},
      {"select-inverse-mirrors", "a write through a negative select counts from the front",
       plant_inverse<"select.int", mirror_negative_index>},
      {"permute-inverse-repeats",
       "a permutation is taken for its own inverse (write + permute + cycle of three dimensions)",
       plant_inverse<"permute.default", permute_again>},
      {"diagonal-inverse-mirrors",
       "a write lands on the opposite diagonal (write + diagonal + offset + square)",
       plant_inverse<"diagonal.default", mirror_diagonal>},
      {"square-transpose-not-undone",
       "a transpose that keeps the size is taken for a no-op (write + transpose + equal sizes)",
       plant_inverse<"transpose.int", skip_if_same_size>},
      {"dtype-inverse-converts", "a write through a dtype view converts values instead of bits",
       plant_inverse<"view.dtype", convert_values>},
  };
}

}  // namespace viewsmith::faults
