#include "core/program/fx/transcript.h"

#include <algorithm>
#include <map>
#include <sstream>
#include <vector>

#include "core/program/fx/arguments.h"
#include "core/program/fx/made_up.h"
#include "core/program/fx/spellings.h"
#include "core/program/fx/wrapping.h"
#include "core/spelling.h"

namespace viewsmith::fx {
namespace {

class Transcriber {
 public:
  Transcriber(const Dump& dump, std::string_view file_name)
      : dump_(dump), source_(dump.text, file_name), arguments_(source_, dump) {
    std::istringstream preamble(dump.preamble);
    for (std::string line; std::getline(preamble, line);) {
      has_inputs_ = has_inputs_ || line.starts_with("def inputs(");
      lines_.push_back(line);
    }
  }

  std::string write(size_t graph) {
    add_function("forward", dump_.graphs[graph], true);
    std::string program;
    for (const std::string& line : lines_) {
      program += line + "\n";
    }
    return has_inputs_ ? program : program + spell_inputs(source_, arguments_.all());
  }

 private:
  void add_function(const std::string& name, const Graph& graph, bool is_outermost) {
    Statements statements(source_, graph);
    std::string parameters;
    for (const Placeholder& each : statements.placeholders()) {
      parameters += text("{}, ", each.name.text);
    }
    if (is_outermost && !has_inputs_) {
      arguments_.add_placeholders(statements.placeholders());
    }
    while (std::optional<syntax::Assignment> statement = statements.next()) {
      syntax::Expression& value = statement->value;
      if (is_guard(value) || is_assertion(value)) {
        continue;
      }
      if (value.kind == syntax::Expression::Kind::Name && value.text.starts_with("self.")) {
        value.text = attribute(graph, *statement, is_outermost ? &parameters : nullptr);
      }
      std::string targets;
      for (const syntax::Expression& target : statement->targets) {
        targets += spell_expression(target) + " = ";
      }
      add(statement->location.line, targets + spell_expression(value));
    }
    const int32_t last_line = statements.location().line;
    add(last_line, "return " + spell_expression(statements.returned()));
    lines_[graph.line - 1].insert(0, text("def {}({}):", name, parameters));
  }

  // A nested graph becomes a function, and a tensor one more parameter.
  std::string attribute(const Graph& graph, const syntax::Assignment& statement,
                        std::string* parameters) {
    const std::string& spelled = statement.value.text;
    const auto nested = graph.subgraphs.find(spelled.substr(spelled.find('.') + 1));
    const bool is_graph = nested != graph.subgraphs.end();
    const auto [known, is_new] =
        names_.try_emplace(is_graph ? text("{}", nested->second) : spelled,
                           text("{}_{}", is_graph ? "graph" : "attribute", names_.size()));
    if (is_new && is_graph) {
      add_function(known->second, dump_.graphs[nested->second], false);
    } else if (!is_graph &&
               (parameters == nullptr || !(has_inputs_ || arguments_.describes(statement)))) {
      source_.fail(statement.value.offset,
                   "the text does not say what {} is; write a torch.tensor(...) in its place",
                   quote(spelled));
    } else if (is_new) {
      *parameters += known->second + ", ";
      if (!has_inputs_) {
        arguments_.add_attribute(known->second, statement);
      }
    }
    return known->second;
  }

  void add(int32_t line, const std::string& statement) {
    std::string& there = lines_[line - 1];
    there += (there.empty() ? "    " : "; ") + statement;
  }

  const Dump& dump_;
  syntax::Source source_;
  Arguments arguments_;
  bool has_inputs_ = false;
  std::vector<std::string> lines_;
  std::map<std::string, std::string> names_;
};

}  // namespace

std::string transcribe(std::string_view pasted, std::string_view file_name, int graph) {
  const std::string_view content = syntax::Source(pasted, file_name).content();
  const Dump dump = scan_dump(content);
  if (!dump.is_fx) {
    return unwrapped(content).value_or(std::string(content));
  }
  return Transcriber(dump, file_name).write(choose_graph(dump, file_name, graph));
}

}  // namespace viewsmith::fx
