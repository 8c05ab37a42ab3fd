#include "core/program/syntax/module.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "core/limits.h"
#include "core/program/callers.h"
#include "core/program/effects.h"
#include "core/program/syntax/body.h"
#include "core/program/syntax/callee_uses.h"
#include "core/program/syntax/class_syntax.h"
#include "core/program/syntax/heading.h"
#include "core/program/syntax/names.h"
#include "core/spelling.h"

namespace viewsmith::syntax {
namespace {

using Role = Heading::Role;

// Reads the lines of a file: the opening statements, and `def`s.
class ModuleParser {
 public:
  explicit ModuleParser(const Source& source) : source_(source), lexer_(source) {}

  Program parse() {
    parse_lines();
    parse_main();
    check_complete();
    check_helpers();
    return std::move(program_);
  }

  Module parse_preamble() {
    imports_torch_ = defines_aten_ = true;
    parse_lines();
    check_helpers();
    return {std::move(program_), std::move(definitions_), roles_.contains("inputs")};
  }

 private:
  void parse_lines() {
    while (!lexer_.at(Token::Kind::End)) {
      if (!lexer_.indent().empty()) {
        source_.fail(here(), "unexpected indentation outside a function");
      }
      if (lexer_.at("def") || lexer_.at("@")) {
        definition();
      } else if (lexer_.at("class")) {
        function_class();
      } else {
        parse_line(lexer_, [&] { module_statement(); });
      }
    }
  }

  size_t here() const { return lexer_.peek().offset; }

  bool accept_all(std::initializer_list<std::string_view> spellings) {
    return std::ranges::all_of(spellings,
                               [&](std::string_view each) { return lexer_.accept(each); });
  }

  void module_statement() {
    const size_t start = here();
    bool known = true;
    if (lexer_.at(Token::Kind::String)) {
      lexer_.take();
    } else if (lexer_.at("import")) {
      known = imports_torch_ = accept_all({"import", "torch"});
    } else if (lexer_.accept("from")) {
      known = from_import();
    } else {
      known = defines_aten_ = accept_all({"aten", "=", "torch", ".", "ops", ".", "aten"});
    }
    if (!known || !(lexer_.at(Token::Kind::Newline) || lexer_.at(";"))) {
      source_.fail(
          start,
          "outside its functions a program holds only `import torch` and "
          "`aten = torch.ops.aten`, and imports of Tensor, Optional, List, Sequence and Tuple");
    }
    if (defines_aten_ && !imports_torch_) {
      source_.fail(start, "`torch` is not defined yet; put `import torch` above this line");
    }
  }

  // The names that annotations may use, after `from`.
  bool from_import() {
    if (lexer_.accept("__future__")) {
      return accept_all({"import", "annotations"}) && !imports_torch_ && imported_.empty();
    }
    const bool from_torch = lexer_.accept("torch");
    if ((!from_torch && !lexer_.accept("typing")) || !lexer_.accept("import")) {
      return false;
    }
    do {
      const std::string_view name = lexer_.take().text;
      if (from_torch
              ? name != "Tensor"
              : name != "Optional" && name != "List" && name != "Sequence" && name != "Tuple") {
        return false;
      }
      imported_.push_back(name);
    } while (lexer_.accept(","));
    return true;
  }

  // Growing by doubling would hold room for up to three times the statements at once.
  void reserve_for_the_rest(Function& function) const {
    constexpr std::ptrdiff_t kMostReserved = 1 << 20;
    const std::ptrdiff_t lines = std::ranges::count(source_.content().substr(here()), '\n');
    const auto room = static_cast<size_t>(std::min(lines, kMostReserved));
    function.body.reserve(room);
    function.value_names.reserve(room);
  }

