#pragma once

#include <functional>

#include "dispatch/mode.h"
#include "dispatch/subclass/subclass.h"

namespace viewsmith::dispatch {

// Holds one tensor, and runs every call on it.
class WrapperSubclass final : public Subclass {
 public:
  static constexpr std::string_view kType = "WrapperSubclass";

  static Tensor make(const Tensor& inner);
  explicit WrapperSubclass(const Tensor& inner) : Subclass(inner), inner_(inner) {}

  std::string_view type_name() const override { return kType; }
  std::optional<Tensors> handle(const Call& call, TensorSpan tensors) const override;
  InnerTensors flatten() const override { return {{"a", inner_}}; }
  Tensor unflatten(const InnerTensors& inner) const override;
  Tensor coerce(std::string_view type) const override;

 private:
  Tensor inner_;
};

// Holds two tensors of one layout, and runs every call on both.
class TwoTensor final : public Subclass {
 public:
  static constexpr std::string_view kType = "TwoTensor";

  static Tensor make(const Tensor& a, const Tensor& b);
  TwoTensor(const Tensor& a, const Tensor& b);

  std::string_view type_name() const override { return kType; }
  std::optional<Tensors> handle(const Call& call, TensorSpan tensors) const override;
  InnerTensors flatten() const override { return {{"a", a_}, {"b", b_}}; }
  Tensor unflatten(const InnerTensors& inner) const override;

 private:
  Tensor a_;
  Tensor b_;
};

// A user mode under which factories give subclasses. `wrap` calls its argument once for each inner
// tensor that it needs.
class WrapFactories final : public Mode {
 public:
  using Wrap = std::function<Tensor(const std::function<Tensor()>& make_plain)>;

  explicit WrapFactories(Wrap wrap) : wrap_(std::move(wrap)) {}

  std::optional<Tensors> handle(const Call& call, TensorSpan tensors) override;

 private:
  Wrap wrap_;
};

}  // namespace viewsmith::dispatch
