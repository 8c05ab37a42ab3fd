#include "core/program/fx/reader.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/limits.h"
#include "core/program/effects.h"
#include "core/program/fx/arguments.h"
#include "core/program/fx/made_up.h"
#include "core/program/fx/signature.h"
#include "core/program/fx/spellings.h"
#include "core/program/fx/statements.h"
#include "core/program/syntax/module.h"
#include "core/program/syntax/names.h"
#include "core/spelling.h"

namespace viewsmith::fx {
namespace {

using syntax::Assignment;
using syntax::Expression;
using syntax::FunctionBuilder;

constexpr std::string_view kAttribute = "self.";

bool is_none(const Expression& expression) { return expression.kind == Expression::Kind::None; }

GradMode mode_for(const Expression& enabled) {
  return enabled.number.truth() ? GradMode::Enabled : GradMode::NoGrad;
}

// One graph as it is read. A graph that is read in place of a call shares its caller's function.
struct Scope {
  const Graph& graph;
  FunctionBuilder& builder;
  std::string prefix;  // of its names, to part them from its caller's
  int depth = 0;
  std::map<std::string, size_t> subgraphs;                // by the variable that names each
  std::map<std::string, std::vector<Expression>> tuples;  // what graphs read in place returned
};

class GraphReader {
 public:
  GraphReader(const Dump& dump, std::string_view file_name, const ReadOptions& options)
      : dump_(dump),
        source_(dump.text, file_name),
        module_(syntax::parse_preamble(syntax::Source(dump.preamble, file_name))),
        arguments_(source_, dump),
        lender_(module_.has_inputs ? nullptr : options.inputs_from),
        keeps_assertions_(options.keeps_assertions) {}

  Program read(const Graph& graph) {
    if (lender_ != nullptr) {
      borrow(graph);
    }
    FunctionBuilder builder(source_, module_.definitions, forward_);
    Statements statements(source_, graph);
    for (const Placeholder& each : statements.placeholders()) {
      builder.add_parameter(each.name);
    }
    if (makes_inputs()) {
      arguments_.add_placeholders(statements.placeholders());
    }
    Scope scope{graph, builder};
    Expression returned = read_body(scope, statements);
    note_lifted(graph);
    write_back(graph, builder, returned.items);
    builder.add_return(returned_at_, returned);
    if (makes_inputs()) {
      make_inputs(graph);
    }
    Program& program = module_.program;
    program.forward() = std::move(forward_);
    if (const std::optional<CallFault> fault = find_call_fault(program)) {
      source_.fail(graph.offset, "{}", fault->cause);
    }
    drop_unused_functions(program);
    note_assumptions(program);
    program.reading = std::move(reading_);
    return std::move(program);
  }

 private:
  bool makes_inputs() const { return !module_.has_inputs && lender_ == nullptr; }

  // The lender's custom operators come along, since its graph will call them. But where the text
  // defines any, a name means what it says there.
  void borrow(const Graph& graph) {
    if (module_.program.functions.size() > 2) {
      const auto needs_definition = [](const Statement& statement) {
        return statement.call() != nullptr && !statement.call()->op->has_rule();
      };
      if (std::ranges::any_of(lender_->inputs().body, needs_definition)) {
        source_.fail(graph.offset, "beside its own custom operators, this graph needs an inputs()");
      }
      module_.program.inputs() = lender_->inputs();
      return;
    }
    borrows_operators_ = true;
    module_ = {.program = *lender_};
    for (const Function& function : module_.program.functions) {
      if (function.op && !function.is_fake) {
        module_.definitions.add_operator(*function.op, spelled_name(*function.op));
      }
    }
  }

  void note_assumptions(const Program& program) {
    std::vector<std::string>& notes = reading_.notes;
    if (makes_inputs() && dump_.loads.empty() && !program.forward().parameters.empty()) {
      notes.emplace_back(
          "each input has a storage of its own, and is contiguous unless its annotation has "
          "strides");
    }
    if (saw_other_device_) {
      notes.emplace_back("every device is read as the CPU");
    }
    for (const Function& function : program.functions) {
      if (borrows_operators_ && function.op && !function.is_fake) {
        notes.push_back(text("{} is taken to be the first's", spelled_name(*function.op)));
      }
    }
  }

