#include "cli/findings.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "cli/shared_options.h"
#include "cli/terminal.h"
#include "core/spelling.h"
#include "fuzz/campaign/causes.h"
#include "fuzz/campaign/naming.h"
#include "fuzz/campaign/settings.h"
#include "reports/campaign_report.h"
#include "reports/files.h"
#include "targets/isolation/forked_server.h"

namespace viewsmith::cli {
namespace {

bool are_one_finding(const Finding& one, const Finding& other) {
  const auto& [ours, theirs] = std::pair(one.users_code.foreign, other.users_code.foreign);
  if (ours || theirs) {
    return ours && theirs && one.minimized && one.id == other.id &&
           one.users_code.source_lines == other.users_code.source_lines;
  }
  return campaign::stand_together(one, other) ||
         (one.minimized && other.minimized && one.id == other.id);
}

void add_missing(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  for (const std::string& line : more) {
    lines.insert(lines.end(), std::ranges::count(lines, line) == 0 ? 1 : 0, line);
  }
}

// As far as Python has taken it.
Finding handed_finding(const nlohmann::json& failure) {
  const auto words = [&](const char* key) { return failure.at(key).get<std::string>(); };
  const MismatchKind kind = find_kind(words("kind")).value_or(MismatchKind::Value);
  Finding finding{.id = campaign::slug(words("name")), .signatures = {{}}, .count = 1};
  Symptom& symptom = finding.signatures.front().symptom;
  symptom.kind = kind;
  symptom.cause.frame = words("frame");
  symptom.cause.layer = finding.diagnosis.layer = words("layer");
  finding.verdict = {.kind = Verdict::Kind::Mismatch, .mismatches = {{.kind = kind}}};
  finding.minimized = failure.at("minimized").get<bool>();
  finding.diagnosis.versions = words("versions");
  finding.diagnosis.reproducer = words("reproducer");
  finding.diagnosis.draft_report = words("report");
  finding.users_code = {.source_lines = failure.at("source_lines").get<std::vector<std::string>>(),
                        .notes = failure.at("notes").get<std::vector<std::string>>(),
                        .foreign = ForeignText{words("program"), words("explanation"),
                                               failure.at("statements").get<int64_t>()}};
  return finding;
}

// Leaves the finding as it is if the program does not fail by the reference and the contract.
void go_on_with(Finding& finding, const nlohmann::json& failure, const Subject& subject,
                const Scope& scope) {
  const Program program = parse_program(failure.at("native").get<std::string>());
  const double deadline = monotonic_seconds() + failure.at("seconds").get<double>();
  const auto keep_going = [&](const Program& /*best*/, int64_t /*tests*/) {
    return !is_interrupted() && monotonic_seconds() < deadline;
  };
  std::optional<Reduction> reduction =
      reduce_failure(subject, program, {.keep_going = keep_going, .scope = scope});
  if (reduction && !is_interrupted()) {
    const bool diagnoses = failure.at("diagnoses").get<bool>();
    Finding native = finding_of(std::move(*reduction), program, diagnoses ? &subject : nullptr);
    native.users_code = std::move(finding.users_code);
    native.users_code.foreign.reset();
    if (!native.minimized) {
      native.users_code.notes.emplace_back("the time ran out, and this is the best program so far");
    }
    finding = std::move(native);
  }
}

Summary take_over(nlohmann::json& manifest, const std::string& folder, const TargetOptions& target,
                  bool strict, const Scope& scope) {
  FindingsFolder findings(
      folder, manifest.value("move_aside", false) ? IfTaken::MoveAside : IfTaken::Refuse, target,
      strict);
  Summary& summary = findings.summary();
  summary.tally.passed = manifest.value("passed", 0);
  summary.tally.unsupported = manifest.value("unsupported", 0);
  summary.seconds = manifest.at("seconds").get<double>();
  const nlohmann::json& handed = manifest.at("failures");
  std::vector<Finding> failures;
  std::ranges::transform(handed, std::back_inserter(failures), handed_finding);
  for (size_t i = 0; i < failures.size() && !is_interrupted(); ++i) {
    if (handed[i].at("native").get<std::string>().empty()) {
      continue;
    }
    findings.write(failures, Summary::Ending::Running);
    try {
      go_on_with(failures[i], handed[i], {make_target(target), target.timeout_seconds, strict},
                 scope);
    } catch (const std::runtime_error& error) {
      failures[i].users_code.notes.push_back(
          text("its cause was not worked out: {}", error.what()));
    }
  }
  manifest["folders"] = findings.write(
      failures, is_interrupted() ? Summary::Ending::Interrupted : Summary::Ending::Finished);
  return summary;
}

}  // namespace

Finding finding_of(Reduction reduction, const Program& original, const Subject* diagnoser) {
  const MismatchKind kind = reduction.signature.symptom.kind;
  Diagnosis diagnosis =
      diagnoser != nullptr ? diagnoser->target->diagnose(reduction.program, kind, diagnoser->strict)
                           : Diagnosis();
  return {.id = campaign::name_of(reduction.signature),
          .signatures = {reduction.signature},
          .count = 1,
          .program = std::move(reduction.program),
          .verdict = std::move(reduction.verdict),
          .minimized = reduction.finished,
          .inner_kinds = std::move(reduction.inner_kinds),
          .original = original,
          .diagnosis = std::move(diagnosis)};
}

FindingsFolder::FindingsFolder(const std::string& folder, IfTaken if_taken,
                               const TargetOptions& target, bool strict)
    : output_(folder, if_taken),
      summary_(
          campaign::empty_summary({.target_flags = target_flags(target, strict), .min_passed = 0},
                                  target.name, output_.folder())),
      started_(monotonic_seconds()) {}

std::vector<std::string> FindingsFolder::write(const std::vector<Finding>& failures,
                                               Summary::Ending ending) {
  std::vector<Finding> alike;  // with the ids that they came with
  std::vector<std::string> folders;
  summary_.findings.clear();
  for (const Finding& failure : failures) {
    const auto position = static_cast<size_t>(
        std::ranges::find_if(alike,
                             [&](const Finding& each) { return are_one_finding(each, failure); }) -
        alike.begin());
    if (position == alike.size()) {
      const auto namesakes = std::ranges::count(alike, failure.id, &Finding::id);
      alike.push_back(failure);
      summary_.findings.push_back(failure);
      summary_.findings.back().id += namesakes > 0 ? text("-{}", namesakes + 1) : "";
    } else {
      ++summary_.findings[position].count;
      add_missing(summary_.findings[position].users_code.source_lines,
                  failure.users_code.source_lines);
    }
    folders.push_back(finding_folder(summary_, summary_.findings[position]));
  }
  summary_.tally.failed = std::ssize(failures);
  summary_.seconds += monotonic_seconds() - std::exchange(started_, monotonic_seconds());
  summary_.ending = ending;
  output_.write(summary_);
  return folders;
}

Summary take_over_failures(const std::string& path, const std::string& folder,
                           const TargetOptions& target, bool strict, const Scope& scope) {
  try {
    nlohmann::json manifest = nlohmann::json::parse(read_whole_file(path));
    Summary summary = take_over(manifest, folder, target, strict, scope);
    write_whole_file(path, manifest.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
    return summary;
  } catch (const nlohmann::json::exception& error) {
    fail<InputError>("{}: it is no list of failures: {}", printable(path), printable(error.what()));
  }
}

}  // namespace viewsmith::cli
