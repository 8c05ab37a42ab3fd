#pragma once

#include <span>
#include <vector>

#include "fuzz/generator/feature_space.h"

namespace viewsmith::features {

// A tensor that a custom operator or a `cond` was given.
struct Passed {
  reference::StorageId storage{};
  Layout layout;
  bool is_view = false;
  bool was_written = false;  // its storage, by this call
};

// What the text of a program shows: regions, prints, signatures and nested calls.
std::vector<Item> items_in_text(const Program& program);

// What a call outside the table does with its tensors, which go by slot.
std::vector<Item> items_of_call(const Call& call, std::span<const Passed> tensors);

}  // namespace viewsmith::features