  Reading::Attribute::Kind kind_of_constant() const {
    return module_.has_inputs ? Reading::Attribute::Kind::Given : Reading::Attribute::Kind::Unseen;
  }

  std::map<std::string, int32_t> argument_positions() const {
    std::map<std::string, int32_t> positions;
    for (int32_t i = 0; i < std::ssize(forward_.parameters); ++i) {
      positions.emplace(forward_.value_names[index_of(forward_.parameters[i])], i);
    }
    return positions;
  }

  void note_lifted(const Graph& graph) {
    const std::map<std::string, int32_t> positions = argument_positions();
    for (const Lifted& each : read_lifted(graph.signature)) {
      if (const auto found = positions.find(each.argument); found != positions.end()) {
        reading_.attributes.push_back(
            {found->second, each.attribute,
             each.is_constant ? kind_of_constant() : Reading::Attribute::Kind::State});
      }
    }
  }

  // Reads the text that makes up the arguments' values.
  void make_inputs(const Graph& graph) {
    for (const Described& each : arguments_.all()) {
      if (!find_dtype(each.dtype)) {
        source_.fail(each.offset,
                     "{} is of {}, a dtype that only `check` and `minimize` on a torch target take",
                     quote(each.name), each.dtype);
      }
    }
    const std::string made_up = spell_inputs(source_, arguments_.all());
    Function& inputs = module_.program.inputs();
    inputs =
        syntax::parse_preamble(syntax::Source(made_up, "the graph's arguments")).program.inputs();
    for (Statement& statement : inputs.body) {
      statement.location = source_.locate(graph.offset);
    }
  }

  // Does what the caller of an exported graph does, and takes those outputs away.
  void write_back(const Graph& graph, FunctionBuilder& builder, std::vector<Expression>& outputs) {
    const std::map<std::string, int32_t> arguments = argument_positions();
    std::vector<bool> is_written(outputs.size());
    for (const WriteBack& each : read_write_backs(graph.signature)) {
      const auto argument = arguments.find(each.argument);
      if (argument == arguments.end() || each.output >= outputs.size()) {
        source_.fail(graph.offset, "the `Graph signature` below does not fit this graph");
      }
      Expression& output = outputs[each.output];
      const Expression written{Expression::Kind::Name, output.offset, each.argument};
      builder.bind(each.argument, output.offset,
                   {syntax::TensorValue{forward_.parameters[argument->second]}});
      builder.add_statement(returned_at_, {},
                            {.kind = Expression::Kind::Call,
                             .offset = output.offset,
                             .text = "aten.copy_.default",
                             .items = {written, output}});
      output.kind = Expression::Kind::None;
      is_written[each.output] = true;
    }
    int32_t position = 0;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!is_written[i] && is_none(outputs[i])) {
        reading_.returned_nones.push_back(position);
      }
      position += is_written[i] ? 0 : 1;
    }
    if (std::erase_if(outputs, is_none) > 0 && outputs.empty()) {
      reading_.returned_nones.clear();  // `return None` is how Python returns nothing
    }
  }

  // Gives what the graph returns.
  Expression read_body(Scope& scope, Statements& statements) {
    while (std::optional<Assignment> statement = statements.next()) {
      if (++statement_count_ > kMaxStatements) {
        source_.fail(statement->value.offset, "a program has at most {} statements",
                     kMaxStatements);
      }
      add_statement(scope, *statement);
    }
    saw_other_device_ |= statements.saw_other_device();
    returned_at_ = statements.location();
    Expression returned = statements.returned();
    rename(scope, returned);
    return returned;
  }

