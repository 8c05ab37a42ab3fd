#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/python_child.h"
#include "core/spelling.h"
#include "targets/registry.h"

namespace viewsmith::cli {
namespace {

// What python/viewsmith/watching/command.py has marked. It holds even if the script crashes.
struct WatchMarks {
  bool started = false;
  bool compared = false;
  bool found = false;
  bool concluded = false;
  bool troubled = false;

  static WatchMarks read(const std::filesystem::path& folder) {
    const auto has = [&](const char* name) { return std::filesystem::exists(folder / name); };
    return {has("started"), has("compared"), has("found"), has("concluded"), has("troubled")};
  }
};

class WatchCommand : public Command {
 public:
  CommandHelp help() const override {
    return {"watch",
            "Run a script, hold each graph that it compiles against eager, and shrink what differs",
            {"viewsmith watch train.py --epochs 1",
             "viewsmith watch --python .venv/bin/python --out found -m pytest tests"}};
  }

  void declare(Options& options) override {
    options
        .strings("SCRIPT", "SCRIPT [ARGS]",
                 "A Python file, or -m MODULE, and its arguments. Python RUNS it, with your rights",
                 script_)
        .takes_the_rest = true;
    options.string("--python", "PATH", text("A Python that has PyTorch (default: {})", python_),
                   python_);
    options.string("--out", "DIR",
                   text("Where the findings go; earlier ones are moved aside (default: {})", out_),
                   out_);
    options.add("--max-bytes", "SIZE", "The memory for copies of arguments (default: 2G)",
                [this](const std::string& value) { pass("copy-bytes", parse_bytes(value)); });
    options.add("--max-checks", "N", "Sizes and layouts that are checked for a graph (default: 8)",
                [this](const std::string& value) {
                  pass("checks", parse_integer(value, 1, 1'000'000'000));
                });
    options.add("--time", "TIME", "How long each finding is minimized (default: 150s)",
                [this](const std::string& value) { pass("seconds", parse_seconds(value)); });
  }

  Exit run() override {
    check_script();
    check_out();
    std::vector<std::string> words = limits_;
    words.insert(words.end(), {"--out=" + out_, "--"});
    words.insert(words.end(), script_.begin(), script_.end());
    WatchMarks marks;
    const int status =
        run_python(python_, "viewsmith.watching.command", words,
                   [&](const std::string& folder) { marks = WatchMarks::read(folder); });
    if (!marks.started) {
      fail<TargetError>(
          "{} ended with status {} before the script; it must be Python 3.10 or newer",
          quote(python_), status);
    }
    if (!marks.concluded) {
      print_error(text("viewsmith: Python ended with status {} before the checks did{}\n", status,
                       marks.found ? ", so what is shown above was not minimized" : ""));
    }
    if (marks.found) {
      return Exit::Finding;
    }
    if (marks.troubled || (!marks.concluded && status == 0)) {
      return Exit::Failure;
    }
    // NOLINTNEXTLINE(*EnumCastOutOfRange): the script's own status
    return marks.compared ? static_cast<Exit>(status) : Exit::BadInput;
  }

 private:
  template <class Number>
  void pass(std::string_view name, Number value) {
    limits_.push_back(text("--{}={}", name, value));
  }

  void check_script() const {
    if (script_.empty() || (script_[0] == "-m" && script_.size() == 1)) {
      fail<InputError>("watch needs a script, or -m and a module\nSee `viewsmith watch --help`.");
    }
    if (script_[0] != "-m" && access(script_[0].c_str(), R_OK) != 0) {
      fail<InputError>("{}: cannot read the file: {}", printable(script_[0]), std::strerror(errno));
    }
  }

  // Now, and not after hours of training.
  void check_out() const {
    std::error_code error;
    std::filesystem::create_directories(out_, error);
    if (error || access(out_.c_str(), W_OK | X_OK) != 0) {
      fail<InputError>("cannot write results to {}: {}; choose another folder with --out",
                       quote(out_), error ? error.message() : std::strerror(errno));
    }
  }

  std::vector<std::string> script_;
  std::string python_ = TargetOptions{}.python;
  std::string out_ = "viewsmith-out";
  std::vector<std::string> limits_;
};

}  // namespace

std::unique_ptr<Command> make_watch_command() { return std::make_unique<WatchCommand>(); }

}  // namespace viewsmith::cli
