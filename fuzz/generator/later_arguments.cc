#include "fuzz/generator/later_arguments.h"

#include <algorithm>
#include <map>
#include <utility>

#include "fuzz/generator/operands.h"
#include "fuzz/generator/sources.h"

namespace viewsmith::generator {
namespace {

// For each pair: apart, on one storage, overlapping, or one object.
std::vector<int> aliasing_among(const Variables& tensors) {
  std::vector<int> pattern;
  for (const Variable* a : tensors) {
    for (const Variable* b : tensors) {
      pattern.push_back(a->object == b->object ? 3
                        : overlap(a, b)        ? 2
                                               : static_cast<int>(a->storage() == b->storage()));
    }
  }
  return pattern;
}

// Makes the arguments by the statements that made the first ones, from other sources.
class Remaker {
 public:
  Remaker(Builder& b, const FirstArguments& first, Variation variation, bool is_spent)
      : b_(b), first_(first), variation_(variation), is_spent_(is_spent) {
    if (variation == Variation::Sizes && !b.policy.size.empty()) {
      old_extent_ = b.dice.pick(b.policy.size);
      new_extent_ =
          old_extent_ + (old_extent_ > 2 && b.dice.chance(30) ? -1 : b.dice.between(1, 2));
    }
  }

  Variables make() {
    if (variation_ == Variation::None) {
      const auto is_usable = [&](const Variable* each) { return may_serve_again(*each); };
      return std::ranges::all_of(first_.tensors, is_usable) ? first_.tensors : Variables{};
    }
    Variables arguments;
    for (size_t i = 0; i < first_.facts.size(); ++i) {
      arguments.push_back(starts_afresh(i) ? fresh(first_.facts[i]) : again(first_.facts[i].name));
    }
    if (variation_ == Variation::Aliasing && std::ranges::count(arguments, nullptr) == 0 &&
        aliasing_among(arguments) == first_.aliasing) {
      join_two(arguments);
    }
    const bool is_good =
        std::ranges::count(arguments, nullptr) == 0 &&
        (aliasing_among(arguments) == first_.aliasing) != (variation_ == Variation::Aliasing);
    return is_good ? arguments : Variables{};
  }

 private:
  bool may_serve_again(const Variable& tensor) const {
    return !is_spent_ || history_of(b_, tensor) != History::Computed;
  }

  // Whether the views that led to the argument would stand in the variation's way.
  bool starts_afresh(size_t argument) const {
    const size_t count = first_.facts.size();
    const auto row = std::span(first_.aliasing).subspan(argument * count, count);
    const bool is_alone = std::ranges::count(row, 0) + 1 == std::ssize(row);
    return !first_.tensors[argument]->scaffold &&
           (variation_ == Variation::Aliasing || (variation_ == Variation::Sizes && is_alone));
  }

  Variable* fresh(const Source& like) {
    Dims size = like.size;
    std::ranges::replace(size, old_extent_, new_extent_);
    return make_source(b_, like.history, size, like.dtype);
  }

  void join_two(Variables& arguments) {
    const int64_t one = b_.dice.below(std::ssize(arguments));
    const int64_t other = b_.dice.below(std::ssize(arguments));
    const Source& model = first_.facts[one];
    if (one == other || model.size.empty() || arguments[other]->scaffold ||
        arguments[one]->scaffold || model.dtype != arguments[other]->dtype()) {
      return;
    }
    Dims size = model.size;
    size.front() += b_.dice.below(3);
    Variable* pool = make_source(b_, model.history, size, model.dtype);
    for (const int64_t i : {one, other}) {
      arguments[i] = take_part(b_, pool, first_.facts[i].size);
    }
  }

  Variable* at_an_offset(const Source& like) {
    const int64_t skipped = b_.dice.between(1, 3);
    Dims stored = like.size.empty() ? Dims{1} : like.size;
    stored.front() += skipped;
    Variable* whole = make_source(b_, like.history, stored, like.dtype);
    return like.size.empty() ? b_.call(aten<"select.int">(), whole, 0, skipped)
                             : b_.call(aten<"slice.Tensor">(), whole, 0, skipped);
  }

