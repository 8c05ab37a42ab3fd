#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/program/program.h"

namespace viewsmith {

// The functions before `inputs`, fakes included.
std::span<Function> callees_in(Program& program);
std::span<const Function> callees_in(const Program& program);

// The body that a call runs, or the different functions that it names.
SmallVector<const Function*, 2> callees_of(const Program& program, const Call& call);

// What the calls of a program may do besides giving results, whichever branches are taken. It knows
// the functions that the program had when it was made, and keeps no reference to it.
class Effects {
 public:
  explicit Effects(const Program& program);

  // By its schema, or in a function that it names, through anything that may alias an operand. A
  // call of `forward` always counts.
  bool writes(const Call& call) const;

  // Itself, or in a branch or a custom operator's body at any depth. A with_effects always counts.
  bool prints(const Call& call) const;

  // Either, or it uses a `ctx`.
  bool any(const Call& call) const;

 private:
  struct Summary {
    bool writes = false;  // a parameter
    bool prints = false;
  };

  Summary summarize(const Function& function) const;
  Summary of_named(const Call& call) const;

  std::vector<Summary> functions_;
  std::unordered_map<const Operator*, bool> body_prints_;
};

// Drops the statements that have no effect and whose results nothing uses.
void drop_dead_statements(Function& function, const Effects& effects);

// A call that recurses, nests deeper than kMaxCallDepth, or takes a run past kMaxStatements, with
// the statements of both branches, of bodies and of fakes counted at every call.
struct CallFault {
  StatementRef place;
  std::string cause;
};

// The parser and the reference check this; other executors may rely on it.
std::optional<CallFault> find_call_fault(const Program& program);

}  // namespace viewsmith
