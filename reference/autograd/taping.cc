#include "reference/autograd/taping.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <unordered_set>
#include <variant>

#include "reference/autograd/derivatives.h"
#include "reference/concrete.h"

namespace viewsmith::reference {

// The domain of Loops in which a value is a number with its place.
class Taping::Domain {
 public:
  struct Value {
    Number number;
    TapePlace place = kConstant;
    int32_t ties = 1;  // how many elements of a reduction so far are this large
  };

  class RunningSum {
   public:
    RunningSum(Domain& domain, DType dtype, DType running)
        : domain_(domain), sum_(domain.concrete_.sum(dtype, running)), dtype_(dtype) {}

    void add(const Value& term) {
      sum_.add(term.number);
      place_ = domain_.link({.edges = {{{place_, 1}, {term.place, 1}}}, .dtype = dtype_});
    }

    void add_product(const Value& left, const Value& right) {
      sum_.add_product(left.number, right.number);
      if (is_float(dtype_)) {
        place_ = domain_.link({.edges = {{{place_, 1},
                                          {left.place, real_of(right.number)},
                                          {right.place, real_of(left.number)}}},
                               .dtype = dtype_});
      }
    }

    Value total() const { return {sum_.total(), place_}; }

   private:
    Domain& domain_;
    Sum sum_;
    DType dtype_;
    TapePlace place_ = kConstant;
  };

  Domain(Taping& taping, Frame& frame, const steps::Compute& step)
      : taping_(taping),
        frame_(frame),
        concrete_(frame, step.destination),
        destination_(step.destination),
        dtype_(frame.layout(step.destination).dtype),
        reduces_(std::holds_alternative<loops::Reduce>(step.loop)) {}

  const Layout& layout(Slot slot) const { return frame_.layout(slot); }

  Value load(Slot slot, int64_t offset) {
    return {concrete_.load(slot, offset), place_at(slot, offset)};
  }

  void store(int64_t offset, const Value& value) {
    concrete_.store(offset, value.number);
    put(offset, {.edges = {{{value.place, 1}}}});
  }

  void scatter(int64_t offset, loops::Combine combine, const Value& value) {
    const Number before = frame_[destination_].tensor->storage->load(dtype_, offset);
    const TapePlace place = place_at(destination_, offset);
    concrete_.scatter(offset, combine, value.number);
    if (!is_float(dtype_)) {
      return;
    }
    if (combine == loops::Combine::Assign) {
      // Eager gives the gradient to every writer of an element.
      const bool repeats = !assigned_.insert(offset).second;
      put(offset, {.edges = {{{value.place, 1}, {repeats ? place : kConstant, 1}}},
                   .convention = repeats ? Convention::RepeatedIndex : Convention::None});
      return;
    }
    const Element element = combine == loops::Combine::Add        ? Element::Add
                            : combine == loops::Combine::Multiply ? Element::Mul
                            : combine == loops::Combine::Max      ? Element::Maximum
                                                                  : Element::Minimum;
    const std::array operands{Value{before, place}, cast(value, dtype_), constant(1, dtype_)};
    put(offset, node_of(element, dtype_, operands, taping_.tie_));
  }

  void copy_place(Slot source, int64_t offset) {
    put(offset, {.edges = {{{place_at(source, offset), 1}}}});
  }

  Value constant(const Scalar& scalar, DType dtype) { return {concrete_.constant(scalar, dtype)}; }

  Value cast(const Value& value, DType dtype) {
    if (value.number.dtype == dtype) {
      return value;
    }
    return {concrete_.cast(value.number, dtype),
            link({.edges = {{{value.place, 1}}}, .dtype = dtype})};
  }

  Value apply(Element element, DType compute, std::span<const Value> operands) {
    SmallVector<Number, 4> numbers;
    for (const Value& operand : operands) {
      numbers.push_back(operand.number);
    }
    Value result{concrete_.apply(element, compute, span_of(numbers))};
    if (!is_float(result.number.dtype)) {
      return result;
    }
    if (reduces_) {
      return extreme(result.number, operands[0], operands[1]);
    }
    result.place = link(node_of(element, compute, operands, taping_.tie_));
    return result;
  }

  Value select(const Value& condition, const Value& a, const Value& b) {
    return {concrete_.select(condition.number, a.number, b.number),
            condition.number.bits != 0 ? a.place : b.place};
  }

  RunningSum sum(DType dtype, DType running) { return {*this, dtype, running}; }
  int64_t integer(const Value& value) { return concrete_.integer(value.number); }
  Value tied(const Value& a, const Value& b) { return {concrete_.tied(a.number, b.number)}; }

