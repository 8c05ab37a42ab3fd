#include "targets/check.h"

#include <map>
#include <optional>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/foreign.h"
#include "cli/program_files.h"
#include "cli/shared_options.h"
#include "cli/shortage.h"
#include "core/program/opaque_calls.h"
#include "core/spelling.h"
#include "fuzz/campaign/known_matcher.h"
#include "reports/cause_text.h"
#include "reports/json.h"
#include "reports/left_out_text.h"
#include "reports/proof_text.h"
#include "reports/verdict_text.h"
#include "targets/isolation/isolate.h"
#include "targets/layers.h"
#include "targets/prove.h"

namespace viewsmith::cli {
namespace {

// With no fault planted, a built-in target that takes long most likely has a large program.
constexpr double kPatientSeconds = 600;

class CheckCommand : public Command {
 public:
  CommandHelp help() const override {
    return {"check",
            "Compare a target with the reference on given programs, and explain each mismatch",
            {"viewsmith check program.py",
             "viewsmith check --target torch-inductor --python .venv/bin/python programs/"}};
  }

  void declare(Options& options) override {
    options.strings("PATH", "PATH", "Programs, or folders of them", paths_).required = true;
    options.flag("--json", "Print one line of JSON for each file", json_);
    options.flag("--capture",
                 "RUN each file in Python, and check what `viewsmith capture` makes of it",
                 capture_);
    options.flag("--cause", "Also find the layer and the pass that are guilty of each mismatch",
                 finds_cause_);
    options.flag("--prove", "Also prove the target's graph, for all input values", proves_);
    declare_max_visits(options, proof_options_.max_visits);
    declare_known(options, known_entries_);
    declare_target(options, target_options_);
    declare_baseline(options, target_options_);
    declare_strict(options, strict_);
    declare_graph(options, read_);
    declare_imports(options, imports_);
    declare_max_bytes(options);
  }

  Exit run() override {
    const bool patient = target_options_.timeout_seconds == 0 && target_options_.faults.empty();
    const Subject subject{open_target(target_options_),
                          patient ? kPatientSeconds : target_options_.timeout_seconds, strict_};
    target_ = isolate(subject.target, subject.timeout_seconds);
    if (proves_) {
      require_graphs(*target_);
    }
    has_known_entries_ = !known_entries_.empty();
    known_.emplace(std::move(known_entries_), subject);
    const std::vector<std::string> paths = expand_folders(paths_);
    for (const std::string& path : paths) {
      attempt(path, [&] {
        check_file(capture_ ? capture_program(path, target_options_.python, proves_)
                            : open_program(path, read_));
      });
    }
    if (paths.size() > 1 && !json_) {
      print(text("{} programs on {}: {}\n", paths.size(), target_->name(), tally()));
    }
    if (const Profile* profile = counts_.contains("pass") ? subject.target->profile() : nullptr;
        profile != nullptr && !profile->shows.inputs) {
      print_error(text("viewsmith: warning: {}\n", kInputsNotShown));
    }
    return exit_code();
  }

 private:
  // False if the machine ran short, which is counted and said.
  bool attempt(const std::string& path, const std::function<void()>& work) {
    const std::string shortage = shortage_during(path, work);
    if (!shortage.empty()) {
      ++counts_["failed"];
      print_error(shortage + "\n");
    }
    return shortage.empty();
  }

  // False if the reference's verdict on the file stands.
  bool check_as_foreign(const ProgramFile& file) {
    const std::optional<ForeignProgram> foreign = find_foreign(file, read_);
    const bool is_opaque = unsupported_as_opaque(file.program, file.expected).has_value();
    const std::optional<std::string> obstacle =
        proves_ ? "the prover takes no foreign calls" : why_no_foreign_calls(target_options_);
    if (!foreign || (obstacle && (is_opaque || !foreign->undefined.empty()))) {
      return false;
    }
    if (obstacle && foreign->is_sure) {
      report(file, {.kind = Verdict::Kind::Unsupported, .message = *obstacle});
    } else if (obstacle) {
      report(file, check(*target_, file.program, file.expected, strict_));
      print_error(text("If PyTorch knows what viewsmith does not: {}\n", *obstacle));
    } else {
      ForeignOptions options{target_options_, strict_, imports_};
      options.imports.insert(options.imports.end(), capture_ && foreign->lacks_an_operator ? 1 : 0,
                             file.path);
      const std::string verdict = check_foreign(*foreign, options, json_);
      ++counts_[verdict];
      if (verdict == "mismatch" && (finds_cause_ || has_known_entries_)) {
        print_error(
            text("viewsmith: warning: {} has foreign calls, so --cause and --known apply only "
                 "to what `viewsmith minimize` makes of it\n",
                 printable(file.path)));
      }
    }
    return true;
  }

