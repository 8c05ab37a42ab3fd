#include "core/program/printer.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "core/program/syntax/names.h"
#include "core/program/syntax/value.h"

namespace viewsmith {
namespace {

constexpr std::string_view kPreamble = "import torch\n\naten = torch.ops.aten\n";
constexpr std::string_view kBetweenFunctions = "\n\n";
constexpr std::string_view kIndent = "    ";

int32_t count_lines(std::string_view lines) {
  return static_cast<int32_t>(std::ranges::count(lines, '\n'));
}

template <class Items, class Print>
void append_separated(std::string& out, const Items& items, Print print) {
  std::string_view separator;
  for (const auto& item : items) {
    out += separator;
    out += print(item);
    separator = ", ";
  }
}

// A NaN's sign shows through view.dtype.
std::string print_number(const Scalar& number) {
  const bool negative_nan = std::isnan(number.real()) && std::signbit(number.real());
  return negative_nan ? "-torch.nan" : to_string(number);
}

// Appends one argument of a statement.
class ArgumentPrinter {
 public:
  ArgumentPrinter(std::string& out, const Statement& statement,
                  const std::vector<std::string>& names)
      : out_(out), statement_(statement), names_(names) {}

  void print(const Parameter& parameter, const Argument& argument) {
    type_ = parameter.type;
    std::visit(*this, argument);
  }

  void operator()(None /*none*/) { out_ += "None"; }
  void operator()(TensorSlot tensor) { out_ += name(tensor.slot); }
  void operator()(ListSlot whole) { out_ += name(whole.slot); }
  void operator()(const Dims& dims) { out_ += to_string(dims); }
  void operator()(const std::vector<Scalar>& numbers) { list(numbers, print_number); }
  void operator()(DType dtype) { out_.append("torch.").append(dtype_name(dtype)); }

  void operator()(const TensorSlots& tensors) {
    list(tensors.slots, [&](Slot slot) { return name(slot); });
  }

  void operator()(const Scalar& number) {
    if (type_ == ParameterType::Bool) {
      out_ += to_string(Scalar(number.truth()));
    } else if (type_ == ParameterType::Int) {
      out_ += std::to_string(number.integer());
    } else {
      out_ += print_number(number);
    }
  }

  void operator()(const std::string& word) {
    out_ += type_ == ParameterType::Layout ? "torch." + word : text("\"{}\"", word);
  }

  void operator()(MemoryFormat format) {
    out_.append("torch.").append(syntax::kMemoryFormatNames[static_cast<size_t>(format)]);
  }

 private:
  std::string_view name(Slot slot) const {
    return slot == kNoSlot ? std::string_view("None") : names_[index_of(statement_.operands[slot])];
  }

  template <class Items, class Print>
  void list(const Items& items, Print print) {
    out_ += '[';
    append_separated(out_, items, print);
    out_ += ']';
  }

