#include "core/program/join.h"

#include <map>
#include <utility>

#include "core/ops/custom.h"

namespace viewsmith {
namespace {

// Moves the functions of one program into the joined one.
class Member {
 public:
  Member(Program& joined, size_t number)
      : joined_(joined),
        number_(number),
        first_callee_(static_cast<int32_t>(joined.functions.size()) - 2) {}

  void add(const Program& program) {
    for (Function callee : std::span(program.functions).first(program.functions.size() - 2)) {
      if (callee.op) {
        callee.op = renamed(*callee.op);
      }
      for (Statement& statement : callee.body) {
        redirect(statement);
      }
      joined_.add_function(std::move(callee));
    }
    append(program.inputs(), joined_.inputs());
    append(program.forward(), joined_.forward());
  }

 private:
  std::shared_ptr<const Operator> renamed(const Operator& op) {
    std::shared_ptr<const Operator>& own = operators_[&op];
    if (!own) {
      own = make_custom_operator(text("member{}_{}", number_, op.schema.text));
    }
    return own;
  }

  void redirect(Statement& statement) const {
    Call* call = std::get_if<Call>(&statement.action);
    if (call == nullptr) {
      return;
    }
    for (const Operator** op : {&call->op, &call->inner}) {
      if (const auto own = operators_.find(*op); own != operators_.end()) {
        *op = own->second.get();
      }
    }
    for (Argument& argument : call->arguments) {
      if (auto* branch = std::get_if<FunctionRef>(&argument)) {
        branch->position += first_callee_;
      }
    }
  }

  void append(const Function& from, Function& to) const {
    const auto moved = [first = to.value_names.size()](ValueId value) {
      return static_cast<ValueId>(first + index_of(value));
    };
    to.value_names.insert(to.value_names.end(), from.value_names.begin(), from.value_names.end());
    for (const ValueId parameter : from.parameters) {
      to.parameters.push_back(moved(parameter));
    }
    for (Statement statement : from.body) {
      redirect(statement);
      for (ValueId& operand : statement.operands) {
        operand = moved(operand);
      }
      if (statement.result) {
        statement.result = moved(*statement.result);
      }
      statement.location = {};
      to.body.push_back(std::move(statement));
    }
    for (const ValueId result : from.returns) {
      to.returns.push_back(moved(result));
    }
  }

  Program& joined_;
  size_t number_;
  int32_t first_callee_;
  std::map<const Operator*, std::shared_ptr<const Operator>> operators_;
};

}  // namespace

Program join_programs(std::span<const Program* const> programs) {
  Program joined;
  for (size_t i = 0; i < programs.size(); ++i) {
    ensure(!programs[i]->has_main(), "a program with a `main` cannot be joined");
    Member(joined, i).add(*programs[i]);
  }
  return joined;
}

}  // namespace viewsmith