 private:
  // Elements that tie share the gradient equally, unless the first takes all. A reduction meets its
  // first element twice, which is why a tensor's elements start with no ties.
  Value extreme(const Number& result, const Value& best, const Value& next) {
    if (real_of(best.number) != real_of(next.number)) {
      const Value& winner = real_of(result) == real_of(best.number) ? best : next;
      return {result, winner.place, &winner == &best ? best.ties : 2};
    }
    if (best.ties == 1) {
      return {result, best.place, 2};
    }
    const double share = taping_.tie_ == 1 ? 0 : 1.0 / best.ties;
    const Convention convention = best.place == next.place ? Convention::None : Convention::Kink;
    return {result,
            link({{{{best.place, 1 - share}, {next.place, share}}}, result.dtype, convention}),
            best.ties + 1};
  }

  static TapeNode node_of(Element element, DType compute, std::span<const Value> operands,
                          double tie) {
    Reals4 reals{};
    std::ranges::transform(operands, reals.begin(),
                           [](const Value& each) { return real_of(each.number); });
    const Partials partials = partials_of(element, reals, tie);
    TapeNode node{.dtype = compute};
    for (size_t i = 0; i < std::min(operands.size(), node.edges.size()); ++i) {
      node.edges[i] = {operands[i].place, partials.by[i]};
    }
    // The larger of an element and itself has no kink.
    const bool is_self = operands.size() == 2 && operands[0].place == operands[1].place;
    node.convention = partials.at_kink && !is_self ? Convention::Kink : Convention::None;
    return node;
  }

  // A node that follows from constants alone is one too.
  TapePlace link(const TapeNode& node) {
    bool varies = false;
    for (const TapeNode::Edge& edge : node.edges) {
      if (edge.from != kConstant && is_float(node.dtype)) {
        varies = true;
        taping_.met_infinity |= !(std::abs(edge.factor) <= float_format(node.dtype).largest);
      }
    }
    taping_.met_convention |= varies && node.convention != Convention::None;
    return varies && !taping_.met_infinity ? taping_.tape_.add(node) : kConstant;
  }

  TapePlace place_at(Slot slot, int64_t offset) {
    const Slot root = frame_[slot].root;
    if (!frame_.is_argument(root)) {
      return taping_.new_history(root)->place(offset);
    }
    const Variable& variable = *frame_[root].tensor->variable;
    return variable.is_severed ? kConstant : variable.history->place(offset);
  }

  void put(int64_t offset, TapeNode node) {
    node.dtype = dtype_;
    node.is_stored = true;
    node.event = taping_.event_;
    node.offset = offset;
    const TapePlace place = link(node);
    const Slot root = frame_[destination_].root;
    const bool is_new = !frame_.is_argument(root);
    const std::shared_ptr<History>& history =
        is_new ? taping_.new_history(root) : frame_[root].tensor->variable->history;
    if (history->place(offset) == place) {
      return;
    }
    if (!is_new) {
      taping_.overwritten_.push_back({history, offset, history->place(offset)});
    }
    if (offset >= std::ssize(history->places)) {
      history->places.resize(static_cast<size_t>(offset) + 1, kConstant);
    }
    history->places[static_cast<size_t>(offset)] = place;
  }

  Taping& taping_;
  Frame& frame_;
  Concrete concrete_;
  Slot destination_;
  DType dtype_;
  bool reduces_;
  std::unordered_set<int64_t> assigned_;
};

void Taping::begin_call(double tie, size_t event) {
  for (const Overwritten& each : std::views::reverse(overwritten_)) {
    each.history->places[static_cast<size_t>(each.offset)] = each.place;
  }
  overwritten_.clear();
  new_histories_.clear();
  tie_ = tie;
  event_ = event;
  met_convention = met_infinity = false;
}

void Taping::compute(Frame& frame, const steps::Compute& step) {
  Domain domain(*this, frame, step);
  run_checked_loop(frame, step, domain);
}

void Taping::copy_places(Frame& frame, Slot destination, Slot source) {
  const Layout& layout = frame.layout(destination);
  check_walk(layout);
  Domain domain(*this, frame, {destination, loops::Copy{source}});
  for_each_position(layout.size, [&](const Dims& position) {
    domain.copy_place(source, offset_of(layout, position));
  });
}

void Taping::copy_storage(const Frame& frame, const Tensor& source) {
  if (source.variable && !source.variable->is_severed) {
    new_history(static_cast<Slot>(frame.entries.size()))->places = source.variable->history->places;
  }
}

const std::shared_ptr<History>& Taping::new_history(Slot root) {
  const auto position = static_cast<size_t>(root);
  new_histories_.resize(std::max(new_histories_.size(), position + 1));
  if (!new_histories_[position]) {
    new_histories_[position] = std::make_shared<History>();
  }
  return new_histories_[position];
}

}  // namespace viewsmith::reference
