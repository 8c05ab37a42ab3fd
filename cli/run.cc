#include <algorithm>
#include <optional>
#include <utility>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/program_files.h"
#include "cli/shared_options.h"
#include "cli/shortage.h"
#include "core/program/opaque_calls.h"
#include "core/spelling.h"
#include "oracle/listing.h"
#include "reports/json.h"
#include "reports/observation_text.h"
#include "targets/isolation/isolate.h"
#include "targets/worker/program_data.h"

namespace viewsmith::cli {
namespace {

std::string_view ending_of(Outcome::Kind kind) {
  switch (kind) {
    case Outcome::Kind::Crashed:
      return "crashed";
    case Outcome::Kind::Hung:
      return "did not finish";
    case Outcome::Kind::Unsupported:
      return "does not support the program";
    default:
      return "raised";
  }
}

class RunCommand : public Command {
 public:
  CommandHelp help() const override {
    return {"run",
            "Run programs and show their inputs and outputs afterwards",
            {"viewsmith run program.py", "viewsmith run --json --target functional a.py b.py"}};
  }

  void declare(Options& options) override {
    options.strings("FILE", "FILE", "The programs", paths_).required = true;
    options.flag("--json", "Print one line of JSON for each file", json_);
    options.flag("--as-data", "Run nothing, and print each program as JSON, as a worker gets it",
                 as_data_);
    declare_target(options, target_options_);
    declare_graph(options, read_);
    declare_max_bytes(options);
  }

  Exit run() override {
    target_ = make_target(target_options_);
    must_raise_ = !target_->is_external() && !is_reference();
    if (!target_options_.faults.empty() || target_options_.timeout_seconds > 0) {
      target_ = isolate(target_, target_options_.timeout_seconds);
    }
    Exit worst = Exit::Clean;
    for (const std::string& path : paths_) {
      const std::string shortage = shortage_during(
          path, [&] { worst = std::max(worst, run_file(open_program(path, read_))); });
      if (!shortage.empty()) {
        show_failure("failed", shortage);
        worst = Exit::Failure;
      }
    }
    return worst;
  }

 private:
  bool is_reference() const { return target_options_.name == "reference"; }

  Exit run_file(const ProgramFile& file) {
    if (!file.expected.overwritten.empty() && is_reference()) {
      show_failure(status_name(Status::Error),
                   describe_failure(file.program, as_in_eager(file.expected), file.path));
      return Exit::BadInput;
    }
    if (file.expected.status != Status::Ok) {
      return run_not_ok(file);
    }
    if (as_data_) {
      print(program_data(file.program) + "\n");
      return Exit::Clean;
    }
    if (is_reference()) {
      return show_result(file, file.expected);
    }
    const std::optional<std::string> opaque = unsupported_as_opaque(file.program, file.expected);
    const Outcome outcome = opaque ? Outcome{.kind = Outcome::Kind::Unsupported, .message = *opaque}
                                   : target_->run(file.program);
    if (outcome.kind == Outcome::Kind::Finished) {
      return show_result(file, outcome.observation);
    }
    if (outcome.kind == Outcome::Kind::OverLimit) {
      show_failure(status_name(Status::Invalid),
                   text("{}: {}", printable(file.path), outcome.message));
      return Exit::BadInput;
    }
    const bool unsupported = outcome.kind == Outcome::Kind::Unsupported;
    show_failure(unsupported ? "unsupported" : "failed",
                 text("{}: `{}` {}: {}", printable(file.path), target_->name(),
                      ending_of(outcome.kind), outcome.message));
    return unsupported ? Exit::BadInput : Exit::Finding;
  }

  bool misses_error(const Program& program) {
    const Outcome::Kind ending = target_->run(program).kind;
    return ending != Outcome::Kind::Raised && ending != Outcome::Kind::OverLimit;
  }

  // The reference decides the state. A built-in target must still notice an error by itself.
  Exit run_not_ok(const ProgramFile& file) {
    const Observation& expected = file.expected;
    if (expected.status == Status::Error && must_raise_ && misses_error(file.program)) {
      show_failure("failed", text("{}\n`{}` should raise here too, and did not", expected.message,
                                  target_->name()));
      return Exit::Failure;
    }
    show_failure(status_name(expected.status), expected.message);
    return Exit::BadInput;
  }

  Exit show_result(const ProgramFile& file, const Observation& observation) const {
    print(json_ ? observation_json(observation)
                : text("{}: ok\n{}", printable(file.path),
                       render_observation(file.program, observation)));
    return Exit::Clean;
  }

  void show_failure(std::string_view status, const std::string& message) const {
    if (json_) {
      print(failure_json(status, message));
    }
    print_error(message + "\n");
  }

  std::vector<std::string> paths_;
  ReadOptions read_;
  bool json_ = false;
  bool as_data_ = false;
  TargetOptions target_options_{.name = "reference"};
  std::shared_ptr<Target> target_;
  bool must_raise_ = false;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace viewsmith::cli
