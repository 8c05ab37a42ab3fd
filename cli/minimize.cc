#include <filesystem>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/findings.h"
#include "cli/foreign.h"
#include "cli/minimize_call.h"
#include "cli/program_files.h"
#include "cli/scope_options.h"
#include "cli/shared_options.h"
#include "cli/terminal.h"
#include "core/program/opaque_calls.h"
#include "core/program/printer.h"
#include "core/spelling.h"
#include "fuzz/minimizer/command_predicate.h"
#include "fuzz/minimizer/reduction.h"
#include "reports/campaign_report.h"
#include "reports/cause_text.h"
#include "reports/verdict_text.h"
#include "targets/isolation/forked_server.h"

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
             "viewsmith minimize program.py --test ./still-fails.sh --jobs 4",
             "viewsmith minimize --capture model.py --out found"}};
  }

  void declare(Options& options) override {
    options.string("FILE", "FILE", "The failing program, which is never changed", path_).required =
        true;
    options.string("-o,--output", "FILE", "Keep the best so far here (default: print the result)",
                   output_path_);
    options.flag("--capture",
                 "RUN the file, which defines inputs() and forward in ordinary PyTorch code. The "
                 "default target is then torch-inductor",
                 capture_);
    options.add("--test", "CMD",
                "Ask a shell command and no target. It gets a candidate's path, and exits 0 "
                "while that still fails",
                [this](const std::string& value) { command_ = value; });
    options.integer("-j,--jobs", "J", "How many --test commands run at once (default: 1)", jobs_, 1,
                    256);
    options.seconds("--time",
                    "Keep the best so far after this long (default: none; 5m with foreign calls)",
                    seconds_);
    options.string("--out", "DIR",
                   "Also diagnose it, and write a campaign's folder with the finding", out_);
    options
        .flag("--handover", "For the Python package: FILE lists the failures that it has shrunk",
              is_handover_)
        .is_hidden = true;
    declare_imports(options, imports_);
    declare_target(options, target_);
    declare_baseline(options, target_);
    declare_strict(options, strict_);
    scope_.declare(options);
    declare_graph(options, read_);
    declare_max_bytes(options);
  }

  Exit run() override {
    check_usage();
    if (is_handover_) {
      catch_interrupts();
      print(render_summary(take_over_failures(path_, out_, target_, strict_, scope_.scope())));
      return Exit::Clean;
    }
    if (capture_ && !command_ && target_.name == TargetOptions{}.name && target_.faults.empty()) {
      target_.name = "torch-inductor";
    }
    if (capture_ && backend_of(target_) && is_plain_request()) {
      open_target(target_);  // which refuses options that do not fit
      if (!out_.empty()) {
        const FindingsFolder claimed(out_, IfTaken::Refuse, target_, strict_);
      }
      return minimize_call({path_, output_path_, out_, seconds_}, target_);
    }
    const ProgramFile file = capture_ ? capture_program(path_, target_.python, /*for_proof=*/false)
                                      : open_program(path_, read_);
    if (const std::optional<ForeignProgram> foreign = find_foreign(file, read_)) {
      const std::optional<std::string> obstacle =
          command_ ? std::nullopt : why_no_foreign_calls(target_);
      if (!obstacle) {
        imports_.insert(imports_.end(), capture_ && foreign->lacks_an_operator ? 1 : 0, path_);
        return ask_python(*foreign);
      }
      if (foreign->is_sure) {
        fail<InputError>("{}: {}", printable(path_), *obstacle);
      }
    }
    if (const auto reason = unsupported_as_opaque(file.program, file.expected)) {
      fail<InputError>("{}: {}", printable(path_), *reason);
    }
    if (file.expected.status != Status::Ok) {
      throw InputError(file.expected.message);
    }
    catch_interrupts();
    started_ = monotonic_seconds();
    const Program result = command_ ? ask_command(file.program) : ask_target(file.program);
    keep(result);
    print_error(text("{}from {} to {} statements in {} tests{}\n",
                     is_interrupted()  ? "Interrupted; the best so far went "
                     : is_out_of_time_ ? "Out of time; the best so far went "
                                       : "Minimized ",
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
    if (command_ && !out_.empty()) {
      fail<InputError>("--out needs a target to diagnose, and --test has none");
    }
    if (is_handover_ && out_.empty()) {
      fail<InputError>("--handover needs --out");
    }
  }

  // Whether watching can do all that was asked.
  bool is_plain_request() const {
    return !strict_ && !target_.has_baseline() && scope_.flags().empty() &&
           target_.device == TargetOptions{}.device;
  }

  Exit ask_python(const ForeignProgram& program) const {
    if (!command_) {
      open_target(target_);  // which refuses options that do not fit
    }
    if (!out_.empty()) {
      const FindingsFolder claimed(out_, IfTaken::Refuse, target_,
                                   strict_);  // before minutes of work
    }
    std::vector<std::string> words;
    const auto add = [&](std::string_view name, const std::string& value) {
      words.insert(words.end(), value.empty() ? 0 : 1, text("--{}={}", name, value));
    };
    add("output", output_path_);
    add("out", out_);
    add("test", command_.value_or(""));
    add("seconds", seconds_ > 0 ? text("{}", seconds_) : "");
    for (const std::string& flag : target_flags(target_, strict_)) {
      add("flag", flag);
    }
    for (const std::string& flag : scope_.flags()) {
      add("scope", flag);
    }
    if (command_) {
      add("scope", "--test=" + *command_);
      add("scope", text("--jobs={}", jobs_));
    }
    return minimize_foreign(program, {target_, strict_, imports_}, words);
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
                  is_out_of_time_ = seconds_ > 0 && monotonic_seconds() - started_ >= seconds_;
                  return !is_interrupted() && !is_out_of_time_;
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
    std::optional<FindingsFolder> findings;
    if (!out_.empty()) {
      findings.emplace(out_, IfTaken::Refuse, target_, strict_);
    }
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
    if (findings) {
      findings->write({finding_of(*reduction, program, &subject)}, Summary::Ending::Finished);
      print_error(render_summary(findings->summary(), error_palette()));
      return std::move(reduction->program);
    }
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
  std::string out_;
  double seconds_ = 0;
  double started_ = 0;
  bool is_out_of_time_ = false;
  bool capture_ = false;
  bool is_handover_ = false;
  std::vector<std::string> imports_;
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
