#include "fuzz/generator/builder.h"

#include <algorithm>
#include <array>
#include <string>

#include "core/ops/caller.h"
#include "core/overlap.h"
#include "core/program/effects.h"
#include "fuzz/generator/narrowing.h"
#include "fuzz/generator/unused.h"

namespace viewsmith::generator {
namespace {

constexpr size_t kMostVisible = 40;
constexpr int kCalleeStatements = 8;
constexpr int kCalleeOverdraft = 8;
constexpr std::ptrdiff_t kRecentWrites = 12;

// Products of two such numbers are exact in float32, and each is exact in every dtype but int8.
constexpr int64_t kLargestStart = 150;

template <class Writes>
auto recent(Writes& writes) {
  return writes.end() - std::min(kRecentWrites, std::ssize(writes));
}

bool reads_elements(const Operator& op) {
  return op.family != Family::View && op.family != Family::Composite &&
         op.family != Family::Metadata && op.family != Family::Factory;
}

std::string parameter_name(size_t position) {
  constexpr std::array kNames{"x", "y", "z", "u", "v", "w"};
  return position < kNames.size() ? kNames[position] : text("x{}", position);
}

// Where in its storage the element at a row-major position lies.
int64_t offset_at(const Layout& layout, int64_t position) {
  int64_t offset = layout.offset;
  for (int64_t dim = layout.rank() - 1; dim >= 0; --dim) {
    offset += position % layout.size[dim] * layout.stride[dim];
    position /= layout.size[dim];
  }
  return offset;
}

Policy policy_within(const Scope* scope, Dice& dice, CallerKind caller, Policy policy) {
  if (caller.has_main()) {
    add_caller(dice, caller, policy);
  }
  if (scope != nullptr) {
    narrow_policy(dice, *scope, policy);
  }
  return policy;
}

}  // namespace

bool overlap(const Variable* a, const Variable* b) {
  return a != nullptr && b != nullptr && a->storage() == b->storage() &&
         share_bytes(a->layout(), b->layout());
}

bool overlaps_any(const Variable* tensor, const Variables& others) {
  return std::ranges::any_of(others, [&](const Variable* other) { return overlap(tensor, other); });
}

Builder::Builder(Choices& choices, int ops, bool with_mechanisms, int64_t most_elements,
                 bool records, const Scope* scope, CallerKind caller)
    : dice(choices),
      policy(policy_within(scope, dice, caller, draw_policy(dice, with_mechanisms, most_elements))),
      scope_(scope),
      // The last habit tends to overdraw by one.
      ops_(ops < 6 ? ops : ops - 1),
      overdraft_(std::clamp(ops / 2, 1, 3)),
      record_(records ? std::make_shared<RunRecord>() : nullptr) {
  program_.inputs().body.reserve(8);
  program_.forward().body.reserve(ops + overdraft_);
  program_.forward().value_names.reserve(ops + 8);
  program_.inputs().value_names.reserve(8);
  visible_.reserve(kMostVisible);
  written_.reserve(kRecentWrites);
  unread_.reserve(kRecentWrites);
  if (policy.overwrites_saved) {
    session_.allow_overwriting_saved(true);
  }
}

Builder::Builder(Builder& caller, const Variables& arguments, const std::vector<bool>& writable)
    : dice(caller.dice),
      policy(policy_for_callee(caller.policy)),
      in_custom_operator(caller.in_custom_operator),
      scope_(caller.scope_),
      ops_(kCalleeStatements),
      overdraft_(kCalleeOverdraft),
      next_number_(caller.next_number_),
      depth_(caller.depth_ + 1),
      callers_mode_(caller.effective_mode()),
      library_(caller.library_) {
  begin_forward(replicate(caller, arguments));
  for (size_t i = 0; i < arguments.size(); ++i) {
    variables_[i].read_only = !writable[i];
  }
  set_mode(GradMode::Enabled);
}

// Tensors of one dtype that share a storage go on sharing one.
Variables Builder::replicate(const Builder& caller, const Variables& arguments) {
  Variables pools;
  Variables replicas;
  for (const Variable* argument : arguments) {
    const auto shares = [&](const Variable* other) {
      return other->storage() == argument->storage() && other->dtype() == argument->dtype();
    };
    const auto first =
        static_cast<size_t>(std::ranges::find_if(arguments, shares) - arguments.begin());
    if (first < pools.size()) {
      Variable* shared = pools[first];
      pools.push_back(shared);
    } else {
      const int64_t bytes = caller.session_.storage_bytes(argument->object->id);
      std::vector<Scalar> values(static_cast<size_t>(bytes / item_size(argument->dtype())),
                                 Scalar(false));
      for (const Variable* other : arguments) {
        for (int64_t i = 0; shares(other) && i < other->numel(); ++i) {
          values.at(offset_at(other->layout(), i)) = caller.session_.value(other->object->id, i);
        }
      }
      const Dims size{std::ssize(values)};
      pools.push_back(call(literal_operator(), std::move(values), size, argument->dtype()));
    }
    const Layout& layout = argument->layout();
    Variable* replica =
        call(aten<"as_strided.default">(), pools.back(), layout.size, layout.stride, layout.offset);
    // A literal cannot hold every value, such as a NaN with a payload.
    replicas.push_back(
        replica != nullptr ? replica : call(aten<"ones.default">(), layout.size, layout.dtype));
  }
  return replicas;
}

GradMode Builder::set_mode(GradMode mode) {
  session_.set_grad_mode(stricter(callers_mode_, mode));
  if (mode_ == GradMode::Enabled) {
    block_start_ = variables_.size();
  } else if (mode == GradMode::Enabled && policy.caller.makes_leaves && !policy.strains_autograd) {
    hide_views_from(block_start_);
  }
  return std::exchange(mode_, mode);
}

// To autograd, a view that was taken without gradients is neither a view nor detached.
void Builder::hide_views_from(size_t first) {
  for (size_t i = first; i < variables_.size(); ++i) {
    if (Variable& variable = variables_[i]; variable.root != &variable) {
      variable.scaffold = true;
      std::erase(visible_, &variable);
    }
  }
}

Variables Builder::parameters() {
  return {visible_.begin(), visible_.begin() + std::ssize(program_.forward().parameters)};
}

bool Builder::may_write(const BoundCall<Variable*>& bound) const {
  return depth_ == 0 || std::ranges::none_of(written_slots(bound.call), [&](Slot slot) {
           return bound.tensors[slot]->root->read_only;
         });
}

DType Builder::pick_dtype() {
  return *dice.weighted(kDTypes, [&](DType dtype) { return may_use(dtype); });
}

const Operator& Builder::pick_operator(std::initializer_list<const Operator*> operators) {
  const auto* found = dice.weighted(operators, [&](const Operator* op) { return may_call(*op); });
  return **(found != nullptr ? found : operators.begin());
}

const Operator& Builder::pick_operator(const Menu<const Operator*>& menu) {
  const auto* found = dice.weighted(menu, [&](const Weighted<const Operator*>& entry) {
    return may_call(*entry.item) ? entry.weight : 0;
  });
  return *(found != nullptr ? *found : menu.front()).item;
}

int64_t Builder::room() const {
  return is_after_forward_ ? kEveryItem : ops_ - std::ssize(program_.forward().body);
}

StatementRef Builder::next_place() {
  return {in_forward_ ? kUnplacedForward : kUnplacedInputs,
          static_cast<int32_t>(function().body.size())};
}

Variables Builder::emit(BoundCall<Variable*> bound, int64_t most_items) {
  const Operator& op = *bound.call.op;
  const bool makes_tensors = op.in_table() ? op.form == Form::Pure : !op.schema.returns.empty();
  const bool makes_list = makes_tensors && op.schema.returns_many();
  if (slack() < (makes_list ? 2 : 1) || std::ranges::count(bound.tensors, nullptr) > 0 ||
      !may_write(bound) || (is_confined() && !is_in_scope(bound))) {
    return {};
  }
  Handles<TensorId> ids;
  Handles<ValueId> names;
  for (const Variable* operand : bound.tensors) {
    ids.push_back(operand->object->id);
    names.push_back(operand->name);
  }
  session_.set_place(next_place());
  const auto results = session_.try_call(*library_, bound.call, span_of(ids));
  if (!results) {
    return {};
  }
  Variables destinations = note_accesses(bound);
  Statement& statement = function().body.emplace_back(std::move(bound.call), std::move(names));
  statement.mode = mode_;
  if (!makes_tensors) {
    if (op.schema.returns.size() == 1 && dice.chance(policy.named_writes)) {
      destinations.front()->name = statement.result.emplace(function().add_value());
    }
    return destinations;
  }
  const ValueId name = statement.result.emplace(function().add_value());
  if (makes_list) {
    return name_items(name, *results, most_items, bound.tensors);
  }
  return {add_variable(object_for(results->front()), name, bound.tensors)};
}

// Gives the destinations.
Variables Builder::note_accesses(const BoundCall<Variable*>& bound) {
  const Operator& op = *bound.call.op;
  const SmallVector<Slot, 4> slots =
      op.form == Form::Pure ? SmallVector<Slot, 4>{} : written_slots(bound.call);
  for (Slot slot = 0; slot < std::ssize(bound.tensors); ++slot) {
    Variable* operand = bound.tensors[slot];
    operand->used = true;
    if (reads_elements(op) && std::ranges::count(slots, slot) == 0) {
      const auto is_read = [&](const Variable* write) { return overlap(write, operand); };
      unread_.erase(std::remove_if(recent(unread_), unread_.end(), is_read), unread_.end());
    }
  }
  Variables destinations;
  for (const Slot slot : slots) {
    Variable* destination = bound.tensors[slot];
    destinations.push_back(destination);
    if (op.family == Family::Metadata || op.form == Form::Out) {
      refresh(*destination->object);
    }
    written_.push_back(destination);
    unread_.push_back(destination);
  }
  return destinations;
}

Variables Builder::name_items(ValueId list, const Handles<TensorId>& items, int64_t most_items,
                              const Variables& operands) {
  const int64_t length = std::ssize(items);
  const int64_t count = std::min({most_items, length, slack()});
  const int64_t first = dice.below(length - count + 1);
  Variables named;
  for (int64_t i = first; i < first + count; ++i) {
    session_.set_place(next_place());
    session_.take_item(items[i]);
    const ValueId name = function().add_item(list, dice.chance(8) ? i - length : i);
    function().body.back().mode = mode_;
    named.push_back(add_variable(object_for(items[i]), name, operands));
  }
  return named;
}

void Builder::force_fill(Variable* tensor) {
  const int allowed = std::exchange(overdraft_, kMaxGeneratedOps);
  if (may_call(aten<"fill_.Scalar">(), tensor->dtype())) {
    call(aten<"fill_.Scalar">(), tensor, dice.between(70, 99));
  } else {
    call(aten<"zero_.default">(), tensor);
  }
  overdraft_ = allowed;
}

Variable* Builder::unread_within(const Variable* destination) const {
  const auto found = std::find_if(recent(unread_), unread_.end(), [&](const Variable* write) {
    return overlap(write, destination) && write->numel() <= destination->numel();
  });
  return found == unread_.end() ? nullptr : *found;
}

int64_t Builder::take_numbers(int64_t count) {
  const int64_t first = next_number_;
  next_number_ = (first + count + 8) / 10 * 10 % kLargestStart + 1;
  return first;
}

Object* Builder::object_for(TensorId id) {
  const auto position = static_cast<size_t>(id);
  if (position >= objects_by_id_.size()) {
    objects_by_id_.resize(2 * position + 32);
  }
  Object*& object = objects_by_id_[position];
  if (object == nullptr) {
    object = &objects_.emplace_back();
    object->id = id;
    refresh(*object);
  }
  return object;
}

void Builder::refresh(Object& object) {
  object.storage = session_.storage(object.id);
  object.layout = session_.layout(object.id);
  object.overlaps_itself = overlaps_itself(object.layout);
}

Variable* Builder::add_variable(Object* object, ValueId name, const Variables& operands) {
  Variable* variable = &variables_.emplace_back(Variable{.object = object, .name = name});
  const bool is_alias = !operands.empty() && operands.front()->storage() == object->storage;
  variable->root = is_alias ? operands.front()->root : variable;
  if (visible_.size() == kMostVisible) {
    visible_.erase(visible_.begin() + std::ssize(program_.forward().parameters));
  }
  visible_.push_back(variable);
  return variable;
}

void Builder::begin_forward(const Variables& arguments) {
  variables_.swap(callers_variables_);
  visible_.clear();
  written_.clear();
  unread_.clear();
  in_forward_ = true;
  Handles<TensorId> ids;
  for (const Variable* argument : arguments) {
    const std::string name = parameter_name(ids.size());
    std::string& name_in_inputs = program_.inputs().value_names[index_of(argument->name)];
    if (name_in_inputs.empty()) {
      name_in_inputs = name;
    }
    ids.push_back(argument->object->id);
    argument->object->is_input = true;
    program_.inputs().returns.push_back(argument->name);
    const ValueId parameter = function().parameters.emplace_back(function().add_value(name));
    add_variable(argument->object, parameter, {})->scaffold = argument->scaffold;
  }
  session_.begin_forward(span_of(ids));
}

std::optional<Generated> Builder::finish(const std::vector<Variable*>& outputs) {
  Handles<TensorId> ids;
  program_.forward().returns.reserve(outputs.size());
  for (const Variable* output : outputs) {
    ids.push_back(output->object->id);
    program_.forward().returns.push_back(output->name);
  }
  Observation expected = session_.observe(ids);
  if (expected.status != Status::Ok || expected.inexact) {
    return std::nullopt;
  }
  drop_unused(program_, record_.get());
  expected.record = record_;
  return Generated{std::move(program_), std::move(expected)};
}

Variables Builder::end_forward(const std::vector<Variable*>& outputs, bool returns_bare) {
  Function& forward = program_.forward();
  for (const Variable* output : outputs) {
    forward.returns.push_back(output->name);
  }
  forward.returns_bare = returns_bare;
  drop_dead_statements(forward);
  variables_.swap(callers_variables_);
  visible_.clear();
  written_.clear();
  unread_.clear();
  in_forward_ = false;
  is_after_forward_ = true;

  Function& main = program_.inputs();
  main.name = kMain;
  const Handles<ValueId> arguments(main.returns.begin(), main.returns.end());
  main.returns.clear();
  const ValueId all = main.add_call(
      BoundCall<ValueId>(returns_bare ? bare_forward_operator() : forward_operator(), arguments));
  Variables results;
  for (const Variable* output : outputs) {
    const ValueId name = returns_bare ? all : main.add_item(all, std::ssize(results));
    results.push_back(add_variable(output->object, name, {}));
  }
  return results;
}

Variables Builder::call_forward(const Variables& arguments) {
  const bool is_bare = program_.forward().returns_bare;
  Variables results =
      emit(BoundCall<Variable*>(is_bare ? bare_forward_operator() : forward_operator(), arguments),
           kEveryItem);
  for (Variable* argument : arguments) {
    refresh(*argument->object);
  }
  return results;
}

Program Builder::finish_main(const Variables& outputs) {
  for (const Variable* output : outputs) {
    program_.inputs().returns.push_back(output->name);
  }
  drop_dead_statements(program_.inputs(), Effects(program_));
  drop_unused_functions(program_);
  return std::move(program_);
}

Function Builder::finish_callee(std::string name, const Variables& results) {
  Function callee = std::move(program_.forward());
  callee.name = std::move(name);
  for (const Variable* result : results) {
    callee.returns.push_back(result->name);
  }
  drop_dead_statements(callee);
  return callee;
}

}  // namespace viewsmith::generator
