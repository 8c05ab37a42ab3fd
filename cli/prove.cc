#include <algorithm>
#include <utility>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/program_files.h"
#include "cli/shared_options.h"
#include "cli/terminal.h"
#include "core/program/parser.h"
#include "core/program/printer.h"
#include "core/spelling.h"
#include "fuzz/exhaustive/exhaustive.h"
#include "oracle/prover/prover.h"
#include "reports/json.h"
#include "reports/proof_text.h"
#include "targets/isolation/processors.h"

namespace viewsmith::cli {
namespace {

constexpr int kMostExhaustiveStatements = 5;

Exit exit_for(Proof::Kind kind) {
  switch (kind) {
    case Proof::Kind::Proved:
      return Exit::Clean;
    case Proof::Kind::Refuted:
      return Exit::Finding;
    default:
      return Exit::Unknown;
  }
}

class ProveCommand : public Command {
 public:
  ProveCommand() {
    target_.name.clear();
    first_read_.keeps_assertions = true;
    second_read_.keeps_assertions = true;
  }

  CommandHelp help() const override {
    return {"prove",
            "Show that two programs agree for all input values, or find values that refute it",
            {"viewsmith prove program.py pure.py",
             "viewsmith prove --ignore layout --ignore alias program.py graph.log",
             "viewsmith prove --exhaustive 3"}};
  }

  void declare(Options& options) override {
    options.string("A", "A", "The first program, whose inputs() give the layouts", first_);
    options.string("B", "B", "The program that should do the same", second_);
    options
        .add("--ignore", "KIND", "Let this kind of mismatch pass, such as layout; may be repeated",
             [this](const std::string& value) { ignore(value); })
        .repeatable = true;
    options
        .add("--graph", "N",
             "Which graph of a log B to read, from 1; if given twice, of A and of B",
             [this](const std::string& value) {
               first_read_.graph = std::exchange(
                   second_read_.graph, static_cast<int>(parse_integer(value, 1, INT32_MAX)));
             })
        .repeatable = true;
    options.flag("--same-attributes",
                 "Take the constants and weights that graph B reads from `self` to be those of A",
                 proof_.same_attributes);
    options.string("-o,--output", "FILE", "If refuted, write the first program on the inputs found",
                   output_);
    options.flag("--json", "Print one line of JSON", json_);
    declare_max_visits(options, proof_.max_visits);
    declare_max_bytes(options);
    options.integer("--exhaustive", "N",
                    "In place of A and B: prove --target (default: both modes of our pass) on "
                    "every program of up to N statements from a menu",
                    exhaustive_.statements, 1, kMostExhaustiveStatements);
    options.integer("-j,--jobs", "J",
                    "Processes for --exhaustive (default: one for each processor)",
                    exhaustive_.jobs, 1, 256);
    declare_target(options, target_);
    declare_strict(options, exhaustive_.strict);
  }

  Exit run() override {
    const bool is_exhaustive = exhaustive_.statements > 0;
    if (is_exhaustive ? !first_.empty() : second_.empty()) {
      fail<InputError>("give either two programs or --exhaustive N\nSee `viewsmith prove --help`.");
    }
    if (is_exhaustive) {
      return prove_menu();
    }
    if (!target_.name.empty() || !target_.faults.empty()) {
      fail<InputError>("to prove a target's graph of a file, use `viewsmith check --prove`");
    }
    return prove_pair();
  }

 private:
  void ignore(const std::string& name) {
    const std::optional<MismatchKind> kind = find_kind(name);
    if (kind != MismatchKind::Layout && kind != MismatchKind::Alias &&
        kind != MismatchKind::Storage && kind != MismatchKind::Effects) {
      fail<InputError>("{} is not layout, alias, storage or effects", quote(name));
    }
    ignored_.push_back(*kind);
    proof_.excuses = [this](const Mismatch& mismatch) {
      return std::ranges::count(ignored_, mismatch.kind) > 0;
    };
  }

  Exit prove_pair() {
    refuse_to_overwrite(first_, output_);
    refuse_to_overwrite(second_, output_);
    const Program first = load_program(first_, first_read_);
    second_read_.inputs_from = &first;
    const Program second = load_program(second_, second_read_);
    Proof proof = prove(first, second, proof_);
    if (proof.kind == Proof::Kind::NotOk) {
      const Observation seen = open_program(first_, first_read_).expected;
      const bool is_placed = seen.status == Status::Error || seen.status == Status::Undefined;
      print_error(is_placed ? seen.message + "\n"
                            : text("{}: {}\n", printable(first_), proof.notes.front()));
      return Exit::BadInput;
    }
    for (const MismatchKind kind : ignored_) {
      proof.notes.push_back(text("differences of the kind `{}` are ignored", kind_name(kind)));
    }
    print(json_ ? proof_json(proof) : render_proof(proof));
    if (proof.kind == Proof::Kind::Refuted) {
      save(proof.counterexample);
    }
    return exit_for(proof.kind);
  }

  Exit prove_menu() {
    if (json_ || !ignored_.empty() || proof_.same_attributes) {
      fail<InputError>(
          "--json, --ignore and --same-attributes are for two programs, and not for --exhaustive");
    }
    std::string names;
    for (const std::string& name : target_.name.empty()
                                       ? std::vector<std::string>{"functional", "functional-copy"}
                                       : std::vector{target_.name}) {
      exhaustive_.targets.emplace_back(target_).name = name;
      names += (names.empty() ? "" : " and ") + name;
    }
    const exhaustive::Tally tally = tally_with_progress();
    if (const auto& shown = tally.first_refuted ? tally.first_refuted : tally.first_unknown) {
      print(text("{}\nOn {}: {}\n", print_program(shown->program), shown->target, shown->report));
      save(shown->program);
    }
    print(text("{} programs of up to {} statement{} on {}: {} proved, {} refuted, {} unknown{}\n",
               tally.programs(), exhaustive_.statements, exhaustive_.statements == 1 ? "" : "s",
               names, tally.proved, tally.refuted, tally.unknown,
               tally.unsupported > 0 ? text(", {} unsupported", tally.unsupported) : ""));
    return exit_for(tally.refuted > 0                        ? Proof::Kind::Refuted
                    : tally.unknown > 0 || tally.proved == 0 ? Proof::Kind::Unknown
                                                             : Proof::Kind::Proved);
  }

  exhaustive::Tally tally_with_progress() const {
    ProgressLine progress;
    exhaustive::Options options = exhaustive_;
    options.on_progress = [&](double done) {
      if (progress.is_due()) {
        progress.show(text("{:.0f}% of the first statements done", 100 * done));
      }
    };
    return exhaustive::prove_all(options);
  }

  void save(const Program& program) const {
    if (!output_.empty()) {
      write_output(output_, print_program(program));
    }
  }

  std::string first_;
  std::string second_;
  ReadOptions first_read_;
  ReadOptions second_read_;
  std::string output_;
  bool json_ = false;
  std::vector<MismatchKind> ignored_;
  ProofOptions proof_;
  TargetOptions target_;
  exhaustive::Options exhaustive_{.statements = 0, .jobs = count_processors()};
};

}  // namespace

std::unique_ptr<Command> make_prove_command() { return std::make_unique<ProveCommand>(); }

}  // namespace viewsmith::cli
