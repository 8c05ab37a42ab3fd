#include "fuzz/minimizer/traits.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "core/overlap.h"
#include "fuzz/minimizer/mechanism_traits.h"
#include "fuzz/minimizer/surgery.h"

namespace viewsmith::minimizer {
namespace {

struct Kind {
  std::string_view name;
  int weight;
  Remedy remedy;
};

// Common traits.
constexpr Kind kWrite{"write", 5, Remedy::Drop};
constexpr Kind kWriteToInput{"write to input", 0, Remedy::CloneInput};
constexpr Kind kWriteThroughView{"write through view", 1, Remedy::Cut};
constexpr Kind kViewOfView{"view of a view", 1, Remedy::Cut};
constexpr Kind kSecondWrite{"second write", 1, Remedy::Drop};
constexpr Kind kStaleView{"view outlives a write", 1, Remedy::Drop};
constexpr Kind kOverwritesSource{"source overwritten", 1, Remedy::Drop};
constexpr Kind kAliasedOperands{"aliased operands", 0, Remedy::FreshOperand};
constexpr Kind kReturnsInput{"returns input", 0, Remedy::CloneOutput};
constexpr Kind kReturnsView{"returns view", 0, Remedy::CloneOutput};
constexpr Kind kReturnsAliases{"returns aliases", 0, Remedy::CloneOutput};
constexpr std::array kCommonKinds{kWrite,        kWriteToInput, kWriteThroughView, kViewOfView,
                                  kSecondWrite,  kStaleView,    kOverwritesSource, kAliasedOperands,
                                  kReturnsInput, kReturnsView,  kReturnsAliases};

// Specific traits, beside those named after an operator, a parameter or a dtype.
constexpr Kind kAliasedInputs{"aliased inputs", 40, Remedy::PlainInput};
constexpr Kind kRepeatedInput{"repeated input", 20, Remedy::PlainInput};
constexpr Kind kRetypedInput{"inputs alias across dtypes", 20, Remedy::PlainInput};
constexpr Kind kStridedInput{"non-contiguous input", 20, Remedy::PlainInput};
constexpr Kind kPartialInput{"input in a larger storage", 10, Remedy::PlainInput};
constexpr Kind kOffsetInput{"input with offset", 10, Remedy::PlainInput};
constexpr Kind kOverlappingInput{"self-overlapping input", 20, Remedy::PlainInput};
constexpr Kind kOverlappingView{"self-overlapping view", 10, Remedy::Cut};
constexpr Kind kLongChain{"long view chain", 1, Remedy::Cut};
constexpr Kind kForeach{"foreach", 20, Remedy::Cut};
constexpr Kind kOut{"out=", 20, Remedy::Cut};
constexpr Kind kResizedOut{"resized out=", 20, Remedy::Cut};
constexpr Kind kEmpty{"empty tensor", 10, Remedy::Drop};
constexpr Kind kZeroDim{"0-d tensor", 3, Remedy::Drop};
constexpr Kind kMixedDTypes{"mixed dtypes", 10, Remedy::Drop};
constexpr Kind kNeutral{"neutral constant", 5, Remedy::Cut};
constexpr Kind kNegative{"negative index", 3, Remedy::Cut};
constexpr std::array kSpecificKinds{
    kAliasedInputs, kRepeatedInput,    kRetypedInput,    kStridedInput, kPartialInput,
    kOffsetInput,   kOverlappingInput, kOverlappingView, kLongChain,    kForeach,
    kOut,           kResizedOut,       kEmpty,           kZeroDim,      kMixedDTypes,
    kNeutral,       kNegative};

// An operator's weight is its place here; any other weighs more. The first few are common.
constexpr std::array<std::string_view, 15> kPlainOperators{
    "alias", "fill",      "clone",   "add", "copy",  "slice",       "select",    "view",
    "t",     "transpose", "permute", "mul", "split", "masked_fill", "contiguous"};
constexpr ptrdiff_t kCommonOperators = 5;
constexpr std::string_view kThrough = "write through ";

// Parameters that change what an operator does, and not only where.
constexpr std::array<std::string_view, 9> kTellingParameters{
    "accumulate", "alpha",         "diagonal",      "dtype", "keepdim",
    "offset",     "rounding_mode", "memory_format", "step"};

std::string operator_trait(const Operator& op) {
  if (op.schema.overload == "dtype" && op.family != Family::Composite) {
    return op.full_name;
  }
  if (op.family == Family::Foreach) {
    return op.stem.substr(op.stem.rfind('_') + 1);
  }
  return op.family == Family::Metadata ? op.schema.name : op.stem;
}

// "write through view" is taken: it stands for any view.
std::string through_trait(const Operator& op) {
  return std::string(kThrough) + (op.full_name == "view.default" ? "view()" : operator_trait(op));
}

ptrdiff_t plainness(std::string_view name) {
  return std::ranges::find(kPlainOperators, name) - kPlainOperators.begin();
}

bool has_neutral_constant(const Call& call) {
  const Argument* other = call.find("other");
  const auto* number = other != nullptr ? std::get_if<Scalar>(other) : nullptr;
  const std::optional<Element> element = call.op->element;
  if (number == nullptr || !element) {
    return false;
  }
  if (element == Element::Add || element == Element::Sub) {
    return number->real() == 0;
  }
  return (element == Element::Mul || element == Element::Div) && number->real() == 1;
}

class TraitFinder {
 public:
  TraitFinder(const Program& program, const Facts& facts)
      : program_(program), forward_(program.forward()), facts_(facts) {}