  Variable* with_other_strides(const Source& like) {
    Dims stored = like.size;
    if (stored.size() > 1 && b_.dice.chance(60)) {
      std::swap(stored.front(), stored.back());
      return b_.call(aten<"transpose.int">(), make_source(b_, like.history, stored, like.dtype), 0,
                     -1);
    }
    const int64_t dim = b_.dice.below(std::ssize(stored));
    stored[dim] *= 2;
    return b_.call(aten<"slice.Tensor">(), make_source(b_, like.history, stored, like.dtype), dim,
                   0, stored[dim], 2);
  }

  // Otherwise the view that is passed can move instead.
  bool is_whole_argument(const Source& source) const {
    return std::ranges::count(first_.facts, source.name, &Source::name) > 0;
  }

  // Some stay, as a module's parameters and buffers do.
  Variable* in_place_of(const Source& source) {
    const bool is_first = !std::exchange(has_varied_, true);
    if (!is_first && variation_ != Variation::Sizes && may_serve_again(*source.tensor) &&
        b_.dice.chance(30)) {
      return source.tensor;
    }
    const bool moves = is_first || b_.dice.chance(50);
    if (moves && variation_ == Variation::Offsets &&
        b_.dice.chance(is_whole_argument(source) ? 85 : 25)) {
      return at_an_offset(source);
    }
    if (moves && variation_ == Variation::Strides && !source.size.empty()) {
      return with_other_strides(source);
    }
    return fresh(source);
  }

  // The same view of another part, so that arguments on one storage move against each other.
  void shift(BoundCall<Variable*>& view) {
    const Call& call = view.call;
    if (call.op != &aten<"select.int">() && call.op != &aten<"slice.Tensor">()) {
      return;
    }
    const Dims& size = view.tensors.front()->size();
    const int64_t dim = call.integer("dim") + (call.integer("dim") < 0 ? std::ssize(size) : 0);
    if (dim < 0 || dim >= std::ssize(size)) {
      return;
    }
    const int64_t start = call.integer_or("start", -1);
    const int64_t end = call.integer_or("end", -1);
    if (call.op == &aten<"select.int">()) {
      view.with("index", Scalar(b_.dice.below(size[dim])));
    } else if (0 <= start && start <= end && end <= size[dim]) {
      const int64_t moved = b_.dice.between(0, size[dim] - (end - start));
      view.with("start", Scalar(moved)).with("end", Scalar(moved + end - start));
    }
  }

  Variables repeat(const Statement& statement) {
    if (statement.call() == nullptr) {
      const Variables list = all_again(statement.operands.front());
      int64_t index = std::get<Item>(statement.action).index;
      index += index < 0 ? std::ssize(list) : 0;
      return index >= 0 && index < std::ssize(list) ? Variables{list[index]} : Variables{};
    }
    BoundCall<Variable*> bound;
    bound.call = *statement.call();
    for (const ValueId operand : statement.operands) {
      bound.tensors.push_back(again(operand));
    }
    if (std::ranges::count(bound.tensors, nullptr) > 0) {
      return {};
    }
    if (variation_ == Variation::Offsets) {
      shift(bound);
    }
    return b_.emit(std::move(bound), Builder::kEveryItem);
  }

  Variables all_again(ValueId name) {
    if (const auto found = made_.find(name); found != made_.end()) {
      return found->second;
    }
    const auto source = std::ranges::find(b_.sources, name, &Source::name);
    const auto maker = std::ranges::find(first_.set_up.body, name, &Statement::result);
    const Variables made =
        source != b_.sources.end() ? Variables{in_place_of(*source)} : repeat(*maker);
    return made_[name] = made;
  }

  Variable* again(ValueId name) {
    const Variables made = all_again(name);
    return made.empty() ? nullptr : made.front();
  }

  Builder& b_;
  const FirstArguments& first_;
  Variation variation_;
  bool is_spent_;
  bool has_varied_ = false;
  int64_t old_extent_ = -1;
  int64_t new_extent_ = -1;
  std::map<ValueId, Variables> made_;
};

}  // namespace

FirstArguments::FirstArguments(Builder& b, const Variables& arguments)
    : tensors(arguments), aliasing(aliasing_among(arguments)), set_up(b.library().inputs()) {
  for (Variable* each : arguments) {
    facts.push_back({each, each->name, history_of(b, *each), each->size(), each->dtype()});
  }
}

Variables later_arguments(Builder& b, const FirstArguments& first, Variation variation,
                          bool is_spent) {
  return Remaker(b, first, variation, is_spent).make();
}

}  // namespace viewsmith::generator
