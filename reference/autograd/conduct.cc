#include "reference/autograd/conduct.h"

#include <algorithm>
#include <array>

#include "core/ops/rules/rules.h"
#include "core/overlap.h"
#include "reference/positions.h"

namespace viewsmith::reference {
namespace {

constexpr std::string_view kAnyParameter = "*";

struct Saving {
  std::array<std::string_view, 6> stems;
  std::string_view differentiated;
  std::array<std::string_view, 4> saved;
};

// Found by overwriting each tensor of each overload in turn: reference/pytorch/gradients.py holds
// them against PyTorch. An in-place foreach call saves for each member what its plain call would.
// clang-format off
constexpr auto kSavings = std::to_array<Saving>({
    {{"mul", "div"}, "self", {"other"}},
    {{"mul"}, "other", {"self"}},
    {{"div", "remainder"}, "other", {"self", "other"}},
    {{"abs", "reflection_pad1d", "reflection_pad2d", "reflection_pad3d"}, "*", {"self"}},
    {{"relu"}, "*", {"result"}},
    {{"clamp", "clamp_min", "clamp_max"}, "*", {"self", "min", "max"}},
    {{"minimum", "maximum", "min", "max"}, "*", {"self", "other"}},
    {{"addcmul"}, "tensor1", {"tensor2"}},
    {{"addcmul"}, "tensor2", {"tensor1"}},
    {{"addcdiv"}, "*", {"tensor2"}},
    {{"addcdiv"}, "tensor2", {"tensor1"}},
    {{"lerp"}, "*", {"weight", "weights"}},
    {{"lerp"}, "weight", {"self", "end"}},
    {{"lerp"}, "weights", {"self", "tensors1"}},
    {{"where"}, "*", {"condition"}},
    {{"masked_fill", "masked_scatter"}, "*", {"mask"}},
    {{"masked_select"}, "*", {"self", "mask"}},
    {{"index", "index_put", "embedding"}, "*", {"indices"}},
    {{"index_select", "index_fill", "index_copy", "scatter", "put"}, "*", {"index"}},
    {{"index_copy", "index_add", "put"}, "source", {"index", "source"}},
    {{"scatter_add"}, "src", {"index"}},
    {{"gather", "take"}, "*", {"self", "index"}},
    {{"scatter_reduce"}, "*", {"self", "index", "src", "result"}},
    {{"index_reduce"}, "*", {"self", "index", "source", "result"}},
    {{"amax", "amin", "aminmax"}, "*", {"self", "result", "positions"}},
    {{"sort"}, "*", {"positions"}},
    {{"cummax", "cummin"}, "*", {"self", "positions"}},
    {{"mm", "bmm"}, "self", {"mat2"}},
    {{"mm", "bmm"}, "mat2", {"self"}},
    {{"addmm"}, "mat1", {"mat2"}},
    {{"addmm"}, "mat2", {"mat1"}},
    {{"baddbmm"}, "batch1", {"batch2"}},
    {{"baddbmm"}, "batch2", {"batch1"}},
});
// clang-format on

bool has_stem(const Operator& op, std::initializer_list<std::string_view> stems) {
  return std::ranges::find(stems, op.stem) != stems.end();
}

std::string_view plain_stem(const Operator& op) {
  constexpr std::string_view kPrefix = "_foreach_";
  return std::string_view(op.stem).substr(op.family == Family::Foreach ? kPrefix.size() : 0);
}

bool is_logical(const Operator& op) { return op.stem.starts_with("logical_"); }

bool has_no_derivative(const Operator& op) {
  if (op.stem == "copy" || op.stem == "_foreach_zero") {
    return op.form == Form::Pure;
  }
  return has_stem(op,
                  {"detach_copy", "resize", "resize_as", "set", "floor_divide", "_foreach_copy"}) ||
         (op.stem == "scatter" && op.schema.find("reduce")) ||
         &op == &aten<"remainder.Scalar_Tensor">();
}

const Tensor* tensor_for(const Call& call, std::span<const TensorPtr> tensors,
                         std::string_view parameter) {
  const auto* given = std::get_if<TensorSlot>(call.find(parameter));
  return given != nullptr ? tensors[given->slot].get() : nullptr;
}

bool wants_gradient(const Tensor* tensor) {
  return tensor != nullptr && tensor->variable->requires_grad();
}

bool is_set(const Call& call, std::string_view flag) {
  const auto* given = std::get_if<Scalar>(call.find(flag));
  return given != nullptr && given->truth();
}

bool is_negative(const Number& number) { return integer_of(number) < 0; }

// Eager's formula raises or is wrong for some of these calls, so the true derivative is no promise.
bool has_unsound_formula(const Call& call, std::span<const TensorPtr> tensors) {
  const Operator& op = *call.op;
  if (op.stem.starts_with("reflection_pad") || op.stem == "pad") {
    const auto& padding = call.get<Dims>(op.stem == "pad" ? "pad" : "padding");
    return std::ranges::any_of(padding, [](int64_t width) { return width < 0; });
  }
  if (has_stem(op, {"addcmul", "addcdiv"})) {  // it scales a factor in that one's own dtype
    const auto is_real = [](const TensorPtr& each) { return is_float(each->layout.dtype); };
    return !std::ranges::all_of(tensors, is_real);
  }
  if (op.family ==
      Family::ViewScatter) {  // the result keeps an overlap, and its formula ignores it
    const Layout& self = tensor_for(call, tensors, "self")->layout;
    return overlaps_itself(self) && !has_broadcast_dim(self);
  }
  if (op.stem == "narrow_copy") {
    return call.integer("start") < 0;
  }
  if (op.stem == "index_fill" && wants_gradient(tensor_for(call, tensors, "value"))) {
    const Tensor& index = *tensor_for(call, tensors, "index");
    return index.storage->holds_any(index.layout, is_negative);
  }
  if (op.family == Family::Foreach && op.form == Form::Pure) {
    return op.stem == "_foreach_addcdiv" || wants_gradient(tensor_for(call, tensors, "other"));
  }
  return is_logical(op) || has_stem(op, {"_reshape_alias", "_reshape_alias_copy", "slice_inverse",
                                         "scatter_reduce", "index_reduce"});
}

}  // namespace

bool is_differentiable(const Operator& op) {
  const bool compares = op.element && is_comparison(*op.element);
  return op.family != Family::Factory && op.family != Family::Assertion && !op.has(Tag::Retypes) &&
         !has_stem(op, {"detach", "argmax", "argmin"}) && (!compares || op.form == Form::InPlace);
}

bool is_differentiable(const Operator& op, const Parameter& parameter) {
  if (parameter.name == "other") {
    return op.family != Family::Composite && !is_logical(op);  // a composite takes only its layout
  }
  return parameter.name != "source" || &op != &aten<"set_.source_Tensor_storage_offset">();
}

bool may_give_integers(const Operator& op) {
  return has_stem(op, {"to", "_to_copy", "type_as", "copy"}) || has_no_derivative(op) ||
         (op.family == Family::Reduction && op.schema.returns.size() == 2);
}

bool refuses_gradients(const Operator& op) {
  return op.rule != rules::copied_out && is_differentiable(op) && !has_no_derivative(*op.pure) &&
         op.family != Family::ViewCopy;
}

std::vector<std::string_view> saved_for(const Call& call, std::string_view differentiated) {
  const Operator& op = *call.op;
  if (op.stem == "pad" && call.get<std::string>("mode") == "reflect") {
    return {"self"};
  }
  std::vector<std::string_view> saved;
  if (op.family == Family::Foreach && op.form == Form::Pure) {
    if (!has_stem(op, {"_foreach_neg", "_foreach_sign"}) && !op.schema.find("weight")) {
      for (const Parameter& parameter : op.schema.parameters) {
        saved.emplace_back(parameter.name);
      }
    }
    return saved;
  }
  if (has_stem(op, {"min", "max"}) && !op.schema.find("other")) {
    return op.schema.find("dim") ? std::vector<std::string_view>{"positions"}
                                 : std::vector<std::string_view>{"self", "result"};
  }
  for (const Saving& row : kSavings) {
    if (std::ranges::count(row.stems, plain_stem(op)) > 0 &&
        (row.differentiated == kAnyParameter || row.differentiated == differentiated)) {
      saved.insert(saved.end(), row.saved.begin(), std::ranges::find(row.saved, ""));
    }
  }
  return saved;
}

Obstacle obstacle_in(const Call& call, std::span<const TensorPtr> tensors) {
  const Operator& op = *call.op;
  if (has_no_derivative(op)) {
    return {Status::Error, "eager has no derivative for it"};
  }
  const Tensor* source = tensor_for(call, tensors, "src");
  if (op.family == Family::Indexed && wants_gradient(source) &&
      source->layout.size != tensor_for(call, tensors, "index")->layout.size) {
    return {Status::Undefined, "eager has a gradient only for a `src` of the size of `index`"};
  }
  if (is_set(call, "sparse") || is_set(call, "sparse_grad") || is_set(call, "scale_grad_by_freq") ||
      call.integer_or("padding_idx", -1) != -1) {
    return {Status::Undefined, "it asks for another gradient than the derivative"};
  }
  if (has_unsound_formula(call, tensors)) {
    return {Status::Ok, "eager's formula is not always the derivative"};
  }
  return {};
}

bool trips_an_assertion(const Call& call, std::span<const TensorPtr> tensors) {
  if (call.op->stem != "as_strided_scatter") {
    return false;
  }
  const Tensor* self = tensor_for(call, tensors, "self");
  return wants_gradient(self) && !is_contiguous(self->layout);
}

double share_at_tie(const Call& call) {
  if (has_stem(*call.op, {"max", "min"}) && call.find("dim") != nullptr) {
    return 1;  // the element whose position it gives
  }
  const bool has_numbers = std::ranges::count_if(call.arguments, [](const Argument& argument) {
                             return std::holds_alternative<TensorSlot>(argument);
                           }) == 1;
  return call.op->element == Element::Clamp && has_numbers ? 0 : 0.5;
}

}  // namespace viewsmith::reference