  std::vector<Trait> find() {
    for (size_t i = 0; i < facts_.inputs.size(); ++i) {
      find_in_input(i);
    }
    for (size_t position = 0; position < forward_.body.size(); ++position) {
      find_mechanism_traits(program_, facts_, position, traits_);
      if (const Call* call = forward_.body[position].call()) {
        if (call->op->in_table()) {
          find_in_call(*call, position);
        }
        find_in_tensors(position);
        find_in_reads(*call, position);
        find_in_writes(*call, position);
      }
    }
    for (size_t i = 0; i < facts_.returns.size(); ++i) {
      find_in_return(i);
    }
    return std::move(traits_);
  }

 private:
  struct History {
    std::optional<size_t> last_write;
    std::optional<size_t> last_change;  // a write, or a change of some tensor's layout
    TensorId last_changed{};
    bool was_read = false;  // into another storage
  };

  void add(const Kind& kind, size_t place, size_t slot = 0) {
    traits_.push_back({std::string(kind.name), kind.weight, kind.remedy, place, slot});
  }

  void add_if(bool holds, const Kind& kind, size_t place) {
    if (holds) {
      add(kind, place);
    }
  }

  void find_in_input(size_t i) {
    const TensorState& input = facts_.inputs[i];
    const Layout& layout = input.layout;
    for (size_t j = 0; j < facts_.inputs.size(); ++j) {
      const TensorState& other = facts_.inputs[j];
      if (j != i && other.storage == input.storage) {
        add_if(j < i, kAliasedInputs, i);
        add_if(j < i && other.object == input.object, kRepeatedInput, i);
        add_if(j < i && other.layout.dtype != layout.dtype, kRetypedInput, i);
      }
    }
    if (std::ranges::count(seen_storages_, input.storage) == 0) {
      seen_storages_.push_back(input.storage);
    }
    const auto number = std::ranges::find(seen_storages_, input.storage) - seen_storages_.begin();
    const Bytes& storage = facts_.observation.storages[static_cast<size_t>(number)];
    add_if(layout.numel() * item_size(layout.dtype) < std::ssize(storage), kPartialInput, i);
    add_if(!is_contiguous(layout), kStridedInput, i);
    add_if(layout.offset != 0, kOffsetInput, i);
    add_if(overlaps_itself(layout), kOverlappingInput, i);
  }

  void find_in_call(const Call& call, size_t position) {
    const Operator& op = *call.op;
    if (&op == &literal_operator()) {
      traits_.push_back({"tensor", operator_weight(op), Remedy::Cut, position});
      return;
    }
    std::string name = operator_trait(op);
    const Remedy remedy = is_specific(name) ? Remedy::Cut : Remedy::Swap;
    if (op.family != Family::Foreach || remedy == Remedy::Cut) {
      traits_.push_back({std::move(name), operator_weight(op), remedy, position});
    }
    add_if(op.family == Family::Foreach, kForeach, position);
    add_if(op.form == Form::Out, kOut, position);
    add_if(has_neutral_constant(call), kNeutral, position);
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      const Parameter& parameter = op.schema.parameters[i];
      const auto* number = std::get_if<Scalar>(&call.arguments[i]);
      add_if(number != nullptr && parameter.type == ParameterType::Int && number->real() < 0 &&
                 call.arguments[i] != parameter.default_value,
             kNegative, position);
      if (parameter.default_value && call.arguments[i] != *parameter.default_value &&
          std::ranges::count(kTellingParameters, parameter.name) > 0) {
        traits_.push_back({parameter.name + "=", 5, Remedy::Cut, position});
      }
    }
  }

