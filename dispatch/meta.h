#pragma once

#include "dispatch/mode.h"

namespace viewsmith::dispatch {

// While it lives, factories make Meta tensors. It fills the Meta infra slot.
class MetaMode final : public Mode {
 public:
  std::optional<Tensors> handle(const Call& call, TensorSpan tensors) override;

 private:
  EnterMode entered_{*this, Key::Meta};
};

// Meta tensors with these tensors' layouts, aliasing and identities.
std::vector<Tensor> to_meta(TensorSpan tensors);

}  // namespace viewsmith::dispatch
