#include "core/program/syntax/callee_uses.h"

#include <vector>

#include "core/ops/autograd_function.h"
#include "core/ops/higher_order.h"

namespace viewsmith::syntax {

void settle_callee_uses(const Source& source, Program& program) {
  std::vector<const Statement*> conds;
  for (const Function& function : program.functions) {
    for (const Statement& statement : function.body) {
      const Call* call = statement.call();
      if (call == nullptr || call->op->family != Family::HigherOrder) {
        continue;
      }
      if (call->op == &cond_operator()) {
        conds.push_back(&statement);
      } else if (call->op == &while_operator()) {
        program.functions[call->get<FunctionRef>("cond_fn").position].returns_bare = true;
      } else if (call->op == &apply_operator()) {
        const Function& forward = program.at(call->get<FunctionRef>("forward"));
        if (forward.parameters.size() != statement.operands.size()) {
          source.fail(source.offset_of(statement.location),
                      "{}.apply() takes {} arguments, but {} were given", forward.name,
                      forward.parameters.size(), statement.operands.size());
        }
      }
    }
  }
  for (const Statement* cond : conds) {
    for (const FunctionRef branch : functions_named_by(*cond->call())) {
      if (program.at(branch).returns_bare) {
        source.fail(source.offset_of(cond->location),
                    "`{}` is the `cond_fn` of a loop; give this branch a function of its own",
                    program.at(branch).name);
      }
    }
  }
}

}  // namespace viewsmith::syntax
