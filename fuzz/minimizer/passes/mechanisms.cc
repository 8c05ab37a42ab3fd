// Passes on regions, prints, branches, loops, custom operators and Functions.

#include <algorithm>
#include <string>

#include "core/ops/higher_order.h"
#include "fuzz/minimizer/callees.h"
#include "fuzz/minimizer/passes/passes.h"
#include "fuzz/minimizer/unrolling.h"

namespace viewsmith::minimizer {
namespace {

using Bound = BoundCall<ValueId>;

bool is_cond(const Statement& statement) {
  return statement.call() != nullptr && statement.call()->op == &cond_operator();
}

// Lowers the mode of every statement to `most`.
bool limit_modes(Program& program, GradMode most) {
  for (Function& function : program.functions) {
    for (Statement& statement : function.body) {
      statement.mode = std::min(statement.mode, most);
    }
  }
  return true;
}

// The statements of `forward` that take an item of the list, but for `kept`.
std::vector<ValueId> items_of(const Function& forward, ValueId list, std::optional<ValueId> kept) {
  std::vector<ValueId> items;
  for (const Statement& statement : forward.body) {
    if (statement.call() == nullptr && statement.operands[0] == list && statement.result != kept) {
      items.push_back(id_of(statement));
    }
  }
  return items;
}

// Leaves the function only the result that the item takes.
bool keep_result(Function& callee, int64_t index) {
  index += index < 0 ? std::ssize(callee.returns) : 0;
  if (index < 0 || index >= std::ssize(callee.returns)) {
    return false;
  }
  callee.returns = {callee.returns[index]};
  return true;
}

// Changes each branch of a `cond` in `forward`.
bool change_branches(Program& program, const Statement& statement,
                     const std::function<bool(Function&)>& change) {
  return is_cond(statement) &&
         std::ranges::all_of(callees_of(program, *statement.call()), [&](const Function* branch) {
           return change(program.functions[branch - program.functions.data()]);
         });
}

void propose_operands(Proposals& proposals, const Statement& statement) {
  const size_t count = statement.operands.size() - 1;
  for (size_t i = 0; count > 1 && i < count; ++i) {
    for (size_t heir = 0; heir < count; ++heir) {
      const auto drop = [=](Function& branch) {
        if (branch.parameters.size() != count) {
          return false;
        }
        replace_uses(branch, branch.parameters[i], branch.parameters[heir]);
        remove_statements(branch, {branch.parameters[i]}, {});
        branch.parameters.erase(branch.parameters.begin() + static_cast<ptrdiff_t>(i));
        return !branch.returns.empty();
      };
      proposals.add_for(
          id_of(statement), Proposals::key("operand", i, heir, count),
          [=](Statement& cond, Program& program) {
            if (cond.operands.size() != count + 1 || !change_branches(program, cond, drop)) {
              return false;
            }
            auto& slots = std::get<TensorSlots>(std::get<Call>(cond.action).arguments.back());
            slots.slots.erase(slots.slots.begin() + static_cast<ptrdiff_t>(i));
            renumber_slots(cond);
            return true;
          });
    }
  }
}

void propose_for_cond(Proposals& proposals, const Statement& statement) {
  const ValueId id = id_of(statement);
  for (const size_t kept : {1, 2}) {
    proposals.add_for(id, Proposals::key("one branch", kept), [kept](Statement& cond, Program&) {
      if (is_cond(cond)) {
        std::vector<Argument>& arguments = std::get<Call>(cond.action).arguments;
        arguments[3 - kept] = arguments[kept];
      }
      return is_cond(cond);
    });
  }
  // A branch must return something.
  proposals.add_for(id, Proposals::key("idle result"), [id](Statement& cond, Program& program) {
    const bool changed = change_branches(program, cond, [](Function& branch) {
      branch.returns = {branch.add_call(Bound(aten<"zeros.default">(), Dims{2}))};
      return true;
    });
    remove_statements(program.forward(), items_of(program.forward(), id, std::nullopt), {});
    return changed;
  });
  if (std::holds_alternative<TensorSlots>(statement.call()->arguments.back())) {
    propose_operands(proposals, statement);
  }
}

void propose_for_loop(Proposals& proposals, const Statement& loop) {
  const ValueId id = id_of(loop);
  proposals.add(Proposals::key("one round", id),
                [id](Program& program) { return unroll(program, id, 1); });
  for (size_t i = 0, count = loop.operands.size(); i < count; ++i) {
    proposals.add(Proposals::key("carried", id, i, count),
                  [=](Program& program) { return drop_carried(program, id, i); });
  }
}

void propose_only_result(Proposals& proposals, const Statement& item) {
  const ValueId id = id_of(item);
  const ValueId list = item.operands[0];
  const int64_t index = std::get<Item>(item.action).index;
  proposals.add_for(
      list, Proposals::key("only result", id), [=](Statement& call, Program& program) {
        const auto keep = [&](Function& callee) { return keep_result(callee, index); };
        if (is_cond(call)) {
          Statement* kept = find_statement(program.forward(), id);
          if (kept == nullptr || kept->call() != nullptr || !change_branches(program, call, keep)) {
            return false;
          }
          kept->action = Item{};
          remove_statements(program.forward(), items_of(program.forward(), list, id), {});
          return true;
        }
        const std::vector<ValueId> items = items_of(program.forward(), list, std::nullopt);
        replace_uses(program.forward(), id, list);
        remove_statements(program.forward(), items, {});
        return redefine(program, list, [&](Definition& definition) {
          definition.results = {1};
          return keep(definition.body);
        });
      });
}

void propose_for_operator(Proposals& proposals, const Statement& statement) {
  const ValueId id = id_of(statement);
  const size_t count = statement.call()->arguments.size();
  const auto propose = [&](uint64_t key, const std::function<bool(Definition&)>& change) {
    proposals.add(Proposals::key("signature", id, count, key), [=](Program& program) {
      return redefine(program, id, [&](Definition& definition) {
        return definition.parameters.size() == count && change(definition);
      });
    });
  };
  proposals.add(Proposals::key("no results", id), [id](Program& program) {
    remove_users(program.forward(), id);
    return redefine(program, id, [](Definition& definition) {
      definition.body.returns.clear();
      definition.results = {};
      return std::ranges::any_of(definition.parameters,
                                 [](const Parameter& each) { return each.alias.written; });
    });
  });
  for (size_t i = 0; i < count; ++i) {
    propose(Proposals::key("plain", i), [i](Definition& each) { return each.make_plain(i); });
    for (size_t heir = 0; heir < count; ++heir) {
      if (statement.call()->parameter(heir).type != statement.call()->parameter(i).type) {
        continue;
      }
      propose(Proposals::key("drop", i, heir), [=](Definition& each) {
        replace_uses(each.body, each.body.parameters[i], each.body.parameters[heir]);
        each.drop(i);
        return true;
      });
    }
    propose(Proposals::key("read-only", i), [i](Definition& each) {
      return std::exchange(each.parameters[i].alias.written, false);
    });
  }
}

// Edits of one statement in a branch or a body.
class CalleeSite {
 public:
  CalleeSite(Proposals& proposals, const Function& callee, const Statement& statement)
      : proposals_(proposals), callee_(callee), statement_(statement), id_(id_of(statement)) {}

