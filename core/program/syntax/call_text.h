#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/program/program.h"

namespace viewsmith::syntax {

// Without the tracing that `torch.cond` and `torch.while_loop` do first, which cannot take
// `with_effects`. The second has a fourth argument, which is always `()` here.
constexpr std::string_view kUntracedCond = "torch.ops.higher_order.cond";
constexpr std::string_view kUntracedLoop = "torch.ops.higher_order.while_loop";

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