  void definition() {
    const Heading heading = parse_heading(lexer_);
    claim_name(heading);
    if (heading.name.text == kMain && heading.role == Role::Plain && !is_branch_named_main()) {
      postpone_main(heading);
    } else if (heading.name.text == "inputs") {
      if (!heading.parameters.empty()) {
        source_.fail(heading.parameters.front().name.offset, "`inputs` takes no parameters");
      }
      if (!fill(program_.inputs(), heading)) {
        source_.fail(heading.name.offset,
                     "`inputs` must end with `return` and the arguments of `forward`");
      }
    } else if (heading.name.text == "forward") {
      reserve_for_the_rest(program_.forward());
      forward_form_ = fill(program_.forward(), heading);
      forward_offset_ = heading.name.offset;
    } else {
      helper(heading);
    }
  }

  // Beside `inputs`, the name was always free for a branch of `cond`, which then does not call its
  // parameter.
  bool is_branch_named_main() const {
    bool has_inputs = roles_.contains("inputs");
    bool is_named_again = false;
    Lexer ahead = lexer_;
    for (std::string_view last; !ahead.at(Token::Kind::End); last = ahead.take().text) {
      has_inputs = has_inputs || (last == "def" && ahead.at("inputs"));
      is_named_again = is_named_again || (ahead.at(kMain) && last != "def");
    }
    return has_inputs && is_named_again;
  }

  // What `main` means depends on what `forward` returns, which may stand below it.
  void postpone_main(const Heading& heading) {
    if (heading.parameters.size() != 1) {
      source_.fail(heading.name.offset, "`main` takes one parameter: `def main(forward):`");
    }
    main_.emplace(heading, lexer_);
    do {
      while (lexer_.take().kind != Token::Kind::Newline) {
      }
    } while (!lexer_.indent().empty() && !lexer_.at(Token::Kind::End));
  }

  void parse_main() {
    if (!main_ || !roles_.contains("forward")) {
      return;
    }
    auto& [heading, lexer] = *main_;
    if (roles_.contains("inputs")) {
      source_.fail(heading.name.offset,
                   "a program has `inputs` or `main`, but not both; make the arguments in `main`");
    }
    Function& forward = program_.forward();
    forward.returns_bare = forward_form_ == ReturnForm::Tensor;
    check_returns_no_list(forward);
    Function& main = program_.inputs();
    main.name = kMain;
    FunctionBuilder builder(source_, definitions_, main);
    builder.add_forward(heading.parameters.front().name, forward);
    fill(main, builder, lexer);
    const int64_t calls = std::ssize(forward_calls(program_));
    if (calls == 0 || calls > kMaxForwardCalls) {
      source_.fail(heading.name.offset, "`main` must call `forward` from 1 to {} times, and not {}",
                   kMaxForwardCalls, calls);
    }
  }

  void check_returns_no_list(const Function& forward) const {
    const std::unordered_set<ValueId> returned(forward.returns.begin(), forward.returns.end());
    for (const Statement& statement : forward.body) {
      if (statement.result && returned.contains(*statement.result) && statement.call() != nullptr &&
          statement.call()->op->schema.returns_many()) {
        source_.fail(forward_offset_,
                     "with a `main`, `forward` must return the items of {} one by one",
                     quote(forward.value_names[index_of(*statement.result)]));
      }
    }
  }

  // Nothing refers to a fake, so fakes may share a name, such as `_`.
  void claim_name(const Heading& heading) {
    const Token& name = heading.name;
    if (!is_function_name(name.text)) {
      source_.fail(name.offset, "{} cannot name a function; choose another name", quote(name.text));
    }
    const auto [earlier, is_new] = roles_.emplace(name.text, heading.role);
    if (!is_new && (earlier->second != Role::Fake || heading.role != Role::Fake)) {
      source_.fail(name.offset, "{} is defined twice", quote(name.text));
    }
    if (heading.role != Role::Plain && (name.text == "inputs" || name.text == "forward")) {
      source_.fail(name.offset, "`{}` takes no decorator", name.text);
    }
    if (heading.role != Role::Plain && !imports_torch_) {
      source_.fail(heading.target_offset,
                   "`torch` is not defined yet; put `import torch` above this line");
    }
  }

