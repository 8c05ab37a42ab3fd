#include "core/program/parser.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include "core/limits.h"
#include "core/program/syntax/function_builder.h"
#include "core/spelling.h"

namespace viewsmith {
namespace {

using syntax::Expression;
using syntax::FunctionBuilder;
using syntax::Token;

// Reads the lines of a file: the two opening statements, and `def`s with their bodies.
class ModuleParser {
 public:
  explicit ModuleParser(const syntax::Source& source) : source_(source), lexer_(source) {}

  Program parse() {
    while (!lexer_.at(Token::Kind::End)) {
      if (!lexer_.indent().empty()) {
        source_.fail(here(), "unexpected indentation outside a function");
      }
      if (lexer_.accept("def")) {
        definition();
      } else {
        line([&] { module_statement(); });
      }
    }
    check_complete();
    return std::move(program_);
  }

 private:
  size_t here() const { return lexer_.peek().offset; }

  // Statements parted by `;`, up to the end of the line.
  template <class Parse>
  void line(Parse statement) {
    do {
      statement();
    } while (lexer_.accept(";") && !lexer_.at(Token::Kind::Newline));
    if (!lexer_.at(Token::Kind::Newline)) {
      lexer_.fail_expecting("the end of the line");
    }
    lexer_.take();
  }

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
    } else if (lexer_.at("from")) {
      known = accept_all({"from", "__future__", "import", "annotations"}) && !imports_torch_;
    } else {
      known = defines_aten_ = accept_all({"aten", "=", "torch", ".", "ops", ".", "aten"});
    }
    if (!known || !(lexer_.at(Token::Kind::Newline) || lexer_.at(";"))) {
      source_.fail(start,
                   "outside its functions a program holds only `import torch` and "
                   "`aten = torch.ops.aten`");
    }
    if (defines_aten_ && !imports_torch_) {
      source_.fail(start, "`torch` is not defined yet; put `import torch` above this line");
    }
  }

  void definition() {
    const Token name = lexer_.expect_name("the function's name");
    const bool is_inputs = name.text == "inputs";
    if (!is_inputs && name.text != "forward") {
      source_.fail(name.offset, "a program has the functions `inputs` and `forward`, and no {}",
                   quote(name.text));
    }
    if (std::exchange(is_inputs ? has_inputs_ : has_forward_, true)) {
      source_.fail(name.offset, "`{}` is defined twice", name.text);
    }
    FunctionBuilder builder(source_, is_inputs ? program_.inputs() : program_.forward());
    signature(builder, is_inputs);
    returned_ = false;
    body(builder);
    if (is_inputs && !returned_) {
      source_.fail(name.offset, "`inputs` must end with `return` and the arguments of `forward`");
    }
    first_use_of_aten_ = first_use_of_aten_ ? first_use_of_aten_ : builder.first_use_of_aten();
  }

  void signature(FunctionBuilder& builder, bool is_inputs) {
    lexer_.expect("(");
    while (!lexer_.accept(")")) {
      const Token parameter = lexer_.expect_name("a parameter's name or `)`");
      if (is_inputs) {
        source_.fail(parameter.offset, "`inputs` takes no parameters");
      }
      builder.add_parameter(parameter);
      if (lexer_.accept(":")) {
        syntax::skip_annotation(lexer_);
      }
      if (!lexer_.accept(",") && !lexer_.at(")")) {
        lexer_.fail_expecting("`,` or `)`");
      }
    }
    if (lexer_.accept("->")) {
      syntax::skip_annotation(lexer_);
    }
    lexer_.expect(":");
  }

  void body(FunctionBuilder& builder) {
    const auto parse_statement = [&] { statement(builder); };
    if (!lexer_.at(Token::Kind::Newline)) {
      line(parse_statement);
      return;
    }
    lexer_.take();
    const std::string_view indent = lexer_.indent();
    if (indent.empty()) {
      source_.fail(here(), "expected the function's body, indented");
    }
    while (!lexer_.indent().empty()) {
      if (lexer_.indent() != indent) {
        source_.fail(here(),
                     "this line is indented unlike the function's first; use the same spaces or "
                     "tabs on each");
      }
      line(parse_statement);
    }
  }

