#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "dispatch/tensor.h"

namespace viewsmith::dispatch {

struct InnerTensor {
  std::string_view name;
  Tensor tensor;
};

using InnerTensors = SmallVector<InnerTensor, 2>;

// A wrapper subclass: a tensor with no bytes of its own, which holds others and takes over every
// call that it is passed to. Its storage only records which wrappers alias each other.
class Subclass : public TensorImpl {
 public:
  virtual std::string_view type_name() const = 0;

  // Returning nothing declines, so that the next type among the arguments gets the call.
  virtual std::optional<Tensors> handle(const Call& call, TensorSpan tensors) const = 0;

  virtual InnerTensors flatten() const = 0;

  // A tensor of this type around other inner tensors, in flatten()'s order. Whatever else the
  // subclass holds, its context, comes from this one.
  virtual Tensor unflatten(const InnerTensors& inner) const = 0;

  // This tensor as a plain one (`type` is empty) or as another subclass; null if it cannot be.
  virtual Tensor coerce(std::string_view type) const;

  std::shared_ptr<TensorImpl> unwrapped() override;

 protected:
  // Mirrors the layout of `like`, on a storage that it shares with no other wrapper.
  explicit Subclass(const Tensor& like);
};

// Null for any other tensor.
const Subclass* as_subclass(const Tensor& tensor);

// Gives the tensor itself if it has the wanted type already. Throws InputError if it cannot be had.
Tensor coerce_subclass(const Tensor& tensor, std::string_view type);

// Unflattens around what `transform` makes of each inner tensor. The size and strides must come out
// unchanged. Aliasing between wrappers is not carried over.
Tensor transform_subclass(const Tensor& subclass,
                          const std::function<Tensor(const InnerTensor&)>& transform);

// The plain tensors at the bottom of nested subclasses; a plain tensor is its own only leaf.
void append_leaves(const Tensor& tensor, std::vector<Tensor>& leaves);

// The Subclass key's fallback.
Tensors dispatch_to_subclass(const Call& call, TensorSpan tensors, KeySet below);

}  // namespace viewsmith::dispatch
