#include "fuzz/minimizer/input_plan.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/ops/caller.h"
#include "core/program/callers.h"
#include "fuzz/minimizer/call_plans.h"
#include "fuzz/minimizer/surgery.h"

namespace viewsmith::minimizer {
namespace {

// Larger tensors are left to the statements that make them: nobody wants to read their literals.
constexpr int64_t kMaxLiteralBytes = int64_t{1} << 20;

int64_t length_in(const Bytes& pool, DType dtype) {
  return static_cast<int64_t>(pool.size()) / item_size(dtype);
}

// The tensor that fills a pool. It requires grad if one of the inputs on it does.
WrittenInput add_base(Function& inputs, const InputPlan& plan, size_t number, const Bytes& pool,
                      DType dtype, const Dims& size) {
  std::vector<Scalar> values;
  values.reserve(length_in(pool, dtype));
  for (int64_t i = 0; i < length_in(pool, dtype); ++i) {
    values.push_back(decode_element(dtype, pool.data() + i * item_size(dtype)));
  }
  bool requires_grad = false;
  bool is_leaf = true;
  for (const PlannedInput& input : plan.inputs) {
    if (input.pool == number && input.requires_grad && is_float(dtype)) {
      requires_grad = true;
      is_leaf = is_leaf && input.is_leaf;
    }
  }
  using Bound = BoundCall<ValueId>;
  const ValueId literal = inputs.add_call(
      Bound(requires_grad ? leaf_operator() : literal_operator(), std::move(values), size, dtype));
  const ValueId base = is_leaf ? literal : inputs.add_call(Bound(aten<"clone.default">(), literal));
  return {base, base, requires_grad ? std::optional(literal) : std::nullopt};
}

bool fills(const Layout& layout, const Bytes& pool) {
  return layout == contiguous_layout(layout.dtype, layout.size) &&
         layout.numel() * item_size(layout.dtype) == static_cast<int64_t>(pool.size());
}

// A literal cannot show the sizes that follow a 0.
bool is_spellable(const Dims& size) {
  return size.empty() || std::find(size.begin(), size.end() - 1, 0) == size.end() - 1;
}

ValueId add_view_of(Function& inputs, ValueId flat, const Bytes& pool, const Layout& layout) {
  using Bound = BoundCall<ValueId>;
  if (fills(layout, pool)) {
    return inputs.add_call(Bound(aten<"view.default">(), flat, layout.size));
  }
  if (layout.rank() == 1 && layout.size[0] > 0 && layout.stride[0] > 0) {
    const int64_t end = layout.offset + (layout.size[0] - 1) * layout.stride[0] + 1;
    return inputs.add_call(
        Bound(aten<"slice.Tensor">(), flat, 0, layout.offset, end, layout.stride[0]));
  }
  return inputs.add_call(
      Bound(aten<"as_strided.default">(), flat, layout.size, layout.stride, layout.offset));
}

// Builds every input on one storage.
void write_pool(Function& inputs, const InputPlan& plan, size_t number,
                std::vector<WrittenInput>& written) {
  std::vector<size_t> users;
  for (size_t i = 0; i < plan.inputs.size(); ++i) {
    if (plan.inputs[i].pool == number && !plan.inputs[i].same_as) {
      users.push_back(i);
    }
  }
  if (users.empty()) {
    return;
  }
  Bytes pool = plan.pools[number];
  const Layout& first = plan.inputs[users[0]].layout;
  const bool stays_a_view = users.size() == 1 && plan.inputs[users[0]].stays_a_view;
  if (users.size() == 1 && !stays_a_view && fills(first, pool) && is_spellable(first.size)) {
    written[users[0]] = add_base(inputs, plan, number, pool, first.dtype, first.size);
    return;
  }
  DType dtype = first.dtype;
  for (const size_t user : users) {
    const DType own = plan.inputs[user].layout.dtype;
    const auto width = static_cast<size_t>(item_size(own));
    pool.resize((pool.size() + width - 1) / width * width);
    dtype = dtype == DType::Bool ? own : dtype;  // a bool literal cannot hold other bytes
  }
  const WrittenInput whole =
      add_base(inputs, plan, number, pool, dtype, Dims{length_in(pool, dtype)});
  bool base_is_taken = stays_a_view;
  for (const size_t user : users) {
    const Layout& layout = plan.inputs[user].layout;
    const bool is_whole = layout.rank() == 1 && fills(layout, pool);
    ValueId& tensor = (written[user] = whole).tensor;
    if (layout.dtype != dtype) {
      tensor = inputs.add_call(BoundCall<ValueId>(aten<"view.dtype">(), tensor, layout.dtype));
    } else if (whole.leaf && !plan.inputs[user].requires_grad) {
      tensor = inputs.add_call(BoundCall<ValueId>(aten<"detach.default">(), tensor));
    }
    if (!is_whole || (tensor == whole.base && std::exchange(base_is_taken, true))) {
      tensor = add_view_of(inputs, tensor, pool, layout);
    }
  }
}

// Dense, with the dimensions in the same order in memory.
Layout repacked(const Layout& layout) {
  Dims order(layout.size.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t dim) { return std::pair(-layout.stride[dim], dim); });
  Layout packed = contiguous_layout(layout.dtype, layout.size);
  int64_t stride = 1;
  for (auto dim = order.rbegin(); dim != order.rend(); ++dim) {
    packed.stride[*dim] = stride;
    stride *= std::max<int64_t>(layout.size[*dim], 1);
  }
  return packed;
}

// The program up to a statement of `forward`. It has no `main`.
Program prefix_of(const Program& program, size_t length, std::vector<ValueId> returns) {
  const Function& whole = program.forward();
  Program prefix;
  prefix.functions.assign(program.functions.begin(), program.functions.end() - 1);
  prefix.functions.push_back(
      {.name = whole.name,
       .parameters = whole.parameters,
       .body = {whole.body.begin(), whole.body.begin() + static_cast<ptrdiff_t>(length)},
       .returns = std::move(returns),
       .value_names = std::vector<std::string>(whole.value_names.size())});
  return prefix;
}

std::optional<ObservedTensor> value_in_call(const Program& program, size_t call, ValueId value,
                                            size_t position) {
  Observation seen =
      reference::run(program.has_main() ? prefix_of(call_alone(program, call), position, {value})
                                        : prefix_of(program, position, {value}));
  if (seen.status != Status::Ok || seen.outputs.size() != 1) {
    return std::nullopt;
  }
  return std::move(seen.outputs[0]);
}

std::optional<InputPlan> plan_copy(const ObservedTensor& tensor, bool keep_layout) {
  const Layout layout =
      keep_layout ? tensor.layout : contiguous_layout(tensor.layout.dtype, tensor.layout.size);
  if (std::max(required_bytes(layout), std::ssize(tensor.elements)) > kMaxLiteralBytes) {
    return std::nullopt;
  }
  std::vector<Scalar> values;
  values.reserve(static_cast<size_t>(layout.numel()));
  for (int64_t i = 0; i < layout.numel(); ++i) {
    values.push_back(tensor.value(i));
  }
  InputPlan plan{.inputs = {{.requires_grad = tensor.requires_grad}}};
  plan.relocate(plan.inputs[0], layout, values);
  return plan;
}

}  // namespace

