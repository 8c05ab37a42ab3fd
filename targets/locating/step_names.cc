#include "targets/locating/step_names.h"

#include "oracle/traits/table.h"

namespace viewsmith::locating {

const std::string& operator_name(const Operator& op) { return row_of(trait_of(op)).name; }

std::string group_name(const Operator& op) {
  if (!op.in_table()) {
    return op.family == Family::Custom ? "custom operator" : op.stem;
  }
  if (op.family == Family::View) {
    return view_kinds()[traits_of(op).view];
  }
  if (op.family == Family::Metadata) {
    return op.pure == nullptr ? operator_name(op) : "in-place " + group_name(*op.pure);
  }
  if (op.form == Form::Pure) {
    return operator_name(op);
  }
  const std::string kind = write_kinds()[traits_of(op).write];
  return op.form == Form::Out || op.family == Family::Foreach ? kind : "in-place " + kind;
}

std::string link_name(const functional::Link* link) {
  return link == nullptr ? "base" : link->step ? operator_name(*link->step->op) : "as_strided";
}

}  // namespace viewsmith::locating
