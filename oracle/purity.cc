#include "oracle/purity.h"

#include <vector>

#include "core/program/printer.h"

namespace viewsmith {
namespace {

bool is_write_back(const Operator& op) {
  const std::string& name = op.schema.name;
  return name == "copy_" || name == "as_strided_" || name == "resize_" || name == "set_";
}

bool reaches_storage(const Operator& op) {
  return &op == &aten<"as_strided.default">() || &op == &aten<"view.dtype">();
}

// Follows a function through its three parts, which only ever advance.
class PurityWalk {
 public:
  PurityWalk(const Function& forward, bool body_may_alias)
      : body_may_alias_(body_may_alias),
        copies_left_(forward.parameters.size()),
        of_input_(forward.value_names.size()) {
    for (const ValueId parameter : forward.parameters) {
      of_input_[index_of(parameter)] = true;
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
    if (op.schema.name == "copy_" && copies_left_-- == 0) {
      return "makes more write-backs than there are inputs";
    }
    return nullptr;
  }

  const char* pure_fault(const Operator& op) {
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

}  // namespace

std::optional<std::string> find_impurity(const Function& forward, bool body_may_alias) {
  PurityWalk walk(forward, body_may_alias);
  for (const Statement& statement : forward.body) {
    if (const char* fault = walk.fault(statement)) {
      return text("`{}` {}", print_statement(statement, printed_names(forward)), fault);
    }
  }
  return std::nullopt;
}

}  // namespace viewsmith