PlannedInput* InputPlan::find(ValueId parameter) {
  const auto found = std::ranges::find(inputs, parameter, &PlannedInput::parameter);
  return found == inputs.end() ? nullptr : &*found;
}

std::vector<Scalar> InputPlan::values(const PlannedInput& input) const {
  const DType dtype = input.layout.dtype;
  std::vector<Scalar> values;
  for (const int64_t offset : element_offsets(input.layout)) {
    values.push_back(decode_element(dtype, pools[input.pool].data() + offset * item_size(dtype)));
  }
  return values;
}

void InputPlan::set_values(const PlannedInput& input, const std::vector<Scalar>& values) {
  const DType dtype = input.layout.dtype;
  const std::vector<int64_t> offsets = element_offsets(input.layout);
  for (size_t i = 0; i < std::min(offsets.size(), values.size()); ++i) {
    encode_element(dtype, values[i], pools[input.pool].data() + offsets[i] * item_size(dtype));
  }
}

void InputPlan::relocate(PlannedInput& input, const Layout& layout,
                         const std::vector<Scalar>& values) {
  Bytes pool(static_cast<size_t>(required_bytes(layout)));
  for (int64_t i = 0; i < length_in(pool, layout.dtype); ++i) {
    encode_element(layout.dtype, counting_value(layout.dtype, i),
                   pool.data() + i * item_size(layout.dtype));
  }
  for (PlannedInput& other : inputs) {
    if (other.same_as && &inputs[*other.same_as] == &input) {
      other.same_as.reset();
    }
  }
  input.pool = pools.size();
  input.layout = layout;
  input.same_as.reset();
  pools.push_back(std::move(pool));
  set_values(input, values);
}

void InputPlan::reshape(PlannedInput& input, const Layout& layout) {
  const bool fits = required_bytes(layout) <= std::ssize(pools[input.pool]);
  if (!is_packed(input) && fits) {
    input.layout = layout;
    return;
  }
  const Layout packed =
      is_contiguous(input.layout) ? contiguous_layout(layout.dtype, layout.size) : repacked(layout);
  const bool grows = layout.numel() > input.layout.numel();
  relocate(input, packed,
           values(fits && !grows ? PlannedInput{.pool = input.pool, .layout = layout} : input));
}

bool InputPlan::is_shared(const PlannedInput& input) const {
  return std::ranges::count(inputs, input.pool, &PlannedInput::pool) > 1;
}

bool InputPlan::is_packed(const PlannedInput& input) const {
  return !is_shared(input) && is_dense(input.layout) &&
         input.layout.numel() == length_in(pools[input.pool], input.layout.dtype);
}

std::vector<int64_t> element_offsets(const Layout& layout) {
  std::vector<int64_t> offsets{layout.offset};
  for (size_t dim = 0; dim < layout.size.size(); ++dim) {
    std::vector<int64_t> finer;
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < layout.size[dim]; ++i) {
        finer.push_back(offset + i * layout.stride[dim]);
      }
    }
    offsets = std::move(finer);
  }
  return offsets;
}

