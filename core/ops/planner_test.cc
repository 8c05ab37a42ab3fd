#include "core/ops/planner.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <limits>
#include <random>

#include "core/errors.h"
#include "core/limits.h"

namespace viewsmith {
namespace {

// A call with arguments of the right types and any values, on tensors that may be huge.
class WildCall : public MaskCounter {
 public:
  WildCall(const Operator& op, std::mt19937& random) : random_(random), dtype_(pick(kDTypes)) {
    bound_.start(op);
    for (const Parameter& parameter : op.schema.parameters) {
      if (parameter.default_value && one_in(2)) {
        bound_.append(*parameter.default_value);
      } else {
        append(parameter.type);
      }
    }
  }

  int64_t count_nonzero(Slot argument) const override {
    return bound_.tensors[argument].layout->numel() / 2;
  }

  Plan plan() const { return plan_call(bound_.call, span_of(bound_.tensors), *this); }

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }

  template <class T, size_t kCount>
  T pick(const std::array<T, kCount>& choices) {
    return choices[random_() % kCount];
  }

  int64_t integer() {
    using Limits = std::numeric_limits<int64_t>;
    return one_in(4) ? pick(std::array{Limits::min(), Limits::min() + 1, Limits::max(),
                                       int64_t{1} << 32, int64_t{1} << 56, int64_t{1} << 62})
                     : pick(std::array{0, 0, 1, 1, 2, 2, -1, -2});
  }

  Scalar number() {
    return one_in(3) ? Scalar(pick(std::array{0.5, -1e300, 1e-300, HUGE_VAL, std::nan("")}))
                     : Scalar(integer());
  }

  TensorFacts tensor() {
    if (!bound_.tensors.empty() && one_in(6)) {
      return bound_.tensors.back();
    }
    Layout layout{one_in(3) ? pick(std::array{DType::Int64, DType::Bool}) : dtype_, {}, {}, 0};
    for (int rank = pick(std::array{0, 1, 1, 2, 2, 4}); rank > 0; --rank) {
      const bool huge = rank <= 2 && one_in(8);
      layout.size.push_back(huge ? int64_t{1} << 27 : pick(std::array{0, 1, 2, 2, 2, 2}));
      const int64_t odd = layout.size.back() <= 1 ? int64_t{1} << 55 : 2;
      layout.stride.push_back(huge ? 0 : one_in(3) ? odd : 1);
    }
    const Layout* kept = &layouts_.emplace_back(layout);
    return {kept, kept, kept, required_bytes(layout)};
  }

  template <class List, class Make>
  List list_of(Make make) {
    List items;
    for (int count = pick(std::array{0, 1, 1, 2, 2, 2, 3, 70}); count > 0; --count) {
      items.push_back(make());
    }
    return items;
  }

  void append(ParameterType type) {
    switch (type) {
      case ParameterType::Tensor:
        return bound_.append(tensor());
      case ParameterType::TensorList:
      case ParameterType::OptionalTensorList:
        return bound_.append(list_of<Handles<TensorFacts>>([&] { return tensor(); }));
      case ParameterType::Scalar:
      case ParameterType::Float:
        return bound_.append(number());
      case ParameterType::ScalarList:
        return bound_.append(list_of<std::vector<Scalar>>([&] { return number(); }));
      case ParameterType::Int:
        return bound_.append(integer());
      case ParameterType::IntList:
        return bound_.append(list_of<Dims>([&] { return integer(); }));
      case ParameterType::Bool:
        return bound_.append(one_in(2));
      case ParameterType::String:
      case ParameterType::Layout:
      case ParameterType::Device:
        return bound_.append(std::string(pick(std::array{"add", "floor", "cpu", "strided"})));
      case ParameterType::DType:
        return bound_.append(pick(kDTypes));
      case ParameterType::MemoryFormat:
        return bound_.append(pick(std::array{MemoryFormat::Contiguous, MemoryFormat::Preserve,
                                             MemoryFormat::ChannelsLast}));
      case ParameterType::Function:
        FAIL() << "no row of the table takes a function";
    }
  }

  std::mt19937& random_;
  DType dtype_;
  std::deque<Layout> layouts_;
  BoundCall<TensorFacts> bound_;
};

bool is_sound(const Layout& layout) {
  const auto negative = [](const Dims& dims) {
    return std::any_of(dims.begin(), dims.end(), [](int64_t each) { return each < 0; });
  };
  return layout.rank() <= kMaxRank && layout.size.size() == layout.stride.size() &&
         !negative(layout.size) && !negative(layout.stride) && layout.offset >= 0 &&
         required_bytes(layout) <= byte_limit();
}

bool is_sound(const Step& step) {
  return std::visit(
      [](const auto& each) {
        if constexpr (requires { each.layout; }) {
          return is_sound(each.layout);
        }
        return true;
      },
      step);
}

// Under the sanitizers, this also finds arithmetic that overflows on the way.
TEST(Planner, GivesASoundPlanOrARefusalWhateverTheArguments) {
  constexpr int kCallsPerOverload = 150;
  std::mt19937 random(3);
  size_t planned = 0;
  for (const Operator& op : operators()) {
    for (int trial = 0; trial < kCallsPerOverload; ++trial) {
      std::optional<Plan> plan;
      const WildCall call(op, random);
      try {
        plan = call.plan();
      } catch (const EagerError&) {
        continue;
      } catch (const LimitError&) {
        continue;
      }
      ++planned;
      for (const Step& step : plan->steps) {
        ASSERT_TRUE(is_sound(step)) << op.full_name << ", trial " << trial;
      }
    }
  }
  EXPECT_GT(planned, operators().size() * kCallsPerOverload / 10);
}

}  // namespace
}  // namespace viewsmith
