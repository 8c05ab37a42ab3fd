#include "core/program/effects.h"

#include <algorithm>
#include <utility>

#include "core/limits.h"
#include "core/ops/autograd_function.h"
#include "core/ops/caller.h"
#include "core/ops/higher_order.h"

namespace viewsmith {
namespace {

const Operator& callee_of(const Call& call) {
  return call.inner != nullptr ? *call.inner : *call.op;
}

bool names_functions(const Call& call) {
  return call.op->family == Family::HigherOrder && !functions_named_by(call).empty();
}

// Measures each function once, callees first.
class CallMeter {
 public:
  explicit CallMeter(const Program& program) : program_(program), costs_(program.functions.size()) {
    for (const Function& function : program.functions) {
      if (function.op) {
        functions_of_[function.op.get()].push_back(position_of(function));
      }
    }
  }

  std::optional<CallFault> find_fault() {
    for (const Function& function : program_.functions) {
      measure(position_of(function), 0);
    }
    return std::move(fault_);
  }

 private:
  struct Cost {
    enum class State : uint8_t { Unseen, Open, Known };
    State state = State::Unseen;
    int64_t statements = 1;  // an empty function takes work too
    int depth = 0;           // of the calls below it
  };

  int32_t position_of(const Function& function) const {
    return static_cast<int32_t>(&function - program_.functions.data());
  }

  SmallVector<int32_t, 2> callees(const Call& call) const {
    if (const auto named = functions_named_by(call); !named.empty()) {
      return {named[0].position, named[1].position};
    }
    if (calls_forward(*call.op)) {
      return {position_of(program_.forward())};
    }
    const auto found = functions_of_.find(&callee_of(call));
    return found != functions_of_.end() ? found->second : SmallVector<int32_t, 2>();
  }

  void measure(int32_t position, int depth) {
    Cost& cost = costs_.at(position);
    if (cost.state != Cost::State::Unseen) {
      return;
    }
    cost.state = Cost::State::Open;
    const std::vector<Statement>& body = program_.functions[position].body;
    for (int32_t i = 0; i < std::ssize(body) && !fault_; ++i) {
      ++cost.statements;
      const Call* call = body[i].call();
      if (call == nullptr || call->op->in_table()) {
        continue;
      }
      for (const int32_t callee : callees(*call)) {
        add_call(cost, {position, i}, callee, depth);
      }
    }
    cost.state = Cost::State::Known;
  }

  void add_call(Cost& cost, StatementRef place, int32_t callee, int depth) {
    if (costs_.at(callee).state == Cost::State::Open) {
      refuse(place, text("this call leads back to `{}`, but functions cannot recurse",
                         program_.functions[callee].name));
      return;
    }
    if (depth < kMaxCallDepth) {
      measure(callee, depth + 1);
    }
    cost.depth = std::max(cost.depth, costs_[callee].depth + 1);
    cost.statements += costs_[callee].statements;
    if (depth + cost.depth > kMaxCallDepth) {
      refuse(place, text("calls are nested more than {} deep", kMaxCallDepth));
    } else if (cost.statements > kMaxStatements) {
      refuse(place,
             text("with this call, the function runs more than {} statements", kMaxStatements));
    }
  }

  void refuse(StatementRef place, std::string cause) {
    if (!fault_) {
      fault_ = {place, std::move(cause)};
    }
  }

  const Program& program_;
  std::vector<Cost> costs_;
  std::unordered_map<const Operator*, SmallVector<int32_t, 2>> functions_of_;
  std::optional<CallFault> fault_;
};

}  // namespace

std::span<Function> callees_in(Program& program) {
  return std::span(program.functions).first(program.functions.size() - 2);
}

std::span<const Function> callees_in(const Program& program) {
  return std::span(program.functions).first(program.functions.size() - 2);
}

SmallVector<const Function*, 2> callees_of(const Program& program, const Call& call) {
  SmallVector<const Function*, 2> callees;
  if (names_functions(call)) {
    const auto named = functions_named_by(call);
    callees = {&program.at(named[0]), &program.at(named[1])};
    callees.resize(callees[0] == callees[1] ? 1 : 2);
  } else if (!call.op->in_table()) {
    if (const Function* body = program.find_body(callee_of(call))) {
      callees.push_back(body);
    }
  }
  return callees;
}

Effects::Effects(const Program& program) {
  for (size_t i = 0; i + 2 < program.functions.size(); ++i) {
    const Function& function = program.functions[i];
    functions_.push_back(summarize(function));
    if (function.op && !function.is_fake) {
      body_prints_.emplace(function.op.get(), functions_.back().prints);
    }
  }
}

bool Effects::writes(const Call& call) const {
  if (names_functions(call)) {
    return of_named(call).writes;
  }
  return call.op->form != Form::Pure || calls_forward(*call.op) ||
         call.op == &mark_dirty_operator();
}

bool Effects::any(const Call& call) const {
  return writes(call) || prints(call) || uses_context(*call.op);
}

bool Effects::prints(const Call& call) const {
  if (call.op->in_table()) {
    return false;
  }
  if (names_functions(call)) {
    return of_named(call).prints;
  }
  const auto body = body_prints_.find(&callee_of(call));
  return call.op == &print_operator() || call.op == &with_effects_operator() ||
         (body != body_prints_.end() && body->second);
}

Effects::Summary Effects::summarize(const Function& function) const {
  std::vector<bool> may_alias(function.value_names.size());
  for (const ValueId parameter : function.parameters) {
    may_alias[index_of(parameter)] = true;
  }
  const auto aliases = [&](ValueId value) -> bool { return may_alias[index_of(value)]; };
  Summary summary;
  for (const Statement& statement : function.body) {
    const Call* call = statement.call();
    const bool takes_alias = std::ranges::any_of(statement.operands, aliases);
    if (statement.result) {
      may_alias[index_of(*statement.result)] =
          takes_alias && (call == nullptr || call->op->family == Family::View ||
                          call->op->family == Family::Composite || call->op == &apply_operator());
    }
    if (call == nullptr) {
      continue;
    }
    summary.prints = summary.prints || prints(*call);
    // After set_, any name of its target may reach the source, so it counts as writing that. The
    // result of a write needs no mark: if it aliases a parameter, the answer is already known.
    if (call->op->family == Family::HigherOrder || call->op->has(Tag::Rebinds)) {
      summary.writes = summary.writes || (takes_alias && writes(*call));
    }
    for (const Slot slot : written_slots(*call)) {
      summary.writes = summary.writes || aliases(statement.operands[slot]);
    }
  }
  return summary;
}

Effects::Summary Effects::of_named(const Call& call) const {
  Summary all;
  for (const FunctionRef function : functions_named_by(call)) {
    const Summary& own = functions_.at(function.position);
    all = {all.writes || own.writes, all.prints || own.prints};
  }
  return all;
}

std::optional<CallFault> find_call_fault(const Program& program) {
  const bool has_calls = program.functions.size() > 2 || program.has_main();
  return has_calls ? CallMeter(program).find_fault() : std::nullopt;
}

}  // namespace viewsmith
