#include <algorithm>
#include <set>

#include "core/printable_lines.h"
#include "core/program/printer.h"
#include "core/spelling.h"
#include "reports/campaign_report.h"
#include "reports/cause_text.h"
#include "reports/files.h"
#include "reports/known_file.h"
#include "reports/left_out_text.h"
#include "reports/verdict_text.h"
#include "reports/wording.h"

namespace viewsmith {
namespace {

constexpr size_t kReasonsShown = 5;
constexpr size_t kLongestBriefLine = 240;
constexpr size_t kMostBriefLines = 12;  // of a program
constexpr std::string_view kReferenceIsWrong =
    "Eager itself disagrees with viewsmith's reference here, so no compiler is to blame. "
    "Please report it to viewsmith.\n";

std::string indent_lines(std::string_view lines) {
  std::string shifted;
  for (const char letter : lines) {
    if (letter != '\n' && (shifted.empty() || shifted.back() == '\n')) {
      shifted += "    ";
    }
    shifted += letter;
  }
  return shifted;
}

// What the guilty pass did, or else what was seen.
std::string brief_cause(const Finding& finding) {
  const Cause& cause = finding.cause();
  const Mismatch& worst = finding.verdict.mismatches.front();
  std::string seen(symptom_text(finding));
  if (!gave_a_result(worst.kind) && !worst.actual.empty()) {
    seen =
        worst.kind == MismatchKind::Exception ? worst.actual : text("{}: {}", seen, worst.actual);
  }
  const std::string& why = cause.rewrite.empty() ? cause.defect : cause.rewrite;
  if (why.empty()) {
    return first_line(seen, kLongestBriefLine);
  }
  return text("{} [{}]", first_line(why, kLongestBriefLine), kind_name(worst.kind));
}

std::string brief_forward(const Finding& finding) {
  const Program& program = finding.program;
  Excerpt excerpt = finding.users_code.foreign
                        ? finding_excerpt(finding)
                        : excerpt_of_text(print_function(program.forward(), program.functions));
  if (!finding.users_code.foreign && program.has_main()) {
    excerpt.lines.front() += "  # called by `main`";
  }
  if (excerpt.lines.size() > kMostBriefLines) {
    excerpt.lines_left_out += excerpt.lines.size() - kMostBriefLines;
    excerpt.lines.resize(kMostBriefLines);
  }
  return indent_lines(printable_lines(excerpt.joined())) + "\n";
}

std::string render_finding_briefly(const Summary& summary, const Finding& finding,
                                   Palette palette) {
  std::string block =
      text("{}\n  cause: {}\n", palette(Tone::Bad, "== " + finding_headline(finding)),
           printable(brief_cause(finding)));
  if (finding.diagnosis.reference_wrong) {
    block += text("  {}", kReferenceIsWrong);
  }
  block += finding.minimized ? brief_forward(finding) : "";
  return block + text("  files: {}\n", printable(finding_folder(summary, finding)));
}

std::string render_finding(const Summary& summary, const Finding& finding, Palette palette) {
  std::string block = palette(Tone::Bad, "== " + finding_headline(finding)) + "\n\n";
  const bool is_foreign = finding.users_code.foreign.has_value();
  if (finding.minimized && is_foreign) {
    block += indent_lines(printable_lines(finding_excerpt(finding).joined())) + "\n\n";
  } else if (finding.minimized) {
    std::vector<Function> in_order = finding.program.functions;
    if (finding.program.has_main()) {
      std::swap(in_order[in_order.size() - 2], in_order.back());  // as in its file
    }
    for (const Function& function : in_order) {
      block += indent_lines(print_function(function, finding.program.functions) + "\n");
    }
  }
  block += explain_finding(finding, palette);
  const Diagnosis& diagnosis = finding.diagnosis;
  if (diagnosis.reference_wrong) {
    block += kReferenceIsWrong;
  }
  if (!diagnosis.versions.empty()) {
    block += text("versions: {}\n", printable(diagnosis.versions));
  }
  block += text("files:  {}\nreplay: {}\n", printable(finding_folder(summary, finding)),
                replay_command(summary, finding));
  if (finding.minimized && !is_foreign) {
    block += "To accept it, add this to your --known file:\n\n" +
             render_known_entries(finding, summary.target);
  }
  return block + "\n";
}

std::string painted_findings(const Summary& summary, Palette palette) {
  const Tone if_clean = caveat_text(summary).empty() ? Tone::Good : Tone::Caution;
  return palette(summary.new_findings() > 0 ? Tone::Bad : if_clean, findings_text(summary));
}

std::string render_totals(const Summary& summary, Palette palette) {
  return text("{}{} on {} in {} ({}), seed {}{}: {}\n",
              summary.ending == Summary::Ending::Interrupted ? "Interrupted. " : "",
              counted(summary.tally.programs(), "program"), printable(summary.target),
              duration_text(summary.seconds), rate_text(summary), summary.seed,
              summary.shards > 1 ? text(", shard {}/{}", summary.shard, summary.shards) : "",
              painted_findings(summary, palette));
}

std::string render_merged_totals(const Summary& summary, Palette palette) {
  std::string lines =
      text("{} on {}, merged from {}: {}\n", counted(summary.tally.programs(), "program"),
           printable(summary.target), counted(std::ssize(summary.parts), "campaign"),
           painted_findings(summary, palette));
  if (summary.lacks_a_shard()) {
    lines += "  Incomplete: a shard is missing or has not finished. These are here:\n";
    for (const MergedPart& part : summary.parts) {
      lines += text("    seed {}, shard {}/{}{}\n", part.seed, part.shard, part.shards,
                    part.finished ? "" : ", not finished");
    }
  }
  return lines;
}

std::string render_tally(const Summary& summary) {
  const Tally& tally = summary.tally;
  std::string lines = "  " + tally_text(tally);
  if (tally.proved + tally.unknown > 0) {
    lines += text("; of the passes, {} proved and {} unknown", tally.proved, tally.unknown);
  }
  if (tally.by_shortcut > 0) {
    lines += text("; {} of the passes ran only as scalar kernels", tally.by_shortcut);
  }
  if (tally.skipped > 0) {
    lines += text("; {} more skipped as likely repeats", tally.skipped);
  }
  if (summary.unsorted > 0) {
    lines += text("; {} of the failures left in unsorted/ for --resume", summary.unsorted);
  }
  if (tally.unconfirmed > 0) {
    lines += text("; {} of the failures showed only in a pack", tally.unconfirmed);
  }
  lines += "\n";
  if (const std::string callers = callers_text(summary.callers); !callers.empty()) {
    lines += text("  {}\n", callers);
  }
  for (const auto& [count, reason] : commonest_reasons(summary, kReasonsShown)) {
    lines += text("  {} not compared: {}\n", count, printable(reason));
  }
  for (const auto& [by, what, reason] : brief_left_out_rows(summary)) {
    lines += text("  left out, {}: {}{}{}\n", by, printable(what),
                  reason.empty() ? "" : ", first for: ", printable(reason));
  }
  if (const std::string learning = learning_text(summary); !learning.empty()) {
    lines += text("  {}\n", learning);
  }
  return lines;
}

}  // namespace

std::string finding_folder(const Summary& summary, const Finding& finding) {
  return text("{}/findings/{}", summary.folder, finding.id);
}

std::string replay_command(const Summary& summary, const Finding& finding) {
  std::vector<std::string> words{"viewsmith", "check"};
  words.insert(words.end(), summary.target_flags.begin(), summary.target_flags.end());
  const std::string path = finding_folder(summary, finding) + "/program.py";
  words.push_back(path.starts_with('-') ? "./" + path : path);
  return shell_command(words);
}

Excerpt finding_excerpt(const Finding& finding) {
  if (const std::optional<ForeignText>& foreign = finding.users_code.foreign) {
    const std::string_view program = foreign->program;
    const size_t start = std::min(program.find("\ndef "), program.find("\n@"));
    return excerpt_of_text(program.substr(start == std::string_view::npos ? 0 : start + 1));
  }
  return excerpt_of(finding.program);
}

std::string users_code_text(const Finding& finding) {
  std::string lines;
  for (const std::string& line : finding.users_code.source_lines) {
    lines += text("source: {}\n", printable(line));
  }
  for (const std::string& note : finding.users_code.notes) {
    lines += text("note:   {}\n", printable_lines(note));
  }
  return lines;
}

std::string explain_finding(const Finding& finding, Palette palette) {
  if (const std::optional<ForeignText>& foreign = finding.users_code.foreign) {
    return printable_lines(foreign->explanation) + "\n" + users_code_text(finding);
  }
  Program program = finding.program;
  locate_as_printed(program);
  return render_verdict(program, finding.verdict, palette) + render_cause(finding.cause()) +
         users_code_text(finding);
}

std::string finding_headline(const Finding& finding) {
  std::string line = text("{}: {}", finding.id, counted(finding.count, "program"));
  for (const std::string_view remark : finding_remarks(finding)) {
    line += text(", {}", remark);
  }
  line += finding.link.empty() ? "" : ", " + printable(finding.link);
  const std::string place = place_of_fault(finding);
  return place.empty() ? line : text("{}, fails first in {}", line, printable(place));
}

std::string render_progress(const Summary& summary, std::optional<double> seconds_left) {
  std::string line = text("{}, {}, {} failed, {}", counted(summary.tally.programs(), "program"),
                          rate_text(summary), summary.tally.failed, findings_text(summary));
  if (summary.learning.probes > 0) {
    line += text(", {} for learning", counted(summary.learning.probes, "probe"));
  }
  if (seconds_left) {
    line += text(", {} left", duration_text(std::max(*seconds_left, 0.0)));
  }
  return summary.activity.empty() ? line : text("{}; {}", line, summary.activity);
}

std::string render_summary(const Summary& summary, Palette palette, Detail detail) {
  const bool is_brief = detail == Detail::Brief;
  const auto render = is_brief ? render_finding_briefly : render_finding;
  std::string report;
  for (const Finding& finding : summary.findings) {
    report += finding.known ? "" : render(summary, finding, palette);
  }
  report += is_brief && !report.empty() ? "\n" : "";
  report += summary.parts.empty() ? render_totals(summary, palette)
                                  : render_merged_totals(summary, palette);
  report += render_tally(summary);
  std::set<std::string_view> ids;
  for (const Finding& finding : summary.findings) {
    report += is_brief && !finding.known ? "" : text("  {}\n", finding_headline(finding));
    ids.insert(finding.id);
  }
  for (const KnownEntry& entry : summary.stale) {
    report += text("  {}: known entry {} does not reproduce{}, and was not used\n", entry.place,
                   quote(entry.id),
                   entry.fixed_in.empty() ? "" : text(" (fixed in {})", printable(entry.fixed_in)));
  }
  for (const KnownEntry& entry : summary.known) {
    if (!entry.program && !ids.contains(entry.id)) {
      report += text("  {}: known entry {} matched no failure, and has no program to reproduce\n",
                     entry.place, quote(entry.id));
    }
  }
  if (const std::string caveat = caveat_text(summary); !caveat.empty()) {
    report += palette(Tone::Caution, caveat) + "\n";
  }
  return report + text("Results are in {0}; open {0}/report.html\n", printable(summary.folder));
}

}  // namespace viewsmith