  void add_statement(Scope& scope, Assignment& statement) {
    Expression& value = statement.value;
    if (is_guard(value) || (is_assertion(value) && !keeps_assertions_)) {
      if (left_out_.insert(value.text).second) {
        reading_.notes.push_back(text("each call of {} is left out, from line {} on", value.text,
                                      statement.location.line));
      }
      value = {Expression::Kind::None, value.offset};
    }
    if (value.text == "torch._C._set_grad_enabled" && value.items.size() == 1 &&
        value.items[0].kind == Expression::Kind::Number) {
      scope.builder.mode = mode_for(value.items[0]);
      value = {Expression::Kind::None, value.offset};
    }
    const bool one_name =
        statement.targets.size() == 1 && statement.targets[0].kind == Expression::Kind::Name;
    if (one_name && value.kind == Expression::Kind::Name && value.text.starts_with(kAttribute)) {
      const auto nested = scope.graph.subgraphs.find(value.text.substr(kAttribute.size()));
      if (nested != scope.graph.subgraphs.end()) {
        scope.subgraphs[statement.targets[0].text] = nested->second;
        return;
      }
      value.text = attribute_argument(scope, statement);
    } else if (one_name && value.kind == Expression::Kind::Call &&
               (value.text == "torch.ops.higher_order.wrap_with_set_grad_enabled" ||
                value.text == "torch.ops.higher_order.invoke_subgraph")) {
      scope.tuples[statement.targets[0].text] = read_in_place(scope, statement);
      return;
    } else {
      rename(scope, value);
    }
    for (Expression& target : statement.targets) {
      add_prefix(scope, target);
    }
    if (value.kind != Expression::Kind::None || !statement.targets.empty()) {
      scope.builder.add_statement(statement.location, statement.targets, value);
    }
  }

  // The text does not hold the values of a module's constants and buffers, so each becomes one
  // more argument. Gives its name.
  std::string attribute_argument(Scope& scope, const Assignment& statement) {
    const auto [kept, is_new] = attributes_.try_emplace(statement.value.text, statement.value.text);
    std::string& name = kept->second;
    if (is_new) {
      // `self.a.b` and `self.a_b` are two tensors.
      std::ranges::replace(name, '.', '_');
      while (!attribute_names_.insert(name).second) {
        name += '_';
      }
    }
    if (scope.depth > 0 || (is_new && !can_supply(name, statement))) {
      source_.fail(statement.value.offset,
                   "the text does not say what {} is; write a torch.tensor(...) in its place, or "
                   "if it is a graph, paste the output of print_readable()",
                   quote(statement.value.text));
    }
    if (is_new) {
      reading_.attributes.push_back(
          {static_cast<int32_t>(forward_.parameters.size()), kept->first, kind_of_constant()});
      const syntax::Token token{syntax::Token::Kind::Name, name, statement.value.offset,
                                statement.location};
      scope.builder.add_parameter(token);
      if (makes_inputs()) {
        arguments_.add_attribute(name, statement);
      }
    }
    return name;
  }

  bool can_supply(const std::string& name, const Assignment& statement) const {
    const size_t position = forward_.parameters.size();
    if (lender_ == nullptr) {
      return makes_inputs() ? arguments_.describes(statement)
                            : position < module_.program.inputs().returns.size();
    }
    const Function& other = lender_->forward();
    return position < other.parameters.size() &&
           other.value_names[index_of(other.parameters[position])] == name;
  }

  // wrap_with_set_grad_enabled(enabled, graph, *arguments), invoke_subgraph(graph, id, *arguments)
  std::vector<Expression> read_in_place(Scope& caller, Assignment& statement) {
    std::vector<Expression>& given = statement.value.items;
    const bool sets_mode = statement.value.text.ends_with("enabled");
    const auto callee = given.size() >= 2 ? caller.subgraphs.find(given[sets_mode ? 1 : 0].text)
                                          : caller.subgraphs.end();
    if (callee == caller.subgraphs.end()) {
      source_.fail(statement.value.offset, "this call names no graph that is nested below");
    }
    const Graph& graph = dump_.graphs[callee->second];
    Scope scope{graph, caller.builder, text("block{}_", ++block_count_), deeper(caller, graph)};
    Statements statements(source_, graph);
    const std::vector<Placeholder>& placeholders = statements.placeholders();
    if (placeholders.size() + 2 != given.size()) {
      source_.fail(statement.value.offset, "the graph takes {} arguments, but {} are given",
                   placeholders.size(), given.size() - 2);
    }
    for (size_t i = 0; i < placeholders.size(); ++i) {
      const Expression name{Expression::Kind::Name, placeholders[i].name.offset,
                            text("{}{}", scope.prefix, placeholders[i].name.text)};
      rename(caller, given[i + 2]);
      caller.builder.add_statement(statement.location, {&name, 1}, given[i + 2]);
    }
    const GradMode outer = caller.builder.mode;
    if (sets_mode) {
      caller.builder.mode = mode_for(given[0]);
    }
    Expression returned = read_body(scope, statements);
    caller.builder.mode = outer;
    return std::move(returned.items);
  }

