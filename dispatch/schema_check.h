#pragma once

#include "dispatch/mode.h"

namespace viewsmith::dispatch {

// A user mode that holds each custom operator to its schema. It throws InputError if the body
// changes an argument that is not marked as written, changes an argument's metadata, or returns an
// alias that is not declared. For plain CPU tensors, whose bytes it compares.
class SchemaCheckMode final : public Mode {
 public:
  std::optional<Tensors> handle(const Call& call, TensorSpan tensors) override;
};

}  // namespace viewsmith::dispatch