  void statement(FunctionBuilder& builder) {
    const Token first = lexer_.peek();
    if (returned_) {
      source_.fail(first.offset, "this statement follows `return`, and would never run");
    }
    if (lexer_.accept("return")) {
      returned_ = true;
      if (!lexer_.at(Token::Kind::Newline) && !lexer_.at(";")) {
        builder.add_return(first.location, syntax::parse_expressions(lexer_));
      }
    } else if (!lexer_.accept("pass")) {
      assignment(builder, first.location);
    }
    if (std::ssize(program_.inputs().body) + std::ssize(program_.forward().body) > kMaxStatements) {
      source_.fail(first.offset, "a program has at most {} statements", kMaxStatements);
    }
  }

  // FX writes `name: "f32[2]" = call`, and frees tensors with `a = b = None`.
  void assignment(FunctionBuilder& builder, Location location) {
    Expression value = syntax::parse_expressions(lexer_);
    if (value.kind == Expression::Kind::Name && lexer_.accept(":")) {
      syntax::skip_annotation(lexer_);
    }
    std::vector<Expression> targets;
    while (lexer_.accept("=")) {
      if (std::ssize(targets) == kMaxListLength ||
          (!targets.empty() && value.kind != Expression::Kind::Name)) {
        source_.fail(value.offset, "a chain of `=` takes plain names, at most {}", kMaxListLength);
      }
      targets.push_back(std::exchange(value, syntax::parse_expressions(lexer_)));
    }
    if (!lexer_.at(Token::Kind::Newline) && !lexer_.at(";")) {
      lexer_.fail_expecting("the end of the line");
    }
    builder.add_statement(location, targets, value);
  }

  void check_complete() const {
    if (!has_inputs_ || !has_forward_) {
      source_.fail(here(), "there is no `def {}`; a program defines `inputs` and `forward`",
                   has_inputs_ ? "forward" : "inputs");
    }
    if (!imports_torch_) {
      source_.fail(0, "a program starts with `import torch`");
    }
    if (first_use_of_aten_ && !defines_aten_) {
      source_.fail(*first_use_of_aten_,
                   "`aten` is not defined; put `aten = torch.ops.aten` below `import torch`");
    }
  }

  const syntax::Source& source_;
  syntax::Lexer lexer_;
  Program program_;
  bool imports_torch_ = false;
  bool defines_aten_ = false;
  bool has_inputs_ = false;
  bool has_forward_ = false;
  bool returned_ = false;  // in the function in hand
  std::optional<size_t> first_use_of_aten_;
};

[[noreturn]] void fail_too_large(std::string_view file_name) {
  fail<InputError>("{}: the file is larger than the limit of {} MiB", printable(file_name),
                   kMaxFileBytes >> 20);
}

[[noreturn]] void fail_unreadable(const std::string& path) {
  const std::string cause = std::generic_category().message(errno);
  fail<InputError>("{}: cannot read the file: {}", printable(path), cause);
}

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

// Reads in blocks, since a pipe has no size. Stops at a NUL, which the parser will refuse.
std::string read_text(const std::string& path) {
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rb"));
  if (!file) {
    fail_unreadable(path);
  }
  struct stat status{};
  if (fstat(fileno(file.get()), &status) == 0 && status.st_size > kMaxFileBytes) {
    fail_too_large(path);
  }
  std::string content;
  std::array<char, 16384> block{};
  for (bool more = true; more;) {
    const std::string_view got(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    content += got;
    more = got.size() == block.size() && got.find('\0') == std::string_view::npos &&
           std::ssize(content) <= kMaxFileBytes;
  }
  if (std::ferror(file.get()) != 0) {
    fail_unreadable(path);
  }
  return content;
}

}  // namespace

Program parse_program(std::string_view source, std::string_view file_name) {
  if (std::ssize(source) > kMaxFileBytes) {
    fail_too_large(file_name);
  }
  const syntax::Source checked(source, file_name);
  return ModuleParser(checked).parse();
}

Program load_program(const std::string& path) { return parse_program(read_text(path), path); }

}  // namespace viewsmith
