#include "core/ops/planner.h"

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "core/limits.h"

namespace viewsmith {
namespace {

// Leaves room to turn any count, stride or address into bytes, and to add two of them.
constexpr int64_t kMaxReach = int64_t{1} << 58;

void check_size(const Layout& layout) {
  if (layout.rank() > kMaxRank) {
    fail<LimitError>("a tensor of rank {} is above the limit of {}", layout.rank(), kMaxRank);
  }
  if (std::any_of(layout.size.begin(), layout.size.end(), [](int64_t n) { return n < 0; })) {
    fail("size {} has a negative length", to_string(layout.size));
  }
}

// No storage bounds the strides and the offset of an empty tensor, or a stride at size 1.
void check_reach(const Layout& layout) {
  double count = 1;
  auto reach = static_cast<double>(layout.offset);
  for (int64_t dim = 0; dim < layout.rank(); ++dim) {
    const auto length = static_cast<double>(std::max<int64_t>(layout.size[dim], 1));
    count *= length;
    reach += length * static_cast<double>(layout.stride[dim]);
  }
  if (std::max(count, reach) > static_cast<double>(kMaxReach)) {
    layout.numel();  // where this overflows, PyTorch raises too
    fail<LimitError>("{} spans more than the limit of {} elements", to_string(layout), kMaxReach);
  }
}

// The bytes that a new layout needs.
int64_t checked_bytes(const Layout& layout) {
  check_size(layout);
  return required_bytes(layout);
}

void check_numbers_for_tensors(const Call& call) {
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const Parameter& parameter = call.op->schema.parameters[i];
    const auto* number = std::get_if<Scalar>(&call.arguments[i]);
    if (number == nullptr || parameter.type != ParameterType::Tensor) {
      continue;
    }
    if (!call.op->takes_numbers) {
      fail("`{}` must be a tensor, not the number {}", parameter.name, to_string(*number));
    }
    if (parameter.alias.written) {
      fail<LimitError>("`{}` is written, so it must be a tensor, not the number {}", parameter.name,
                       to_string(*number));
    }
  }
}

DType dtype_holding(const Scalar& number) {
  if (number.category() == Category::Bool) {
    return DType::Bool;
  }
  return number.is_float() ? DType::Float64 : DType::Int64;
}

}  // namespace

Plan plan_call(const Call& call, std::span<const TensorFacts> tensors, const MaskCounter& masks) {
  if (!call.op->has_rule()) {
    fail<InternalError>("{} has no result rule", spelled_name(*call.op));
  }
  check_numbers_for_tensors(call);
  Plan plan;
  Planner planner(call, tensors, masks, plan);
  call.op->rule(planner);
  return plan;
}

Planner::Planner(const Call& call, std::span<const TensorFacts> tensors, const MaskCounter& values,
                 Plan& plan)
    : call_(call), op_(call.op), arguments_(tensors), values_(values), plan_(plan) {}

Slot Planner::tensor(std::string_view parameter) {
  const Argument& argument = call_.at(parameter);
  if (const auto* number = std::get_if<Scalar>(&argument)) {
    const Slot wrapped = allocate({dtype_holding(*number), {}, {}, 0});
    compute(wrapped, loops::Fill{*number});
    return wrapped;
  }
  return std::get<TensorSlot>(argument).slot;
}

std::span<const Slot> Planner::tensors(std::string_view parameter) const {
  return span_of(call_.get<TensorSlots>(parameter).slots);
}

loops::Operand Planner::operand(std::string_view parameter) const {
  const Argument& argument = call_.at(parameter);
  if (const auto* number = std::get_if<Scalar>(&argument)) {
    return *number;
  }
  return std::get<TensorSlot>(argument).slot;
}

int64_t Planner::integer_or(std::string_view parameter, int64_t otherwise) const {
  const auto* given = find<Scalar>(parameter);
  return given != nullptr ? given->integer() : otherwise;
}

Dims Planner::dims(std::string_view parameter) const {
  const Argument* argument = call_.find(parameter);
  if (const auto* list = std::get_if<Dims>(argument)) {
    return *list;
  }
  const auto* lone = std::get_if<Scalar>(argument);
  return lone != nullptr ? Dims(1, lone->integer()) : Dims();
}

