#include "dispatch/subclass/subclass.h"

#include <gtest/gtest.h>

#include <memory>

#include "dispatch/custom.h"
#include "dispatch/subclass/wrappers.h"
#include "dispatch/test_tensors.h"

namespace viewsmith::dispatch {
namespace {

// The halves hold 0, 1, 2, ... and 0, 10, 20, ...
Tensor pair_of(int64_t length) {
  return TwoTensor::make(line_of(length), invoke<"mul.Tensor">(line_of(length), 10));
}

std::vector<double> leaf_values(const Tensor& tensor, size_t which) {
  std::vector<Tensor> leaves;
  append_leaves(tensor, leaves);
  return values_of(leaves.at(which));
}

class Refusing final : public Subclass {
 public:
  explicit Refusing(const Tensor& inner) : Subclass(inner), inner_(inner) {}

  std::string_view type_name() const override { return "Refusing"; }
  std::optional<Tensors> handle(const Call& /*call*/, TensorSpan /*tensors*/) const override {
    return std::nullopt;
  }
  InnerTensors flatten() const override { return {{"inner", inner_}}; }
  Tensor unflatten(const InnerTensors& inner) const override {
    return Tensor(std::make_shared<Refusing>(inner[0].tensor));
  }

 private:
  Tensor inner_;
};

TEST(Subclass, ViewsAliasTheirWrapperAndWritesReturnIt) {
  const Tensor nested = WrapperSubclass::make(pair_of(4));
  const Tensor tail = call(BoundCall<Tensor>(aten<"split.Tensor">(), nested, 2))[1];
  EXPECT_EQ(&tail.storage(), &nested.storage());
  EXPECT_EQ(tail.layout().offset, 2);
  EXPECT_EQ(invoke<"add_.Tensor">(tail, line_of(2)), tail);
  EXPECT_THAT(leaf_values(nested, 0), ElementsAre(0, 1, 2, 4));
  EXPECT_THAT(leaf_values(nested, 1), ElementsAre(0, 10, 20, 31));
}

TEST(Subclass, CompositesAliasOnlyWhenEagerDoes) {
  const Tensor grid = invoke<"view.default">(pair_of(6), Dims{2, 3});
  EXPECT_EQ(invoke<"contiguous.default">(grid), grid);
  EXPECT_EQ(&invoke<"_unsafe_view.default">(grid, Dims{6}).storage(), &grid.storage());
  EXPECT_NE(&invoke<"reshape.default">(invoke<"t.default">(grid), Dims{6}).storage(),
            &grid.storage());
}

TEST(Subclass, InPlaceViewsAndResizedOutsChangeTheWrapper) {
  const Tensor pair = pair_of(3);
  invoke<"unsqueeze_.default">(pair, 0);
  EXPECT_EQ(pair.size(), (Dims{1, 3}));
  const Tensor out = pair_of(0);
  EXPECT_EQ(invoke<"neg.out">(pair, out), out);
  EXPECT_EQ(out.size(), (Dims{1, 3}));
  EXPECT_EQ(out.storage().bytes(), 24);
  invoke<"set_.source_Tensor">(out, pair);
  EXPECT_EQ(&out.storage(), &pair.storage());
}

TEST(Subclass, TheNextTypeGetsADeclinedCall) {
  const Tensor refusing(std::make_shared<Refusing>(line_of(2)));
  const CustomOperator first_of("test::first_of(Tensor a, Tensor b) -> ()",
                                {.body = [](const Call&, TensorSpan) { return Tensors{}; }});
  const Registration on_inner = register_kernel(
      first_of.op(), Key::Subclass, [](const Call& next, TensorSpan tensors, KeySet below) {
        // Once the wrapper is off, only the refusing type is left.
        return as_subclass(tensors[1]) == nullptr ? Tensors{}
                                                  : dispatch_to_subclass(next, tensors, below);
      });
  EXPECT_TRUE(first_of(refusing, WrapperSubclass::make(line_of(2))).empty());
  EXPECT_THAT([&] { invoke<"neg.default">(refusing); },
              Raises<InputError>("declined it: Refusing"));
}

TEST(Subclass, RefusesWhatItCannotKeepRight) {
  EXPECT_THAT([] { TwoTensor::make(line_of(2), line_of(3)); }, Raises<InputError>("halves"));
  EXPECT_THAT([] { invoke<"add_.Tensor">(line_of(2), pair_of(2)); },
              Raises<InputError>("one plain tensor"));
  const CustomOperator mixed(
      "test::mixed(Tensor(a!) x) -> (Tensor(a!), Tensor)",
      {.body = [](const Call&, TensorSpan given) { return Tensors{given[0], line_of(1)}; }});
  EXPECT_THAT([&] { mixed(pair_of(2)); }, Raises<InputError>("mixes written and plain"));
}

TEST(Subclass, TransformKeepsTheTypeAndTheShape) {
  const Tensor changed = transform_subclass(pair_of(2), [](const InnerTensor& inner) {
    return invoke<"add.Tensor">(inner.tensor, inner.name == "a" ? 1 : 2);
  });
  EXPECT_THAT(leaf_values(changed, 0), ElementsAre(1, 2));
  EXPECT_THAT(leaf_values(changed, 1), ElementsAre(2, 12));
  EXPECT_THAT([] { transform_subclass(pair_of(2), [](const InnerTensor&) { return line_of(3); }); },
              Raises<InputError>("changed it"));
}

TEST(Subclass, AWrapperCoercesToItsInnerTypeOrAPair) {
  const Tensor inner = invoke<"slice.Tensor">(line_of(4), 0, 1, None{}, 2);
  const Tensor wrapper = WrapperSubclass::make(inner);
  EXPECT_EQ(coerce_subclass(wrapper, ""), inner);
  EXPECT_EQ(coerce_subclass(wrapper, WrapperSubclass::kType), wrapper);
  const Tensor pair = coerce_subclass(wrapper, TwoTensor::kType);
  invoke<"zero_.default">(inner);
  EXPECT_THAT(leaf_values(pair, 1), ElementsAre(1, 3));
  EXPECT_EQ(coerce_subclass(WrapperSubclass::make(pair), TwoTensor::kType), pair);
  EXPECT_THAT([&] { coerce_subclass(pair, ""); }, Raises<InputError>("cannot be coerced"));
}

}  // namespace
}  // namespace viewsmith::dispatch
