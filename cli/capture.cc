#include <filesystem>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/program_files.h"
#include "targets/registry.h"

namespace viewsmith::cli {
namespace {

class CaptureCommand : public Command {
 public:
  CommandHelp help() const override {
    return {"capture",
            "Run a Python file of ordinary PyTorch code, and print what it did as a program",
            {"viewsmith capture examples/ring_buffer.py -o ring.py",
             "viewsmith capture --python .venv/bin/python model.py > program.py"}};
  }

  void declare(Options& options) override {
    options
        .string("FILE", "FILE",
                "Defines inputs() and forward. Python RUNS it, with your rights: capture only "
                "files that you trust",
                path_)
        .required = true;
    options.string("-o,--output", "FILE", "Write the program here, and not to standard output",
                   output_path_);
    options.string("--python", "PATH", text("A Python that has PyTorch (default: {})", python_),
                   python_);
    options.seconds("--timeout", "How long the file may run (default: 10m)", timeout_seconds_);
  }

  Exit run() override {
    refuse_to_overwrite(path_, output_path_);
    const std::string program = capture_text(path_, {python_, timeout_seconds_, tensors_path()});
    output_path_.empty() ? print(program) : write_output(output_path_, program);
    return Exit::Clean;
  }

 private:
  // Beside the program, if that goes to a file. A `model.pt` may well be the user's weights.
  std::string tensors_path() const {
    std::error_code ignored;
    const bool is_file = !output_path_.empty() && !std::filesystem::is_other(output_path_, ignored);
    return is_file ? std::filesystem::absolute(output_path_).string() + ".tensors" : "";
  }

  std::string path_;
  std::string output_path_;
  std::string python_ = TargetOptions{}.python;
  double timeout_seconds_ = 0;
};

}  // namespace

std::unique_ptr<Command> make_capture_command() { return std::make_unique<CaptureCommand>(); }

}  // namespace viewsmith::cli