  void find_in_tensors(size_t position) {
    const StatementFacts& seen = facts_.statements[position];
    std::vector<const Layout*> layouts;
    for (size_t slot = 0; slot < seen.operands.size(); ++slot) {
      if (!is_selector(forward_.body[position], slot)) {
        layouts.push_back(&seen.operands[slot].layout);
      }
    }
    const auto any = [&](auto holds) { return std::ranges::any_of(layouts, holds); };
    add_if(any([&](const Layout* each) { return each->dtype != layouts[0]->dtype; }), kMixedDTypes,
           position);
    const std::span<const DType> dtypes = dtypes_by_plainness();
    for (size_t rank = 1; rank < dtypes.size(); ++rank) {
      if (any([&](const Layout* each) { return each->dtype == dtypes[rank]; })) {
        traits_.push_back({std::string(dtype_name(dtypes[rank])), 3 + static_cast<int>(rank),
                           Remedy::Drop, position});
      }
    }
    add_if(any([](const Layout* each) { return each->rank() == 0; }), kZeroDim, position);
    for (const TensorState& result : seen.results) {
      layouts.push_back(&result.layout);
    }
    add_if(any([](const Layout* each) { return each->numel() == 0; }), kEmpty, position);
    if (!seen.results.empty()) {
      find_in_view(seen.results[0], position);
    }
  }

  void find_in_view(const TensorState& view, size_t position) {
    const std::optional<ViewOrigin>& origin = facts_.origin(view.object);
    if (!origin || origin->position != position) {
      return;
    }
    add_if(overlaps_itself(view.layout), kOverlappingView, position);
    if (const std::optional<ViewOrigin>& second = facts_.origin(origin->source)) {
      add(kViewOfView, position);
      add_if(facts_.origin(second->source).has_value(), kLongChain, position);
    }
  }

  // A view that is used after its storage was written, or laid out anew, through another tensor.
  void note_use(const TensorState& tensor) {
    const History& history = histories_[tensor.storage];
    const std::optional<ViewOrigin>& origin = facts_.origin(tensor.object);
    if (origin && history.last_change && *history.last_change > origin->position &&
        history.last_changed != tensor.object) {
      add(kStaleView, *history.last_change);
    }
  }

  void find_in_reads(const Call& call, size_t position) {
    const StatementFacts& seen = facts_.statements[position];
    const SmallVector<Slot, 4> targets = written_slots(call);
    for (size_t slot = 0; slot < seen.operands.size(); ++slot) {
      const TensorState& operand = seen.operands[slot];
      note_use(operand);
      if (std::ranges::count(targets, static_cast<Slot>(slot)) > 0) {
        continue;
      }
      for (size_t other = 0; other < seen.operands.size(); ++other) {
        const bool is_target = std::ranges::count(targets, static_cast<Slot>(other)) > 0;
        if ((other < slot || is_target) && seen.operands[other].storage == operand.storage) {
          add(kAliasedOperands, position, slot);
          break;
        }
      }
      const std::vector<TensorState>& made = seen.written.empty() ? seen.results : seen.written;
      if (!made.empty() && made[0].storage != operand.storage) {
        histories_[operand.storage].was_read = true;
      }
    }
  }

  void find_in_writes(const Call& call, size_t position) {
    const StatementFacts& seen = facts_.statements[position];
    for (const Slot slot : written_slots(call)) {
      const TensorState& target = seen.operands[static_cast<size_t>(slot)];
      for (size_t i = 0; i < facts_.inputs.size(); ++i) {
        add_if(facts_.inputs[i].storage == target.storage, kWriteToInput, i);
      }
      History& history = histories_[target.storage];
      if (call.op->family == Family::Metadata) {
        history.last_change = position;
        history.last_changed = target.object;
        continue;
      }
      add(kWrite, position);
      const auto after = std::ranges::find(seen.written, target.object, &TensorState::object);
      add_if(after != seen.written.end() && after->layout.size != target.layout.size, kResizedOut,
             position);
      add_if(history.last_write && history.last_write != position, kSecondWrite, position);
      add_if(history.was_read, kOverwritesSource, position);
      history = {.last_write = position, .last_change = position, .last_changed = target.object};
      find_in_chain(target.object);
    }
  }