Scalar counting_value(DType dtype, int64_t position) {
  return dtype == DType::Bool ? Scalar(position % 2 == 0) : Scalar(position % 100 + 1);
}

std::vector<WrittenInput> write_plan(Function& function, const InputPlan& plan) {
  std::vector<WrittenInput> written(plan.inputs.size());
  std::vector<bool> is_written(plan.pools.size());
  for (size_t i = 0; i < plan.inputs.size(); ++i) {
    const PlannedInput& input = plan.inputs[i];
    if (input.same_as) {
      written[i] = written[*input.same_as];
    } else if (!is_written[input.pool]) {
      is_written[input.pool] = true;
      write_pool(function, plan, input.pool, written);
    }
  }
  return written;
}

std::optional<InputPlan> read_inputs(const Program& program, size_t call) {
  if (program.has_main() && call >= forward_calls(program).size()) {
    return std::nullopt;
  }
  Observation seen = reference::run_recorded(program.has_main() ? set_up_of_call(program, call)
                                                                : prefix_of(program, 0, {}));
  const auto is_large = [](const Bytes& bytes) { return std::ssize(bytes) > kMaxLiteralBytes; };
  if (seen.status != Status::Ok || seen.inputs.size() != program.forward().parameters.size() ||
      std::ranges::any_of(seen.storages, is_large) ||
      std::ranges::any_of(seen.inputs, is_large, &ObservedTensor::elements)) {
    return std::nullopt;
  }
  InputPlan plan{.pools = std::move(seen.storages)};
  const std::vector<TensorState>& inputs = seen.record->inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto first = static_cast<size_t>(
        std::ranges::find(inputs, inputs[i].object, &TensorState::object) - inputs.begin());
    plan.inputs.push_back({.parameter = program.forward().parameters[i],
                           .pool = static_cast<size_t>(seen.inputs[i].storage),
                           .layout = seen.inputs[i].layout,
                           .same_as = first < i ? std::optional(first) : std::nullopt,
                           .requires_grad = seen.inputs[i].requires_grad,
                           .is_leaf = program.has_main() && seen.record->calls[0].is_leaf[i]});
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    PlannedInput& input = plan.inputs[i];
    input.stays_a_view =
        !plan.is_shared(input) && fills(input.layout, plan.pools[input.pool]) &&
        std::ranges::any_of(seen.record->events, [&](const Event& event) {
          return event.kind == Event::Kind::View && event.tensor.object == inputs[i].object;
        });
  }
  return plan;
}

bool replan_inputs(Program& program, const std::function<bool(InputPlan&)>& change,
                   std::optional<size_t> only_call) {
  if (program.has_main()) {
    return replan_calls(program, change, only_call);
  }
  std::optional<InputPlan> plan = read_inputs(program);
  if (!plan || !change(*plan)) {
    return false;
  }
  Function inputs{.name = program.inputs().name};
  for (const WrittenInput& input : write_plan(inputs, *plan)) {
    inputs.returns.push_back(input.tensor);
  }
  program.inputs() = std::move(inputs);
  return true;
}

// The other inputs stay as they are written.
ValueId add_input(Program& program, const std::function<const InputPlan&(size_t call)>& plan_for) {
  for (size_t call = 0, count = forward_calls(program).size(); call < count; ++call) {
    append_argument(program, call, plan_for(call));
  }
  if (!program.has_main()) {
    const ValueId tensor = write_plan(program.inputs(), plan_for(0)).front().tensor;
    program.inputs().returns.push_back(tensor);
  }
  Function& forward = program.forward();
  return forward.parameters.emplace_back(forward.add_value());
}

std::optional<ObservedTensor> value_before(const Program& program, ValueId value, size_t position) {
  return value_in_call(program, 0, value, position);
}

std::optional<ValueId> copy_to_input(Program& program, ValueId value, size_t position,
                                     bool keep_layout) {
  std::vector<InputPlan> plans;
  for (size_t call = 0; call < std::max<size_t>(forward_calls(program).size(), 1); ++call) {
    const std::optional<ObservedTensor> seen = value_in_call(program, call, value, position);
    std::optional<InputPlan> plan = seen ? plan_copy(*seen, keep_layout) : std::nullopt;
    if (!plan) {
      return std::nullopt;
    }
    plans.push_back(std::move(*plan));
  }
  return add_input(program, [&](size_t call) -> const InputPlan& { return plans[call]; });
}

bool lift_to_input(Program& program, ValueId id, bool keep_layout) {
  Function& forward = program.forward();
  const Statement* statement = find_statement(forward, id);
  if (statement == nullptr || returns_list(*statement)) {
    return false;
  }
  const ptrdiff_t position = statement - forward.body.data();
  const std::optional<ValueId> input =
      copy_to_input(program, id, static_cast<size_t>(position) + 1, keep_layout);
  if (input) {
    forward.body.erase(forward.body.begin() + position);
    replace_uses(forward, id, *input);
  }
  return input.has_value();
}

}  // namespace viewsmith::minimizer