  int deeper(const Scope& caller, const Graph& graph) const {
    if (caller.depth == kMaxCallDepth) {
      source_.fail(graph.offset, "graphs are nested more than {} deep", kMaxCallDepth);
    }
    return caller.depth + 1;
  }

  // Reads a subgraph as a branch of `cond`, once, and gives the name that calls know it by.
  std::string branch_name(const Scope& caller, const std::string& variable, size_t position) {
    std::string key = text("graph {}", position);
    if (module_.definitions.find_branch(key)) {
      return key;
    }
    const Graph& graph = dump_.graphs[position];
    Function branch{.name = syntax::is_function_name(variable) ? variable : "branch"};
    FunctionBuilder builder(source_, module_.definitions, branch);
    Statements statements(source_, graph);
    for (const Placeholder& each : statements.placeholders()) {
      builder.add_parameter(each.name);
    }
    Scope scope{graph, builder, "", deeper(caller, graph)};
    Expression returned = read_body(scope, statements);
    // A None before a tensor stays, and is refused: without it, the caller's indices would shift.
    while (!returned.items.empty() && is_none(returned.items.back())) {
      returned.items.pop_back();
    }
    builder.add_return(returned_at_, returned);
    if (std::ssize(module_.program.functions) == kMaxFunctions) {
      source_.fail(graph.offset, "a program has at most {} functions", kMaxFunctions);
    }
    module_.definitions.add_branch(key, module_.program.add_function(std::move(branch)),
                                   syntax::ReturnForm::Many);
    return key;
  }

  // Turns the names that an expression reads into those that the builder knows.
  void rename(const Scope& scope, Expression& expression) {
    if (expression.kind == Expression::Kind::Subscript) {
      const auto tuple = scope.tuples.find(expression.items[0].text);
      const int64_t index = expression.number.integer();
      if (tuple != scope.tuples.end() && index >= 0 && index < std::ssize(tuple->second)) {
        expression = tuple->second[index];
        return;
      }
    }
    if (expression.kind != Expression::Kind::Name) {
      for (Expression& item : expression.items) {
        rename(scope, item);
      }
    } else if (const auto graph = scope.subgraphs.find(expression.text);
               graph != scope.subgraphs.end()) {
      expression.text = branch_name(scope, graph->first, graph->second);
    } else {
      add_prefix(scope, expression);
    }
  }

  static void add_prefix(const Scope& scope, Expression& names) {
    if (names.kind == Expression::Kind::Name && names.text.find('.') == std::string::npos) {
      names.text.insert(0, scope.prefix);
    }
    for (Expression& item : names.items) {
      add_prefix(scope, item);
    }
  }

  const Dump& dump_;
  syntax::Source source_;
  syntax::Module module_;
  Arguments arguments_;
  const Program* lender_;
  Function forward_{.name = "forward"};
  bool keeps_assertions_;
  bool borrows_operators_ = false;
  bool saw_other_device_ = false;
  Reading reading_;
  std::map<std::string, std::string> attributes_;  // the name of each one's argument
  std::set<std::string> attribute_names_;
  std::set<std::string> left_out_;
  Location returned_at_;
  int64_t statement_count_ = 0;
  int64_t block_count_ = 0;
};

}  // namespace

Program read_graph(const Dump& dump, std::string_view file_name, const ReadOptions& options) {
  const size_t chosen = choose_graph(dump, file_name, options.graph);
  return GraphReader(dump, file_name, options).read(dump.graphs[chosen]);
}

}  // namespace viewsmith::fx