  void find_in_chain(TensorId tensor) {
    for (std::optional<ViewOrigin> origin = facts_.origin(tensor);
         origin && !written_through_[static_cast<size_t>(tensor)];
         tensor = origin->source, origin = facts_.origin(tensor)) {
      written_through_[static_cast<size_t>(tensor)] = true;
      add(kWriteThroughView, origin->position);
      const Operator& op = *forward_.body[origin->position].call()->op;
      if (is_specific(operator_trait(op))) {
        traits_.push_back({through_trait(op), 1, Remedy::Cut, origin->position});
      }
    }
  }

  void find_in_return(size_t i) {
    const TensorState& output = facts_.returns[i];
    note_use(output);
    add_if(std::ranges::count(facts_.inputs, output.object, &TensorState::object) > 0,
           kReturnsInput, i);
    add_if(facts_.origin(output.object).has_value(), kReturnsView, i);
    add_if(returned_[output.storage]++ > 0, kReturnsAliases, i);
  }

  const Program& program_;
  const Function& forward_;
  const Facts& facts_;
  std::vector<Trait> traits_;
  std::vector<StorageId> seen_storages_;  // of the inputs, as the observation numbers them
  std::map<StorageId, History> histories_;
  std::map<StorageId, int> returned_;
  std::vector<bool> written_through_ = std::vector<bool>(facts_.origins.size());
};

TraitNames sorted_set(TraitNames names) {
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace

int operator_weight(const Operator& op) {
  const bool is_indirect = op.family == Family::Composite || op.family == Family::ViewCopy ||
                           op.family == Family::Metadata;
  return static_cast<int>(plainness(operator_trait(op))) + (is_indirect ? 20 : 0);
}

std::vector<Trait> find_traits(const Program& program, const Facts& facts) {
  return TraitFinder(program, facts).find();
}

TraitNames names_of(const std::vector<Trait>& traits) {
  TraitNames names;
  for (const Trait& trait : traits) {
    names.push_back(trait.name);
  }
  return sorted_set(std::move(names));
}

TraitNames trait_names(const Program& program) {
  const Program worked_on = with_all_results(program);
  const std::optional<Facts> facts = study(worked_on);
  return facts ? names_of(find_traits(worked_on, *facts)) : TraitNames{};
}

bool is_specific(std::string_view name) {
  return plainness(name) >= kCommonOperators &&
         std::ranges::count(kCommonKinds, name, &Kind::name) == 0;
}

bool is_telling(std::string_view name) {
  return name != kPlainOperators[1] && std::ranges::count(kCommonKinds, name, &Kind::name) == 0;
}

bool joins_dtypes(std::string_view name) {
  return name == kMixedDTypes.name || name == kRetypedInput.name || name.ends_with(".dtype") ||
         name == "dtype=";
}

bool is_about_returns(std::string_view name) {
  return name == kReturnsInput.name || name == kReturnsView.name || name == kReturnsAliases.name;
}

bool is_about_order(std::string_view name) {
  return name == kStaleView.name || name == kOverwritesSource.name || name == kSecondWrite.name;
}

const TraitNames& all_trait_names() {
  static const TraitNames all = [] {
    TraitNames names = mechanism_trait_names();
    names.emplace_back("tensor");
    for (const Kind& kind : kCommonKinds) {
      names.emplace_back(kind.name);
    }
    for (const Kind& kind : kSpecificKinds) {
      names.emplace_back(kind.name);
    }
    for (const Operator& op : operators()) {
      names.push_back(operator_trait(op));
      if (op.family == Family::View || op.family == Family::Composite) {
        names.push_back(through_trait(op));
      }
    }
    for (const std::string_view parameter : kTellingParameters) {
      names.push_back(text("{}=", parameter));
    }
    for (const DType dtype : kDTypes) {
      names.emplace_back(dtype_name(dtype));
    }
    return sorted_set(std::move(names));
  }();
  return all;
}

std::span<const DType> dtypes_by_plainness() {
  static constexpr std::array kOrder{DType::Float32,  DType::Int64, DType::Int32, DType::Float64,
                                     DType::Int16,    DType::Int8,  DType::UInt8, DType::Float16,
                                     DType::BFloat16, DType::Bool};
  return kOrder;
}

}  // namespace viewsmith::minimizer
