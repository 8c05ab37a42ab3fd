#include "targets/locating/departure.h"

#include <utility>
#include <vector>

#include "reference/reference.h"

namespace viewsmith {
namespace {

constexpr size_t kMostOneByOne = 128;

}  // namespace

std::optional<Program> open_prefix(const Program& program, size_t length) {
  Program prefix = program;
  Function& forward = prefix.forward();
  forward.body.resize(length);
  forward.returns.clear();
  drop_unused_functions(prefix);
  std::vector<ValueId>& returns = prefix.forward().returns;
  for (const Statement& statement : prefix.forward().body) {
    if (statement.result) {
      returns.push_back(*statement.result);
    }
  }
  const auto is_ok = [&] { return reference::run(prefix).status == Status::Ok; };
  if (is_ok()) {
    return prefix;
  }
  // Some hold bytes that are yet to be written.
  for (const ValueId value : std::exchange(returns, {})) {
    returns.push_back(value);
    if (!is_ok()) {
      returns.pop_back();
    }
  }
  return is_ok() ? std::optional(std::move(prefix)) : std::nullopt;
}

std::optional<size_t> find_departure(const Program& program,
                                     const std::function<bool(const Program&)>& departs) {
  const auto departs_at = [&](size_t length) {
    const std::optional<Program> prefix = open_prefix(program, length);
    return prefix && departs(*prefix);
  };
  size_t high = program.forward().body.size();
  if (!departs_at(high)) {
    return std::nullopt;
  }
  for (size_t low = 0; low < high;) {
    // A wrong value may be out of sight for a while, so bisection can pass the first departure.
    const size_t middle = high - low > kMostOneByOne ? (low + high) / 2 : low;
    if (departs_at(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return high;
}

}  // namespace viewsmith
