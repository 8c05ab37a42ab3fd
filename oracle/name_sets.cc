#include "oracle/name_sets.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "core/errors.h"
#include "core/ops/autograd_function.h"
#include "core/ops/higher_order.h"
#include "core/spelling.h"

namespace viewsmith {
namespace {

const Operator& any_custom_operator() {
  static const Operator stand_in{.id = kOutsideTable, .family = Family::Custom};
  return stand_in;
}

// What a set may hold, by position.
const std::vector<const Operator*>& possible_members() {
  static const std::vector<const Operator*> all = [] {
    std::vector<const Operator*> listed;
    for (const Operator& op : operators()) {
      listed.push_back(&op);
    }
    listed.insert(listed.end(), {&print_operator(), &cond_operator(), &with_effects_operator(),
                                 &auto_functionalized_operator(), &any_custom_operator(),
                                 &while_operator(), &apply_operator()});
    return listed;
  }();
  return all;
}

// What the overloads of one name share.
std::string_view packet_name(const Operator& op) {
  if (op.family == Family::Custom) {
    return "custom";
  }
  return &op == &literal_operator() ? "torch.tensor" : std::string_view(op.schema.name);
}

bool name_matches(const std::string& pattern, std::string_view name) {
  return pattern.find('\0') == std::string::npos &&
         fnmatch(pattern.c_str(), std::string(name).c_str(), 0) == 0;
}

std::string without_prefix(const std::string& name,
                           std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (name.starts_with(prefix)) {
      return name.substr(prefix.size());
    }
  }
  return name;
}

[[noreturn]] void fail_unknown_operator(const std::string& name, const std::string& pattern) {
  const std::string_view packet = std::string_view(pattern).substr(0, pattern.find('.'));
  const std::span<const Operator* const> overloads = find_overloads(packet);
  std::vector<std::string_view> known;
  for (const Operator* op : overloads.empty() ? std::span(possible_members()) : overloads) {
    known.push_back(overloads.empty() ? packet_name(*op) : op->full_name);
  }
  std::string hint = did_you_mean(overloads.empty() ? packet : pattern, known);
  for (size_t i = 0; i < overloads.size() && !hint.ends_with('?'); ++i) {
    hint += text("{} `{}`", i == 0 ? "; there are" : ",", overloads[i]->full_name);
  }
  fail<InputError>("no operator matches {}{}", quote(name),
                   hint.empty() ? "; `viewsmith list ops` shows them" : hint);
}

}  // namespace

std::string member_name(const Operator& op) {
  const bool has_overloads = op.family != Family::Custom && &op != &literal_operator();
  return has_overloads ? op.full_name : std::string(packet_name(op));
}

OperatorSet::OperatorSet(std::initializer_list<const Operator*> members) {
  for (const Operator* op : members) {
    add(*op);
  }
}

const OperatorSet& OperatorSet::all() {
  static const OperatorSet everything = [] {
    ensure(possible_members().size() <= Bits().size(), "an OperatorSet is too short for the table");
    return OperatorSet(Bits().set() >> (Bits().size() - possible_members().size()));
  }();
  return everything;
}

OperatorSet OperatorSet::named(const std::vector<std::string>& names) {
  OperatorSet found;
  for (const std::string& name : names) {
    const std::string pattern = without_prefix(
        name, {"aten.", "aten::", "torch.ops.aten.", "torch.ops.higher_order.", "torch."});
    // Otherwise `*t` would take in every `.default` and `.out`.
    const bool by_overload = pattern.find('.') != std::string::npos;
    bool is_known = false;
    for (const Operator* op : possible_members()) {
      if (op == &literal_operator()
              ? name == packet_name(*op) || name == op->full_name
              : name_matches(pattern, by_overload ? member_name(*op) : packet_name(*op))) {
        found.add(*op);
        is_known = true;
      }
    }
    if (!is_known) {
      fail_unknown_operator(name, pattern);
    }
  }
  return found;
}

bool OperatorSet::has_custom() const { return has(any_custom_operator()); }

size_t OperatorSet::position_outside_table(const Operator& op) {
  const std::vector<const Operator*>& listed = possible_members();
  const Operator* member = op.family == Family::Custom ? &any_custom_operator()
                           : uses_context(op)          ? &apply_operator()
                                                       : &op;
  return static_cast<size_t>(
      std::find(listed.begin() + std::ssize(operators()), listed.end(), member) - listed.begin());
}

std::vector<const Operator*> OperatorSet::members() const {
  std::vector<const Operator*> held = possible_members();
  std::erase_if(held, [&](const Operator* op) { return !has(*op); });
  return held;
}

std::vector<std::string> OperatorSet::names() const {
  std::set<std::string> sorted;
  for (const Operator* op : members()) {
    const bool is_whole = std::ranges::all_of(find_overloads(packet_name(*op)),
                                              [&](const Operator* other) { return has(*other); });
    sorted.emplace(is_whole ? packet_name(*op) : op->full_name);
  }
  return {sorted.begin(), sorted.end()};
}

DTypeSet::DTypeSet(std::initializer_list<DType> members) {
  for (const DType dtype : members) {
    add(dtype);
  }
}

DTypeSet DTypeSet::named(const std::vector<std::string>& names) {
  DTypeSet found;
  for (const std::string& name : names) {
    const std::string pattern = without_prefix(name, {"torch."});
    DTypeSet matching;
    std::vector<std::string_view> known;
    std::string listed;
    for (const DType dtype : kDTypes) {
      known.push_back(dtype_name(dtype));
      listed += text("{} {}", listed.empty() ? "; there are" : ",", known.back());
      if (find_dtype(pattern) == dtype || name_matches(pattern, known.back())) {
        matching.add(dtype);
      }
    }
    if (matching.empty()) {
      const std::string hint = did_you_mean(pattern, known);
      fail<InputError>("no dtype matches {}{}", quote(name), hint.empty() ? listed : hint);
    }
    found = found | matching;
  }
  return found;
}

std::vector<DType> DTypeSet::members() const {
  std::vector<DType> held(kDTypes.begin(), kDTypes.end());
  std::erase_if(held, [&](DType dtype) { return !has(dtype); });
  return held;
}

std::vector<std::string> DTypeSet::names() const {
  std::vector<std::string> listed;
  for (const DType dtype : members()) {
    listed.emplace_back(dtype_name(dtype));
  }
  return listed;
}

}  // namespace viewsmith