  void check_room_for(const Token& function) const {
    if (std::ssize(program_.functions) == kMaxFunctions) {
      source_.fail(function.offset, "a program has at most {} functions", kMaxFunctions);
    }
  }

  void function_class() {
    const Token name = parse_class_heading(lexer_);
    if (name.text == "inputs" || name.text == "forward" || name.text == kMain) {
      source_.fail(name.offset, "{} cannot name a class; choose another name", quote(name.text));
    }
    claim_name({.role = Role::Body, .target_offset = name.offset, .name = name});
    for (const std::string_view needed : {"ctx", "staticmethod"}) {
      if (roles_.contains(needed)) {
        source_.fail(name.offset, "a class needs the name `{}`, which is taken", needed);
      }
    }
    const std::string_view indent = lexer_.indent();
    const ReturnForm form = method(std::string(name.text), Method::Forward, indent);
    const FunctionRef forward{static_cast<int32_t>(program_.functions.size()) - 3};
    method(text("{}_backward", name.text), Method::Backward, indent);
    if (!lexer_.indent().empty()) {
      source_.fail(here(), "a class holds only `forward` and `backward`");
    }
    definitions_.add_class(std::string(name.text), forward, form);
  }

  ReturnForm method(std::string name, Method kind, std::string_view indent) {
    const Heading heading = parse_method_heading(lexer_, indent, kind);
    check_room_for(heading.name);
    Function function{.name = std::move(name), .method = kind};
    FunctionBuilder builder(source_, definitions_, function);
    builder.add_context(heading.parameters.front().name);
    for (const Heading::Parameter& parameter : std::span(heading.parameters).subspan(1)) {
      builder.add_parameter(parameter.name);
    }
    const ReturnForm form = fill(function, builder, lexer_, indent).value_or(ReturnForm::Nothing);
    if (form == ReturnForm::Nothing) {
      source_.fail(heading.name.offset, "`{}` must end with `return` and its {}", heading.name.text,
                   kind == Method::Forward ? "outputs" : "gradients");
    }
    program_.add_function(std::move(function));
    helper_offsets_.push_back(heading.name.offset);
    return form;
  }

  // A branch, a part of a loop, or the body or the fake of a custom operator.
  void helper(const Heading& heading) {
    check_room_for(heading.name);
    const std::string name(heading.name.text);
    Function function{.name = name, .is_fake = heading.role == Role::Fake};
    if (heading.role != Role::Plain) {
      function.op = function.is_fake ? operator_of_fake(heading) : new_operator(heading);
    }
    const ReturnForm form = fill(function, heading).value_or(ReturnForm::Nothing);
    if (function.op) {
      check_return(heading, function.op->schema, form);
    }
    if (heading.role == Role::Body) {
      definitions_.add_operator(*function.op, name);
    }
    const FunctionRef added = program_.add_function(std::move(function));
    if (heading.role == Role::Plain) {
      definitions_.add_branch(name, added, form);
    }
    helper_offsets_.push_back(heading.name.offset);
  }

  const Operator* find_target(std::string target) const {
    if (const size_t colons = target.find("::"); colons != std::string::npos) {
      target = "torch.ops." + target.replace(colons, 2, ".");
    }
    return definitions_.find_operator(target);
  }

  std::shared_ptr<const Operator> new_operator(const Heading& heading) const {
    std::shared_ptr<const Operator> op = infer_operator(source_, heading, imported_);
    if (find_target(heading.target) != nullptr) {
      source_.fail(heading.target_offset, "the operator {} is defined twice",
                   quote(heading.target));
    }
    return op;
  }

  std::shared_ptr<const Operator> operator_of_fake(const Heading& heading) const {
    const Operator* op = find_target(heading.target);
    const Function* body = op != nullptr ? program_.find_body(*op) : nullptr;
    if (body == nullptr) {
      source_.fail(heading.target_offset, "{} is no custom operator that is defined above",
                   quote(heading.target));
    }
    if (program_.find_fake(*op) != nullptr) {
      source_.fail(heading.target_offset, "{} has a fake already", quote(heading.target));
    }
    check_fake_heading(source_, heading, *op);
    return body->op;
  }