  std::string& out_;
  const Statement& statement_;
  const std::vector<std::string>& names_;
  ParameterType type_ = ParameterType::Tensor;
};

void append_nested(std::string& out, std::span<const Scalar> values,
                   std::span<const int64_t> size) {
  if (size.empty()) {
    out += print_number(values.front());
    return;
  }
  out += '[';
  const auto rows = static_cast<size_t>(size.front());
  for (size_t row = 0; row < rows; ++row) {
    const size_t row_length = values.size() / rows;
    out += row > 0 ? ", " : "";
    append_nested(out, values.subspan(row * row_length, row_length), size.subspan(1));
  }
  out += ']';
}

void append_literal(std::string& out, const Call& call) {
  const auto& values = call.get<std::vector<Scalar>>("values");
  const auto& size = call.get<Dims>("size");
  // Nested lists cannot show a dimension that follows an empty one.
  const auto empty = std::find(size.begin(), size.end(), 0);
  if (empty != size.end() && empty + 1 != size.end()) {
    out += "aten.zeros.default(" + to_string(size);
  } else {
    ensure(numel(size) == std::ssize(values), "a literal's values do not match its size");
    out += "torch.tensor(";
    append_nested(out, values, span_of(size));
  }
  out += text(", dtype=torch.{})", dtype_name(call.get<DType>("dtype")));
}

void append_call(std::string& out, const Statement& statement,
                 const std::vector<std::string>& names) {
  const Call& call = *statement.call();
  const std::vector<Parameter>& parameters = call.op->schema.parameters;
  const auto at_default = [&](size_t i) {
    return parameters[i].default_value == call.arguments[i];
  };
  size_t positional = 0;
  for (size_t i = 0; i < parameters.size(); ++i) {
    positional = !parameters[i].keyword_only && !at_default(i) ? i + 1 : positional;
  }
  out.append("aten.").append(call.op->full_name).append("(");
  ArgumentPrinter printer(out, statement, names);
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (i >= positional && at_default(i)) {
      continue;
    }
    out += out.back() == '(' ? "" : ", ";
    if (i >= positional) {
      out.append(parameters[i].name).append("=");
    }
    printer.print(parameters[i], call.arguments[i]);
  }
  out += ')';
}

// The value that the printed statement binds. An operator that returns nothing binds none.
std::optional<ValueId> printed_result(const Statement& statement) {
  const Call* call = statement.call();
  return call != nullptr && call->op->schema.returns.empty() ? std::nullopt : statement.result;
}

void append_statement(std::string& out, const Statement& statement,
                      const std::vector<std::string>& names) {
  if (const std::optional<ValueId> result = printed_result(statement)) {
    out.append(names[index_of(*result)]).append(" = ");
  }
  const Call* call = statement.call();
  if (call == nullptr) {
    out += text("{}[{}]", names[index_of(statement.operands[0])],
                std::get<Item>(statement.action).index);
  } else if (call->op == &literal_operator()) {
    append_literal(out, *call);
  } else {
    append_call(out, statement, names);
  }
}

void append_return(std::string& out, const Function& function,
                   const std::vector<std::string>& names) {
  std::vector<bool> is_list(names.size());
  for (const Statement& statement : function.body) {
    if (statement.result && statement.call() != nullptr) {
      is_list[index_of(*statement.result)] = statement.call()->op->schema.returns_many();
    }
  }
  out.append(kIndent).append("return (");
  append_separated(out, function.returns, [&](ValueId value) {
    return (is_list[index_of(value)] ? "*" : "") + names[index_of(value)];
  });
  out += function.returns.size() == 1 ? ",)\n" : ")\n";
}

std::string_view stem_of(const Statement& statement) {
  const Call* call = statement.call();
  if (call == nullptr) {
    return "item";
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

}  // namespace

std::vector<std::string> printed_names(const Function& function) {
  const std::vector<Definition> defined = definitions(function);
  std::vector<std::string> names(defined.size());
  std::unordered_set<std::string_view> taken(defined.size());
  // Given names go first, so that no made-up one takes theirs.
  for (const Definition& each : defined) {
    const std::string& given = function.value_names[index_of(each.value)];
    if (syntax::is_bindable(given) && taken.insert(given).second) {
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

std::string print_statement(const Statement& statement, const std::vector<std::string>& names) {
  std::string out;
  append_statement(out, statement, names);
  return out;
}

std::string print_function(const Function& function) {
  const std::vector<std::string> names = printed_names(function);
  std::string out = text("def {}(", function.name);
  append_separated(out, function.parameters, [&](ValueId value) { return names[index_of(value)]; });
  out += "):\n";
  for (const Statement& statement : function.body) {
    out += kIndent;
    append_statement(out, statement, names);
    out += '\n';
  }
  append_return(out, function, names);
  return out;
}

std::string print_program(const Program& program) {
  std::string out(kPreamble);
  for (const Function& function : program.functions) {
    out.append(kBetweenFunctions).append(print_function(function));
  }
  return out;
}

void locate_as_printed(Program& program) {
  int32_t line = count_lines(kPreamble);
  for (Function& function : program.functions) {
    line += count_lines(kBetweenFunctions) + 1;  // and the `def`
    for (Statement& statement : function.body) {
      statement.location = {++line, static_cast<int32_t>(kIndent.size()) + 1};
    }
    ++line;  // the `return`
  }
}

}  // namespace viewsmith
