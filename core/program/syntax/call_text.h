#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/program/program.h"

namespace viewsmith::syntax {

// `cond` without the tracing that `torch.cond` does first, which cannot take `with_effects`.
constexpr std::string_view kUntracedCond = "torch.ops.higher_order.cond";

template <class Items, class Print>
void append_separated(std::string& out, const Items& items, Print print) {
  std::string_view separator;
  for (const auto& item : items) {
    out += separator;
    out += print(item);
    separator = ", ";
  }
}

// Appends the statement's call. `names` go by ValueId.
void append_call(std::string& out, const Statement& statement,
                 const std::vector<std::string>& names, std::span<const Function> functions);

}  // namespace viewsmith::syntax
