#include "oracle/purity.h"

#include <string_view>
#include <vector>

#include "core/ops/higher_order.h"
#include "core/program/callers.h"
#include "core/program/printer.h"

namespace viewsmith {
namespace {

bool is_write_back(const Operator& op) {
  return &op == &aten<"copy_.default">() ||
         (op.family == Family::Metadata && op.has(Tag::AddressesStorage) &&
          &op != &aten<"resize_as_.default">());
}

bool reaches_storage(const Operator& op) {
  return op.family == Family::View && (op.has(Tag::AddressesStorage) || op.has(Tag::Retypes));
}

// Follows a function through its three parts, which only ever advance.
class PurityWalk {
 public:
  PurityWalk(const Function& function, bool body_may_alias, bool may_write_back, size_t copies)
      : body_may_alias_(body_may_alias),
        copies_left_(copies),
        of_input_(function.value_names.size()) {
    for (const ValueId parameter : function.parameters) {
      of_input_[index_of(parameter)] = may_write_back;
    }
  }

  // What is wrong with the next statement, or null.
  const char* fault(const Statement& statement) {
    const Call* call = statement.call();
    const bool keeps_storage =
        call == nullptr || call->op->family == Family::View || is_write_back(*call->op);
    const bool on_input =
        keeps_storage && !statement.operands.empty() && of_input_[index_of(statement.operands[0])];
    if (statement.result) {
      of_input_[index_of(*statement.result)] = on_input;
    }
    if (call == nullptr) {
      return nullptr;
    }
    return call->op->form == Form::Pure ? pure_fault(*call->op) : write_fault(*call->op, on_input);
  }

 private:
  enum class Part : uint8_t { Prologue, Body, Epilogue };

  const char* write_fault(const Operator& op, bool is_write_back_to_input) {
    part_ = Part::Epilogue;
    if (!is_write_back_to_input) {
      return "mutates, and is not a write-back to an input";
    }
    if (op.has(Tag::Copies) && copies_left_-- == 0) {
      return "makes more write-backs than there are inputs";
    }
    return nullptr;
  }

  const char* pure_fault(const Operator& op) {
    if (op.family == Family::Effect) {
      return "prints without a token";
    }
    if (part_ == Part::Prologue && !reaches_storage(op)) {
      part_ = Part::Body;
    }
    if (op.family == Family::View) {
      part_ = part_ == Part::Body && !body_may_alias_ ? Part::Epilogue : part_;
      return nullptr;
    }
    if (part_ == Part::Epilogue) {
      return body_may_alias_ ? "computes after a write-back"
                             : "computes after a view or a write-back";
    }
    return op.family == Family::Composite && !body_may_alias_ ? "may return an alias" : nullptr;
  }

  bool body_may_alias_;
  size_t copies_left_;
  std::vector<bool> of_input_;  // by ValueId: an input, or a view of one
  Part part_ = Part::Prologue;
};

// Marks the functions that its calls name.
std::optional<std::string> find_impurity_in(const Program& program, const Function& function,
                                            bool body_may_alias, std::vector<bool>& called) {
  // With gradients, a storage gets its values by one write, and each history by another.
  const size_t inputs = function.parameters.size();
  PurityWalk walk(function, body_may_alias, /*may_write_back=*/&function == &program.forward(),
                  makes_leaves(program) ? 2 * inputs + function.returns.size() : inputs);
  for (const Statement& statement : function.body) {
    if (const char* fault = walk.fault(statement)) {
      const std::vector<std::string> names = printed_names(function, program.functions);
      return text("`{}` {}", print_statement(statement, names, program.functions), fault);
    }
    if (const Call* call = statement.call(); call != nullptr && !call->op->in_table()) {
      for (const FunctionRef callee : functions_named_by(*call)) {
        called[callee.position] = true;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_impurity(const Program& program, bool body_may_alias) {
  std::vector<bool> called(program.functions.size());
  called.back() = true;
  std::optional<std::string> found;
  for (size_t i = called.size(); !found && i-- > 0;) {
    if (called[i]) {
      found = find_impurity_in(program, program.functions[i], body_may_alias, called);
    }
  }
  return found;
}

}  // namespace viewsmith
