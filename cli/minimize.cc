#include <filesystem>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/program_files.h"
#include "cli/scope_options.h"
#include "cli/shared_options.h"
#include "cli/terminal.h"
#include "core/program/opaque_calls.h"
#include "core/program/printer.h"
#include "core/spelling.h"
#include "fuzz/minimizer/command_predicate.h"
#include "fuzz/minimizer/reduction.h"
#include "reports/cause_text.h"
#include "reports/verdict_text.h"

namespace viewsmith::cli {
namespace {

// A pipe or a terminal cannot take back an earlier result.
bool is_stream(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_other(path, ignored);
}

class MinimizeCommand : public Command {
 public:
  CommandHelp help() const override {
    return {"minimize",
            "Shrink a failing program to the plainest one that fails in the same way",
            {"viewsmith minimize program.py --target torch-aot-eager -o small.py",
             "viewsmith minimize program.py --test ./still-fails.sh --jobs 4"}};
  }

  void declare(Options& options) override {
    options.string("FILE", "FILE", "The failing program, which is never changed", path_).required =
        true;
    options.string("-o,--output", "FILE", "Keep the best so far here (default: print the result)",
                   output_path_);
    options.add("--test", "CMD",
                "Ask a shell command and no target. It gets a candidate's path, and exits 0 "
                "while that still fails",
                [this](const std::string& value) { command_ = value; });
    options.integer("-j,--jobs", "J", "How many --test commands run at once (default: 1)", jobs_, 1,
                    256);
    declare_target(options, target_);
    declare_baseline(options, target_);
    declare_strict(options, strict_);
    scope_.declare(options);
    declare_graph(options, read_);
    declare_max_bytes(options);
  }

  Exit run() override {
    check_usage();
    const ProgramFile file = open_program(path_, read_);
    if (const auto reason = unsupported_as_opaque(file.program, file.expected)) {
      fail<InputError>("{}: {}", printable(path_), *reason);
    }
    if (file.expected.status != Status::Ok) {
      throw InputError(file.expected.message);
    }
    catch_interrupts();
    const Program result = command_ ? ask_command(file.program) : ask_target(file.program);
    keep(result);
    print_error(text("{}from {} to {} statements in {} tests{}\n",
                     is_interrupted() ? "Interrupted; the best so far went " : "Minimized ",
                     file.program.forward().body.size(), result.forward().body.size(), tests_,
                     output_path_.empty() ? "" : ": " + printable(output_path_)));
    if (output_path_.empty()) {
      print(print_program(result));
    }
    return Exit::Clean;
  }

 private:
  void check_usage() const {
    refuse_to_overwrite(path_, output_path_);
    if (command_ && command_->find_first_not_of(" \t\n") == std::string::npos) {
      fail<InputError>("--test needs a command");
    }
    if (command_ && (target_.name != TargetOptions{}.name || !target_.faults.empty() || strict_ ||
                     target_.has_baseline())) {
      fail<InputError>("--test takes the place of --target, --fault, --baseline and --strict");
    }
  }

  void keep(const Program& best) {
    std::string source = print_program(best);
    if (output_path_.empty() || source == kept_) {
      return;
    }
    write_output(output_path_, source);
    kept_ = std::move(source);
  }

  MinimizeOptions watch(ProgressLine& progress) {
    return {.keep_going =
                [this, &progress](const Program& best, int64_t tests) {
                  tests_ = tests;
                  if (!is_stream(output_path_)) {
                    keep(best);
                  }
                  if (progress.is_due()) {
                    progress.show(
                        text("{} statements after {} tests", best.forward().body.size(), tests));
                  }
                  return !is_interrupted();
                },
            .scope = scope_.scope()};
  }

  Program ask_command(const Program& program) {
    CommandPredicate::Options options{.command = command_.value_or(""),
                                      .file_name = path_.substr(path_.rfind('/') + 1),
                                      .jobs = jobs_,
                                      .is_interrupted = is_interrupted};
    if (target_.timeout_seconds > 0) {
      options.timeout_seconds = target_.timeout_seconds;
    }
    CommandPredicate predicate(options);
    ProgressLine progress;
    std::optional<Minimized> minimized = minimize(program, predicate, watch(progress));
    if (!minimized) {
      fail<InputError>("{} does not fail: the command must exit 0 for it, but {}", printable(path_),
                       is_interrupted() ? "was interrupted" : predicate.last_refusal());
    }
    return std::move(minimized->program);
  }

  Program ask_target(const Program& program) {
    const Subject subject{open_target(target_), target_.timeout_seconds, strict_};
    ProgressLine progress;
    std::optional<Reduction> reduction = reduce_failure(subject, program, watch(progress));
    if (!reduction) {
      fail<InputError>(
          "{} does not fail on {}{}, or not every time, so there is nothing to minimize; "
          "`viewsmith check` gives its verdict",
          printable(path_), printable(target_.name),
          target_.has_baseline() ? " in a way that the baseline gets right" : "");
    }
    progress.clear();
    locate_as_printed(reduction->program);
    print_error(render_verdict(reduction->program, reduction->verdict, error_palette()));
    print_error(render_cause(reduction->signature.symptom.cause));
    std::string essentials;
    for (const std::string& name : reduction->signature.essentials.names()) {
      essentials += (essentials.empty() ? "Essentials: " : ", ") + name;
    }
    print_error(essentials.empty() ? "" : essentials + "\n");
    return std::move(reduction->program);
  }

  std::string path_;
  ReadOptions read_;
  std::string output_path_;
  std::optional<std::string> command_;
  size_t jobs_ = 1;
  TargetOptions target_;
  bool strict_ = false;
  ScopeOptions scope_;
  std::string kept_;
  int64_t tests_ = 0;
};

}  // namespace

std::unique_ptr<Command> make_minimize_command() { return std::make_unique<MinimizeCommand>(); }

}  // namespace viewsmith::cli