  // Each program runs alone, since a backend may treat a pack otherwise.
  void check_file(const ProgramFile& file) {
    if (check_as_foreign(file)) {
      return;
    }
    Verdict verdict = check(*target_, file.program, file.expected, strict_);
    if (verdict.kind == Verdict::Kind::Inherited && target_options_.skip_inherited) {
      verdict = {.kind = Verdict::Kind::Unsupported, .message = verdict.message};
    }
    const bool is_reported = attempt(file.path, [&] {
      if (proves_ && is_worth_proving(file.program, file.expected, verdict)) {
        report_proof(file, verdict);
      } else {
        report(file, verdict);
      }
    });
    // A mismatch stands even if there is no room to prove its graph, or to look it up as known.
    if (!is_reported && verdict.kind == Verdict::Kind::Mismatch) {
      ++counts_["mismatch"];
      print_error(text("{}: mismatch ({})\n", printable(file.path),
                       kind_name(verdict.mismatches.front().kind)));
    }
    // What went wrong may have left the process in a state that would decide the next verdict.
    if (!verdict.mismatches.empty()) {
      target_->refresh();
    }
  }

  // A graph may be right where its run is not, as when a kernel is wrong. Then both are shown.
  void report_proof(const ProgramFile& file, const Verdict& verdict) {
    const Proof proof = prove_graph(*target_, file.program, file.expected, strict_, proof_options_);
    const bool refuted = proof.kind == Proof::Kind::Refuted;
    const bool only_run_fails = verdict.kind == Verdict::Kind::Mismatch && !refuted;
    ++counts_[std::string(only_run_fails ? verdict_name(verdict) : proof_name(proof.kind))];
    const std::string path = printable(file.path);
    if (json_) {
      print(refuted ? verdict_json(file.path, proof.counterexample, verdict_of(proof), &proof)
                    : verdict_json(file.path, file.program, verdict, &proof));
    } else if (only_run_fails) {
      print(text("{}: {}Its graph is {}", path, render_verdict(file.program, verdict),
                 render_proof(proof)));
    } else {
      print(text("{}: {}", path, render_proof(proof)));
    }
  }

  void report(const ProgramFile& file, const Verdict& verdict) {
    const KnownEntry* known = verdict.kind == Verdict::Kind::Mismatch
                                  ? known_->match(file.program, file.expected, verdict)
                                  : nullptr;
    ++counts_[std::string(known != nullptr ? "known" : verdict_name(verdict))];
    std::optional<std::string_view> id;
    if (known != nullptr) {
      id = known->id.empty() ? known->place : known->id;
    }
    std::optional<Cause> cause;
    if (finds_cause_ && verdict.kind == Verdict::Kind::Mismatch) {
      cause = examine(*target_, file.program, file.expected, verdict).symptom.cause;
    }
    if (json_) {
      print(verdict_json(file.path, file.program, verdict, nullptr, id, cause ? &*cause : nullptr));
    }
    if (verdict.kind == Verdict::Kind::NotOk) {
      // The reference's message names the file already.
      print_error((file.expected.status == Status::Ok ? printable(file.path) + ": " : "") +
                  verdict.message + "\n");
    } else if (!json_) {
      const Palette palette = output_palette();
      print(text("{}: {}", printable(file.path),
                 id ? palette(Tone::Caution, "known finding " + printable(*id)) + "\n"
                    : render_verdict(file.program, verdict, palette)));
      if (cause) {
        print(cause->names_a_pass()
                  ? render_cause(*cause)
                  : text("cause:  {}, no pass is named\n", printable(cause->layer)));
      }
    }
  }

  std::string tally() const {
    std::string parts;
    for (const auto& [name, count] : counts_) {
      parts += text("{}{} {}", parts.empty() ? "" : ", ", count, name);
    }
    return parts;
  }

  Exit exit_code() const {
    if (counts_.contains("mismatch") || counts_.contains("refuted")) {
      return Exit::Finding;
    }
    if (counts_.contains("failed")) {
      return Exit::Failure;
    }
    if (counts_.contains("invalid")) {
      return Exit::BadInput;
    }
    if (counts_.contains("unknown")) {
      return Exit::Unknown;
    }
    if (!counts_.contains("pass") && !counts_.contains("proved") && !counts_.contains("known") &&
        !counts_.contains("inherited")) {
      print_error("viewsmith: no program could be compared\n");
      return Exit::BadInput;
    }
    return Exit::Clean;
  }

  std::vector<std::string> paths_;
  std::vector<std::string> imports_;
  ReadOptions read_;
  bool has_known_entries_ = false;
  bool json_ = false;
  bool capture_ = false;
  bool finds_cause_ = false;
  bool strict_ = false;
  bool proves_ = false;
  ProofOptions proof_options_{.evidence = ProofOptions::Evidence::Tolerance};
  TargetOptions target_options_;
  std::shared_ptr<Target> target_;
  std::vector<KnownEntry> known_entries_;
  std::optional<campaign::KnownMatcher> known_;
  std::map<std::string, int64_t> counts_;  // by verdict_name() or proof_name(), or "known"
};

}  // namespace

std::unique_ptr<Command> make_check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace viewsmith::cli
