#include "core/ops/grad_mode.h"

#include "core/errors.h"
#include "core/ops/plan.h"

namespace viewsmith {

Inference inference_of_view(const Operator& op, GradMode mode, Inference base) {
  // These make a new object, and only then give it another's memory.
  if (op.has(Tag::Retypes) || op.stem == "set") {
    return inference_of_new(mode);
  }
  if (base == Inference::Normal) {
    return base;
  }
  const bool thaws = &op == &aten<"detach.default">() && mode != GradMode::Inference;
  return thaws ? Inference::Detached : Inference::Frozen;
}

bool bumps_version(const Call& call, std::span<const TensorFacts> tensors) {
  if (call.op->has(Tag::Resizes)) {
    return tensors[0].layout->size !=
           (tensors.size() > 1 ? tensors[1].layout->size : call.get<Dims>("size"));
  }
  return call.op->form != Form::Pure && call.op != &aten<"detach_.default">();
}

void check_inference_writes(const Call& call, std::span<const TensorFacts> tensors, GradMode mode) {
  const auto is_frozen = [](const TensorFacts& each) {
    return each.inference == Inference::Frozen;
  };
  if (mode == GradMode::Inference || std::ranges::none_of(tensors, is_frozen)) {
    return;
  }
  for (const Slot slot : written_slots(call)) {
    if (is_frozen(tensors[slot]) && bumps_version(call, tensors)) {
      fail("an inference tensor cannot be written outside torch.inference_mode(); clone it first");
    }
  }
}

}  // namespace viewsmith
