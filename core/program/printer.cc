#include "core/program/printer.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "core/ops/autograd_function.h"
#include "core/ops/caller.h"
#include "core/program/syntax/call_text.h"
#include "core/program/syntax/names.h"
#include "core/program/syntax/signature.h"

namespace viewsmith {
namespace {

using syntax::append_separated;

constexpr std::string_view kPreamble = "import torch\n\naten = torch.ops.aten\n";
constexpr std::string_view kBetweenFunctions = "\n\n";
constexpr std::string_view kIndent = "    ";

int32_t count_lines(std::string_view lines) {
  return static_cast<int32_t>(std::ranges::count(lines, '\n'));
}

// The value that the printed statement binds. An operator that returns nothing binds none.
std::optional<ValueId> printed_result(const Statement& statement) {
  const Call* call = statement.call();
  return call != nullptr && call->op->schema.returns.empty() ? std::nullopt : statement.result;
}

void append_statement(std::string& out, const Statement& statement,
                      const std::vector<std::string>& names, std::span<const Function> functions) {
  if (const std::optional<ValueId> result = printed_result(statement)) {
    out.append(names[index_of(*result)]).append(" = ");
  }
  if (const auto* item = std::get_if<Item>(&statement.action)) {
    out += text("{}[{}]", names[index_of(statement.operands[0])],
                item->index + (item->index < 0 ? 0 : item->leading_nones));
  } else {
    syntax::append_call(out, statement, names, functions);
  }
}

// By ValueId.
std::vector<bool> find_lists(const Function& function) {
  std::vector<bool> is_list(function.value_names.size());
  for (size_t i = 0; function.op && i < function.parameters.size(); ++i) {
    is_list[index_of(function.parameters[i])] =
        function.op->schema.parameters[i].type == ParameterType::TensorList;
  }
  for (const Statement& statement : function.body) {
    if (statement.result && statement.call() != nullptr) {
      is_list[index_of(*statement.result)] = statement.call()->op->schema.returns_many();
    }
  }
  return is_list;
}

// A custom operator must return just what its schema says; other functions return a tuple.
void append_return(std::string& out, const Function& function,
                   const std::vector<std::string>& names) {
  const std::vector<bool> is_list = find_lists(function);
  std::vector<std::string> items;
  auto none = function.nones.begin();
  for (auto value = function.returns.begin();
       value != function.returns.end() || none != function.nones.end();) {
    if (none != function.nones.end() &&
        (*none == std::ssize(items) || value == function.returns.end())) {
      items.emplace_back("None");
      ++none;
    } else {
      items.push_back((is_list[index_of(*value)] ? "*" : "") + names[index_of(*value)]);
      ++value;
    }
  }
  std::string values;
  append_separated(values, items, [](const std::string& item) { return item; });
  const Schema* schema = function.op ? &function.op->schema : nullptr;
  out.append(kIndent).append("return ");
  if (function.returns_bare) {
    out += values;
  } else if (schema == nullptr || schema->returns.size() > 1) {
    out += text("({}{})", values, items.size() == 1 ? "," : "");
  } else if (schema->returns.empty()) {
    out += "None";
  } else {
    out += schema->returns_many() ? text("[{}]", values) : values;
  }
  out += '\n';
}

// The line that opens a block before the statement, or nothing.
std::string_view block_opened_at(const std::vector<Statement>& body, size_t position) {
  const GradMode mode = body[position].mode;
  if (mode == GradMode::Enabled || (position > 0 && body[position - 1].mode == mode)) {
    return "";
  }
  return mode == GradMode::NoGrad ? "    with torch.no_grad():\n"
                                  : "    with torch.inference_mode():\n";
}

std::string_view indent_of(const Statement& statement) {
  return statement.mode == GradMode::Enabled ? kIndent : "        ";
}

// Names that the function's values must not hide.
std::unordered_set<std::string_view> branch_names(const Function& function,
                                                  std::span<const Function> functions) {
  std::unordered_set<std::string_view> names;
  if (function.name == kMain) {
    names.insert("forward");
  }
  if (function.method != Method::None) {
    names.insert("ctx");
  }
  for (const Statement& statement : function.body) {
    const Call* call = statement.call();
    if (call == nullptr || call->op->in_table()) {
      continue;
    }
    for (const Argument& argument : call->arguments) {
      const auto* branch = std::get_if<FunctionRef>(&argument);
      if (branch != nullptr && branch->position < std::ssize(functions)) {
        names.insert(functions[branch->position].name);
      }
    }
  }
  return names;
}

std::string_view stem_of(const Statement& statement) {
  const Call* call = statement.call();
  if (call == nullptr) {
    return "item";
  }
  if (call->op->family == Family::Custom) {
    return call->op->stem;
  }
  if (calls_forward(*call->op) || call->op == &apply_operator()) {
    return "result";
  }
  const std::string_view stem = call->op->stem;
  return call->op == &literal_operator() ? "tensor" : stem.substr(stem.find_first_not_of('_'));
}

struct Definition {
  ValueId value{};
  std::string_view stem;  // of the name that it gets if it has none
};

// Every value, with those that the text shows first and in its order.
std::vector<Definition> definitions(const Function& function) {
  std::vector<Definition> found;
  std::vector<bool> seen(function.value_names.size());
  const auto add = [&](ValueId value, std::string_view stem) {
    if (!seen[index_of(value)]) {
      seen[index_of(value)] = true;
      found.push_back({value, stem});
    }
  };
  for (const ValueId parameter : function.parameters) {
    add(parameter, "arg");
  }
  for (const Statement& statement : function.body) {
    if (const std::optional<ValueId> result = printed_result(statement)) {
      add(*result, stem_of(statement));
    }
  }
  for (size_t i = 0; i < seen.size(); ++i) {
    add(static_cast<ValueId>(i), "unused");
  }
  return found;
}

// A method stands in its class, which its `forward` opens.
std::string in_class(const Function& method, std::string_view definition) {
  std::string out = method.method == Method::Forward
                        ? text("class {}(torch.autograd.Function):\n", method.name)
                        : "";
  out.append(kIndent).append("@staticmethod\n");
  for (size_t start = 0; start < definition.size();) {
    const size_t end = definition.find('\n', start) + 1;
    out.append(kIndent).append(definition.substr(start, end - start));
    start = end;
  }
  return out;
}

std::string_view gap_before(const Function& function) {
  return function.method == Method::Backward ? "\n" : kBetweenFunctions;
}

// The `def`, and the decorator and the `class` above it.
int32_t heading_lines(const Function& function) {
  return function.method == Method::Forward               ? 3
         : function.op || function.method != Method::None ? 2
                                                          : 1;
}

// `main` stands below the `forward` that it calls.
std::vector<size_t> printed_order(const Program& program) {
  std::vector<size_t> order(program.functions.size());
  std::iota(order.begin(), order.end(), 0);
  if (program.has_main()) {
    std::swap(order[order.size() - 2], order.back());
  }
  return order;
}

}  // namespace

std::vector<std::string> printed_names(const Function& function,
                                       std::span<const Function> functions) {
  const std::vector<Definition> defined = definitions(function);
  std::vector<std::string> names(defined.size());
  std::unordered_set<std::string_view> taken = branch_names(function, functions);
  taken.reserve(defined.size());
  // A custom operator's parameters have the names of its schema, which calls may use as keywords.
  for (size_t i = 0; function.op && i < function.parameters.size(); ++i) {
    const std::string& name = function.op->schema.parameters[i].name;
    taken.insert(name);
    names[index_of(function.parameters[i])] = name;
  }
  // Given names go first, so that no made-up one takes theirs.
  for (const Definition& each : defined) {
    const std::string& given = function.value_names[index_of(each.value)];
    if (names[index_of(each.value)].empty() && syntax::is_bindable(given) &&
        taken.insert(given).second) {
      names[index_of(each.value)] = given;
    }
  }
  std::unordered_map<std::string_view, int64_t> counts;
  for (const Definition& each : defined) {
    std::string& name = names[index_of(each.value)];
    if (!name.empty()) {
      continue;
    }
    const std::string& given = function.value_names[index_of(each.value)];
    const std::string_view stem = syntax::is_bindable(given) ? std::string_view(given) : each.stem;
    // The last `_` parts stem from count, so made-up names differ among themselves.
    do {
      name = text("{}_{}", stem, ++counts[stem]);
    } while (taken.contains(name));
  }
  return names;
}

std::string print_statement(const Statement& statement, const std::vector<std::string>& names,
                            std::span<const Function> functions) {
  std::string out;
  append_statement(out, statement, names, functions);
  return out;
}

std::string print_function(const Function& function, std::span<const Function> functions) {
  const std::vector<std::string> names = printed_names(function, functions);
  std::string out = syntax::print_signature(function, names);
  for (size_t i = 0; i < function.body.size(); ++i) {
    out.append(block_opened_at(function.body, i)).append(indent_of(function.body[i]));
    append_statement(out, function.body[i], names, functions);
    out += '\n';
  }
  append_return(out, function, names);
  return function.method == Method::None ? out : in_class(function, out);
}

std::string print_program(const Program& program) {
  std::string out(kPreamble);
  for (const size_t position : printed_order(program)) {
    out.append(gap_before(program.functions[position]))
        .append(print_function(program.functions[position], program.functions));
  }
  return out;
}

void locate_as_printed(Program& program) {
  int32_t line = count_lines(kPreamble);
  for (const size_t position : printed_order(program)) {
    Function& function = program.functions[position];
    line += count_lines(gap_before(function)) + heading_lines(function);
    const size_t margin = function.method == Method::None ? 0 : kIndent.size();
    for (size_t i = 0; i < function.body.size(); ++i) {
      Statement& statement = function.body[i];
      line += count_lines(block_opened_at(function.body, i)) + 1;
      statement.location = {line, static_cast<int32_t>(margin + indent_of(statement).size()) + 1};
    }
    ++line;  // the `return`
  }
}

}  // namespace viewsmith
