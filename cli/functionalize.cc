#include "functional/functionalize.h"

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/program_files.h"
#include "cli/shared_options.h"
#include "core/program/printer.h"

namespace viewsmith::cli {
namespace {

class FunctionalizeCommand : public Command {
 public:
  CommandHelp help() const override {
    return {"functionalize",
            "Print a program with a pure body that no caller can tell from the given one",
            {"viewsmith functionalize program.py > pure.py",
             "viewsmith functionalize --remove mutations_and_views program.py"}};
  }

  void declare(Options& options) override {
    options.string("FILE", "FILE", "The program", path_).required = true;
    options.choice("--remove", {"mutations", "mutations_and_views"},
                   "What the body must be free of (default: mutations)", remove_);
    declare_max_bytes(options);
  }

  Exit run() override {
    const ProgramFile file = open_program(path_);
    if (file.expected.status != Status::Ok) {
      print_error(file.expected.message + "\n");
      return Exit::BadInput;
    }
    const auto remove = remove_ == "mutations" ? functional::Remove::Mutations
                                               : functional::Remove::MutationsAndViews;
    print(print_program(functional::functionalize(file.program, remove)));
    return Exit::Clean;
  }

 private:
  std::string path_;
  std::string remove_ = "mutations";
};

}  // namespace

std::unique_ptr<Command> make_functionalize_command() {
  return std::make_unique<FunctionalizeCommand>();
}

}  // namespace viewsmith::cli
