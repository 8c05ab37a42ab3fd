#include "fuzz/minimizer/mechanism_traits.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/ops/higher_order.h"
#include "fuzz/minimizer/callees.h"

namespace viewsmith::minimizer {
namespace {

struct Mark {
  std::string_view name;
  int weight;
};

constexpr Mark kNoGrad{"no_grad", 2};
constexpr Mark kInference{"inference_mode", 4};
constexpr Mark kPrint{"print", 20};
constexpr Mark kCustom{"custom operator", 20};
constexpr Mark kCond{"cond", 20};
constexpr Mark kWithEffects{"with_effects", 20};
constexpr Mark kAutoFunctionalized{"auto_functionalized_v2", 20};
constexpr Mark kBranchWrites{"write in a branch", 5};
constexpr Mark kAliasedWrites{"aliased written arguments", 5};
constexpr Mark kList{"list argument", 5};
constexpr Mark kOptional{"optional argument", 5};
constexpr Mark kNumber{"number argument", 5};
constexpr std::array kMarks{kNoGrad,       kInference,     kPrint,  kCustom,
                            kCond,         kWithEffects,   kList,   kAutoFunctionalized,
                            kBranchWrites, kAliasedWrites, kNumber, kOptional};

const Mark& mark_of(const Operator& op) {
  if (op.family == Family::Custom) {
    return kCustom;
  }
  if (op.family == Family::Effect) {
    return kPrint;
  }
  return &op == &cond_operator()           ? kCond
         : &op == &with_effects_operator() ? kWithEffects
                                           : kAutoFunctionalized;
}

class MarkFinder {
 public:
  MarkFinder(const Program& program, size_t position, std::vector<Trait>& traits)
      : program_(program), position_(position), traits_(traits) {}

  // What lies inside a callee comes within reach once that is inlined.
  void find_in_text(const Statement& statement, bool in_callee) {
    if (statement.mode != GradMode::Enabled) {
      add(statement.mode == GradMode::NoGrad ? kNoGrad : kInference,
          in_callee ? Remedy::Inline : Remedy::LeaveBlock);
    }
    const Call* call = statement.call();
    if (call == nullptr || call->op->in_table()) {
      return;
    }
    const bool inlines = call->op->family == Family::Custom || call->op == &cond_operator();
    add(mark_of(*call->op), inlines || in_callee ? Remedy::Inline : Remedy::Drop);
    for (size_t i = 0; call->op->family == Family::Custom && i < call->arguments.size(); ++i) {
      const Parameter& parameter = call->parameter(i);
      if (parameter.type != ParameterType::Tensor) {
        add(parameter.type == ParameterType::TensorList ? kList : kNumber, Remedy::Inline);
      } else if (parameter.optional) {
        add(kOptional, Remedy::Inline);
      }
    }
    for (const Function* callee : callees_of(program_, *call)) {
      for (const Statement& inner : callee->body) {
        find_in_text(inner, true);
      }
    }
  }

  void find_in_tensors(const Call& call, const StatementFacts& seen) {
    const auto is_passed = [&](const TensorState& tensor) {
      return std::ranges::count(seen.operands, tensor.storage, &TensorState::storage) > 0;
    };
    if (call.op == &cond_operator() && std::ranges::any_of(seen.written, is_passed)) {
      add(kBranchWrites, Remedy::Inline);
    }
    std::vector<StorageId> written;
    for (const Slot slot : written_slots(call)) {
      if (std::ranges::count(written, seen.operands[slot].storage) > 0) {
        add(kAliasedWrites, Remedy::Inline);
      }
      written.push_back(seen.operands[slot].storage);
    }
  }

 private:
  void add(const Mark& mark, Remedy remedy) {
    traits_.push_back({std::string(mark.name), mark.weight, remedy, position_});
  }

  const Program& program_;
  size_t position_;
  std::vector<Trait>& traits_;
};

}  // namespace

void find_mechanism_traits(const Program& program, const Facts& facts, size_t position,
                           std::vector<Trait>& traits) {
  const Statement& statement = program.forward().body[position];
  MarkFinder finder(program, position, traits);
  finder.find_in_text(statement, false);
  if (const Call* call = statement.call(); call != nullptr && !call->op->in_table()) {
    finder.find_in_tensors(*call, facts.statements[position]);
  }
}

TraitNames mechanism_trait_names() {
  TraitNames names;
  for (const Mark& mark : kMarks) {
    names.emplace_back(mark.name);
  }
  return names;
}

}  // namespace viewsmith::minimizer
