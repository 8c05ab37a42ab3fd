#include "functional/view_step.h"

#include <vector>

namespace viewsmith::functional {
namespace {

Tensor undo_alias(const ViewStep& /*step*/, const Tensor& /*parent*/, const Tensor& edited) {
  return edited;
}

Tensor undo_reshape(const ViewStep& /*step*/, const Tensor& parent, const Tensor& edited) {
  return reshape_value(edited, parent.size());
}

Tensor undo_retype(const ViewStep& /*step*/, const Tensor& parent, const Tensor& edited) {
  return read_through(make_step<"view.dtype">(parent.dtype()), edited);
}

Tensor undo_transpose(const ViewStep& step, const Tensor& /*parent*/, const Tensor& edited) {
  return view_value(step, edited);
}

Tensor undo_permute(const ViewStep& step, const Tensor& /*parent*/, const Tensor& edited) {
  const auto& order = step.get<Dims>("dims");
  const int64_t rank = edited.layout().rank();
  Dims opposite(order.size());
  for (int64_t dim = 0; dim < rank; ++dim) {
    opposite[wrap_dim(order[dim], rank)] = dim;
  }
  return view_value<"permute.default">(edited, opposite);
}

// A scatter operator takes its view's arguments, with the source after the first.
template <OperatorName kScatter>
Tensor undo_by_scatter(const ViewStep& step, const Tensor& parent, const Tensor& edited) {
  Call scatter{&aten<kScatter>(), step.arguments};
  scatter.arguments.insert(scatter.arguments.begin() + 1, TensorSlot{1});
  return dispatch::call(scatter, span_of(Tensors{parent, edited})).front();
}

std::vector<Inverse>& inverse_table() {
  static std::vector<Inverse> by_view = [] {
    std::vector<Inverse> table(operators().size());
    const auto set = [&](std::string_view view, Inverse inverse) {
      table[operator_named(view).id] = std::move(inverse);
    };
    set("alias.default", undo_alias);
    set("detach.default", undo_alias);
    set("view.default", undo_reshape);
    set("squeeze.default", undo_reshape);
    set("squeeze.dim", undo_reshape);
    set("squeeze.dims", undo_reshape);
    set("unsqueeze.default", undo_reshape);
    set("view.dtype", undo_retype);
    set("t.default", undo_transpose);
    set("transpose.int", undo_transpose);
    set("permute.default", undo_permute);
    set("slice.Tensor", undo_by_scatter<"slice_scatter.default">);
    set("select.int", undo_by_scatter<"select_scatter.default">);
    set("diagonal.default", undo_by_scatter<"diagonal_scatter.default">);
    return table;
  }();
  return by_view;
}

}  // namespace

Tensor read_through(const ViewStep& step, const Tensor& parent) {
  if (step.op == &aten<"view.default">()) {
    return reshape_value(parent, step.get<Dims>("size"));
  }
  if (step.op == &aten<"alias.default">() || step.op == &aten<"detach.default">() ||
      (step.op == &aten<"view.dtype">() && step.get<DType>("dtype") == parent.dtype())) {
    return parent;
  }
  return view_value(step, parent);
}

const Inverse& inverse_of(const Operator& view) { return inverse_table()[view.id]; }

dispatch::Registration register_inverse(const Operator& view, Inverse inverse) {
  return {inverse_table()[view.id], std::move(inverse)};
}

}  // namespace viewsmith::functional