  void propose_all() {
    propose(Proposals::key("drop"),
            [id = id_](Function& callee, Statement&) { remove_statements(callee, {id}, {}); });
    for (const ValueId operand : statement_.operands) {
      propose(Proposals::key("bypass", operand), [id = id_, operand](Function& callee, Statement&) {
        replace_uses(callee, id, operand);
        remove_statements(callee, {id}, {});
      });
    }
    if (statement_.call() == nullptr) {
      return;
    }
    if (is_pure(statement_)) {
      for (const ValueId source : sources()) {
        propose_call(Bound(aten<"clone.default">(), source), 0);
      }
      return;
    }
    for (const ValueId target : sources()) {
      propose_call(Bound(aten<"fill_.Scalar">(), target, 0), 0);
      propose_call(Bound(aten<"fill_.Scalar">(), target, 9), 1);
      propose_call(Bound(aten<"add_.Tensor">(), target, 1), 0);
    }
  }

 private:
  std::vector<ValueId> sources() const {
    std::vector<ValueId> values = callee_.parameters;
    values.insert(values.end(), statement_.operands.begin(), statement_.operands.end());
    return values;
  }

  void propose(uint64_t key, std::function<void(Function&, Statement&)> change) {
    proposals_.add(Proposals::key(callee_.name, id_, key),
                   [name = callee_.name, id = id_, change = std::move(change)](Program& program) {
                     Function* callee = find_callee(program, name);
                     Statement* found = callee != nullptr ? find_statement(*callee, id) : nullptr;
                     if (found == nullptr) {
                       return false;
                     }
                     const size_t results = callee->returns.size();
                     change(*callee, *found);
                     return callee->returns.size() == results;
                   });
  }