Slot Planner::written() {
  if (form() == Form::Pure) {
    return kNoSlot;
  }
  return form() == Form::InPlace ? self() : tensor("out");
}

const Layout& Planner::changed_layout(Slot slot) const {
  const TensorFacts& tensor = facts(slot);
  const auto changed = changes_->layouts.find(tensor.object);
  return changed != changes_->layouts.end() ? *changed->second : *tensor.layout;
}

int64_t Planner::storage_bytes(Slot slot) const {
  const TensorFacts& tensor = facts(slot);
  if (changes_) {
    const auto changed = changes_->storage_bytes.find(tensor.storage);
    if (changed != changes_->storage_bytes.end()) {
      return changed->second;
    }
  }
  return tensor.storage_bytes;
}

const Layout* Planner::keep(const Layout& layout) {
  check_reach(layout);
  return first_layouts_.size() < first_layouts_.capacity() ? &first_layouts_.emplace_back(layout)
                                                           : &more_layouts_.emplace_front(layout);
}

// A made tensor is known by the address of its layout, and so is a new storage.
Slot Planner::add_tensor(const Layout& layout, const void* storage, int64_t bytes) {
  const Layout* kept = keep(layout);
  if (storage == nullptr) {
    storage = kept;
    allocated_bytes_ = checked_add(allocated_bytes_, bytes);
    check_byte_limit(allocated_bytes_);
  }
  made_.push_back({kept, kept, storage, bytes});
  return static_cast<Slot>(arguments_.size() + made_.size() - 1);
}

Slot Planner::allocate(const Layout& layout) {
  const Slot slot = add_tensor(layout, nullptr, checked_bytes(layout));
  plan_.steps.emplace_back(steps::Allocate{layout, made_.back().storage_bytes});
  return slot;
}

Slot Planner::view(Slot base, const Layout& layout, bool tracked) {
  const int64_t available = storage_bytes(base);
  if (const int64_t needed = checked_bytes(layout); needed > available) {
    fail("{} needs {} bytes, which is out of bounds for a storage of {}", to_string(layout), needed,
         available);
  }
  const Slot slot = add_tensor(layout, facts(base).storage, available);
  plan_.steps.emplace_back(steps::View{base, layout, tracked});
  return slot;
}

Slot Planner::clone_storage(Slot source) {
  const Slot slot = add_tensor(layout(source), nullptr, storage_bytes(source));
  plan_.steps.emplace_back(steps::CloneStorage{source});
  return slot;
}

void Planner::restride(Slot target, const Layout& layout) {
  const int64_t needed = checked_bytes(layout);
  if (!changes_) {
    changes_ = std::make_unique<Changes>();
  }
  changes_->layouts[facts(target).object] = keep(layout);
  if (needed > storage_bytes(target)) {
    check_byte_limit(needed);
    changes_->storage_bytes[facts(target).storage] = needed;
  }
  plan_.steps.emplace_back(steps::Restride{target, layout, needed});
}

void Planner::rebind(Slot target, Slot source) {
  plan_.steps.emplace_back(steps::Rebind{target, source});
}

Layout Planner::retract_view() {
  Layout layout = std::move(std::get<steps::View>(plan_.steps.back()).layout);
  plan_.steps.pop_back();
  made_.pop_back();
  return layout;
}

void Planner::compute(Slot destination, loops::Loop loop) {
  add_compute(destination, std::move(loop), layout(destination).numel());
}

void Planner::compute(Slot destination, loops::Loop loop, int64_t visits) {
  add_compute(destination, std::move(loop), visits);
}

void Planner::add_compute(Slot destination, loops::Loop&& loop, int64_t visits) {
  if (visits > 0) {
    check_byte_limit(checked_mul(visits, item_size(layout(destination).dtype)));
    plan_.steps.emplace_back(steps::Compute{destination, std::move(loop)});
  }
}

Slots Planner::results_of(const Operator& other, Slot self) {
  const Operator* const outer_op = std::exchange(op_, &other);
  const Slot outer_self = std::exchange(self_, self);
  Slots results;
  plan_.results.swap(results);
  other.rule(*this);
  plan_.results.swap(results);
  op_ = outer_op;
  self_ = outer_self;
  return results;
}

}  // namespace viewsmith
