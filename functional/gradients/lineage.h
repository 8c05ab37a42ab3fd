#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "functional/values.h"

// The dispatcher has no autograd. This is as much of it as the pass must know to keep gradients.
namespace viewsmith::functional {

// A storage and all that ever shared it.
struct Memory {
  bool has_gradient = false;
  uint64_t writes = 0;
  std::string_view oddity;  // something done to it that the pass cannot differentiate
};

// What a base shares with its views. `detach` starts another on the same memory.
struct History {
  std::shared_ptr<Memory> memory = std::make_shared<Memory>();
  bool has_gradient = false;  // it may also be set for one that does not
};

struct Lineage {
  static constexpr int32_t kNoArgument = -1;

  Memory& memory() const { return *history->memory; }

  std::shared_ptr<History> history = std::make_shared<History>();
  int32_t argument = kNoArgument;  // of the call in hand: the one that it is, or is a view of
  bool is_severed = false;         // a view that was taken without gradients

  // For a piece of a split: the writes that its memory had then. After another, autograd refuses
  // it.
  std::optional<uint64_t> piece_since;

  // An argument whose base has gained a gradient. Eager takes such a view for a leaf until it is
  // next read, and a graph does not read it when `forward` did.
  bool may_lag = false;
};

// Each method that meets a gradient and an oddity in one memory throws LimitError.
class Lineages {
 public:
  Lineage& operator[](const Tensor& tensor) { return by_serial_[tensor.impl().serial]; }

  void note_leaf(const Tensor& leaf);
  void note_oddity(const Tensor& tensor, std::string_view oddity);

  // The pass keeps the `forward` of an `autograd.Function`, but has no place for its `backward`.
  void note_function(TensorSpan arguments);

  // Whether the call's results, and what it writes, may get a gradient from its operands.
  bool passes_gradient(const Call& call, TensorSpan tensors, GradMode mode);

  // Makes the call through `make()`, and follows what it does.
  template <class Make>
  Tensors follow(const Call& call, TensorSpan tensors, GradMode mode, Make make) {
    const bool passes = passes_gradient(call, tensors, mode);
    before(call, tensors, mode, passes);
    Tensors results = make();
    after(call, tensors, results, mode, passes);
    return results;
  }

  // All that a graph may depend on.
  std::string describe(TensorSpan arguments);

 private:
  void before(const Call& call, TensorSpan tensors, GradMode mode, bool passes);
  void after(const Call& call, TensorSpan tensors, const Tensors& results, GradMode mode,
             bool passes);
  void give_gradient(const Tensor& tensor);

  std::unordered_map<uint64_t, Lineage> by_serial_;
};

void check_writable(const Lineage& lineage);

[[noreturn]] void fail_to_keep_gradients(std::string_view oddity);

}  // namespace viewsmith::functional
