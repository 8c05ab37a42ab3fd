
#include <unordered_map>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/program_files.h"
#include "cli/shared_options.h"
#include "core/program/opaque_calls.h"
#include "core/program/printer.h"
#include "core/spelling.h"
#include "targets/pure_graphs.h"

namespace viewsmith::cli {
namespace {

std::string print_with_source_lines(const Program& pure) {
  Program printed = pure;
  locate_as_printed(printed);
  std::unordered_map<int32_t, int32_t> sources;
  for (size_t i = 0; i < pure.forward().body.size(); ++i) {
    sources[printed.forward().body[i].location.line] = pure.forward().body[i].location.line;
  }
  std::string marked;
  int32_t line = 1;
  for (const char letter : print_program(pure)) {
    if (const int32_t source = letter == '\n' ? sources[line++] : 0; source != 0) {
      marked += text("  # line {}", source);
    }
    marked += letter;
  }
  return marked;
}

std::string report_comments(const functional::Report& report, const Program& pure) {
  const std::vector<std::string> names = printed_names(pure.forward(), pure.functions);
  std::vector<std::string> parameters;
  for (const ValueId parameter : pure.forward().parameters) {
    parameters.push_back(names[index_of(parameter)]);
  }
  std::string comments = "\n\n";
  for (const std::string& line : functional::describe(report, parameters)) {
    comments += text("# {}\n", line);
  }
  return comments;
}

class FunctionalizeCommand : public Command {
 public:
  CommandHelp help() const override {
    return {"functionalize",
            "Print a program with a pure body that no caller can tell from the given one",
            {"viewsmith functionalize program.py > pure.py",
             "viewsmith functionalize --remove mutations_and_views program.py",
             "viewsmith functionalize --report --source-lines program.py"}};
  }

  void declare(Options& options) override {
    options.string("FILE", "FILE", "The program", path_).required = true;
    options.choice("--remove", {"mutations", "mutations_and_views"},
                   "What the body must be free of (default: mutations)", remove_);
    options.flag("--report",
                 "End with comments on what changed in each input, and what each output aliases",
                 report_);
    options.flag("--source-lines",
                 "Mark each new statement with the line of FILE that it stands for", source_lines_);
    declare_graph(options, read_);
    declare_max_bytes(options);
  }

  Exit run() override {
    const ProgramFile file = open_program(path_, read_);
    if (const auto reason = unsupported_as_opaque(file.program, file.expected)) {
      fail<InputError>("{}: {}", printable(path_), *reason);
    }
    if (file.expected.status != Status::Ok) {
      print_error(file.expected.message + "\n");
      return Exit::BadInput;
    }
    const auto remove = remove_ == "mutations" ? functional::Remove::Mutations
                                               : functional::Remove::MutationsAndViews;
    functional::Report report;
    Program pure;
    try {
      pure = PureGraphs(file.program, remove, &report).as_printed();
    } catch (const LimitError& error) {
      fail<InputError>("{}: {}", printable(path_), error.what());
    }
    print(source_lines_ ? print_with_source_lines(pure) : print_program(pure));
    if (report_) {
      print(report_comments(report, pure));
    }
    return Exit::Clean;
  }

 private:
  std::string path_;
  ReadOptions read_;
  bool report_ = false;
  bool source_lines_ = false;
  std::string remove_ = "mutations";
};

}  // namespace

std::unique_ptr<Command> make_functionalize_command() {
  return std::make_unique<FunctionalizeCommand>();
}

}  // namespace viewsmith::cli