  void propose_call(const Bound& bound, int variant) {
    propose(Proposals::key("call", bound.call.op->id, bound.tensors[0], variant),
            [bound](Function&, Statement& statement) { replace_call(statement, bound); });
  }

  Proposals& proposals_;
  const Function& callee_;
  const Statement& statement_;
  ValueId id_;
};

}  // namespace

void drop_mechanisms(Proposals& proposals) {
  const std::vector<Statement>& body = proposals.forward.body;
  const auto has_blocks = [](const Function& function) {
    return std::ranges::count(function.body, GradMode::Enabled, &Statement::mode) <
           std::ssize(function.body);
  };
  for (const GradMode most : {GradMode::Enabled, GradMode::NoGrad}) {
    if (std::ranges::any_of(proposals.program.functions, has_blocks)) {
      proposals.add(Proposals::key("modes", most),
                    [most](Program& program) { return limit_modes(program, most); });
    }
  }
  for (const Statement& statement : body) {
    const ValueId id = id_of(statement);
    if (statement.call() != nullptr && !callees_of(proposals.program, *statement.call()).empty()) {
      proposals.add(Proposals::key("inline", id),
                    [id](Program& program) { return inline_call(program, id); });
    }
  }
}

void simplify_calls(Proposals& proposals) {
  std::vector<bool> is_call(proposals.forward.value_names.size());
  for (const Statement& statement : proposals.forward.body) {
    const ValueId id = id_of(statement);
    const Call* call = statement.call();
    if (call == nullptr) {
      if (is_call[index_of(statement.operands[0])]) {
        propose_only_result(proposals, statement);
      }
    } else if (is_cond(statement) || call->op->family == Family::Custom) {
      is_call[index_of(id)] = true;
      (is_cond(statement) ? propose_for_cond : propose_for_operator)(proposals, statement);
    } else if (call->op == &while_operator()) {
      propose_for_loop(proposals, statement);
    } else if (call->op == &print_operator()) {
      proposals.add_for(id, Proposals::key("short text"), [](Statement& print, Program&) {
        replace_call(print, Bound(print_operator(), std::string("a")));
        return true;
      });
    }
    if (statement.mode != GradMode::Enabled) {
      proposals.add_for(id, Proposals::key("leave block"), [](Statement& each, Program&) {
        each.mode = GradMode::Enabled;
        return true;
      });
    }
  }
}

void simplify_callees(Proposals& proposals) {
  for (const Function& callee : callees_in(proposals.program)) {
    for (size_t position = callee.body.size(); !callee.is_fake && position-- > 0;) {
      CalleeSite(proposals, callee, callee.body[position]).propose_all();
    }
  }
}

}  // namespace viewsmith::minimizer