  void check_return(const Heading& heading, const Schema& schema, ReturnForm form) const {
    const ReturnForm wanted = schema.returns.empty()  ? ReturnForm::Nothing
                              : schema.returns_many() ? ReturnForm::Many
                                                      : ReturnForm::Tensor;
    if (form != wanted) {
      source_.fail(heading.name.offset, "`{}` must return {}, as its operator declares",
                   heading.name.text,
                   wanted == ReturnForm::Nothing  ? "nothing"
                   : wanted == ReturnForm::Tensor ? "one tensor, not in a tuple"
                                                  : "a tuple or a list");
    }
  }

  // Gives the form of the function's `return`, if it has one.
  std::optional<ReturnForm> fill(Function& function, const Heading& heading) {
    FunctionBuilder builder(source_, definitions_, function);
    for (const Heading::Parameter& parameter : heading.parameters) {
      builder.add_parameter(parameter.name);
    }
    return fill(function, builder, lexer_);
  }

  std::optional<ReturnForm> fill(Function& function, FunctionBuilder& builder, Lexer& lexer,
                                 std::string_view indent = "") {
    const bool returns = parse_body(lexer, builder, function, statement_count_, indent);
    statement_count_ += std::ssize(function.body);
    first_use_of_aten_ = first_use_of_aten_ ? first_use_of_aten_ : builder.first_use_of_aten();
    return returns ? std::optional(builder.return_form()) : std::nullopt;
  }

  void check_helpers() {
    settle_callee_uses(source_, program_);
    for (size_t i = 0; i < helper_offsets_.size(); ++i) {
      const Function& function = program_.functions[i];
      if (function.op && !function.op->schema.returns.empty() &&
          program_.find_fake(*function.op) == nullptr) {
        source_.fail(
            helper_offsets_[i],
            "`{0}` returns tensors, so it needs a fake: add a function under `@{0}.register_fake`",
            function.name);
      }
    }
    if (const std::optional<CallFault> fault = find_call_fault(program_)) {
      const Statement& statement =
          program_.functions[fault->place.function].body[fault->place.statement];
      source_.fail(source_.offset_of(statement.location), "{}", fault->cause);
    }
  }

  void check_complete() const {
    const bool has_caller = roles_.contains("inputs") || main_.has_value();
    if (!has_caller || !roles_.contains("forward")) {
      source_.fail(
          here(),
          "there is no `def {}`; a program defines `inputs` and `forward`, or `forward` and `main`",
          has_caller ? "forward" : "inputs");
    }
    if (!imports_torch_) {
      source_.fail(0, "a program starts with `import torch`");
    }
    if (first_use_of_aten_ && !defines_aten_) {
      source_.fail(*first_use_of_aten_,
                   "`aten` is not defined; put `aten = torch.ops.aten` below `import torch`");
    }
  }

  const Source& source_;
  Lexer lexer_;
  Program program_;
  bool imports_torch_ = false;
  bool defines_aten_ = false;
  std::vector<std::string_view> imported_;
  std::unordered_map<std::string_view, Role> roles_;  // of the functions so far, by name
  Definitions definitions_;
  std::vector<size_t> helper_offsets_;             // by position
  std::optional<std::pair<Heading, Lexer>> main_;  // with the start of its body
  std::optional<ReturnForm> forward_form_;
  size_t forward_offset_ = 0;
  int64_t statement_count_ = 0;
  std::optional<size_t> first_use_of_aten_;
};

}  // namespace

Program parse_module(const Source& source) { return ModuleParser(source).parse(); }

Module parse_preamble(const Source& source) { return ModuleParser(source).parse_preamble(); }

}  // namespace viewsmith::syntax
