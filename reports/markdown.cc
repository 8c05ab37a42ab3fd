#include "reports/campaign_report.h"
#include "reports/cause_text.h"
#include "reports/escaping.h"
#include "reports/excerpt.h"
#include "reports/left_out_text.h"
#include "reports/report_files.h"
#include "reports/wording.h"

namespace viewsmith {
namespace {

// GitHub drops a job's summary that is over 1 MiB.
constexpr size_t kMarkdownBudget = 512 << 10;
constexpr size_t kMostMarkdownRows = 200;
constexpr size_t kLongestMarkdownText = 4000;

std::string markdown_phrase(std::string_view raw) {
  return raw.empty() ? "" : markdown_code(shortened(raw, 200));
}

std::string markdown_row(const Finding& finding) {
  std::string status = finding.known ? "" : "**new**";
  for (const std::string_view remark : finding_remarks(finding)) {
    status += text("{}{}", status.empty() ? "" : ", ", remark);
  }
  if (!finding.link.empty()) {
    status += is_web_address(finding.link) ? text(", <{}>", finding.link)
                                           : ", " + markdown_phrase(finding.link);
  }
  return text("| {} | {} | {} | {} | {} |\n", markdown_phrase(finding.id), symptom_text(finding),
              finding.count, markdown_phrase(place_of_fault(finding)), status);
}

std::string markdown_section(const Summary& summary, const Finding& finding) {
  return text("\n### {}\n\n{}\n{}\n{}", markdown_phrase(finding.id),
              markdown_block(finding_excerpt(finding).joined(), "python"),
              markdown_block(shortened(explain_finding(finding), kLongestMarkdownText), "text"),
              markdown_block(replay_command(summary, finding), "sh"));
}

std::string markdown_left_out(const Summary& summary) {
  std::string rows;
  for (const auto& [by, what, reason] : brief_left_out_rows(summary)) {
    rows += text("| {} | {} | {} |\n", by, markdown_code(what), markdown_phrase(reason));
  }
  const std::string learning = learning_text(summary);
  return (rows.empty() ? "" : "\n| Left out | What | The first refusal |\n|---|---|---|\n" + rows) +
         (learning.empty() ? "" : text("\n{}\n", learning));
}

}  // namespace

std::string render_markdown(const Summary& summary) {
  const Tally& tally = summary.tally;
  std::string page =
      text("## viewsmith on {}: {}\n\n", markdown_phrase(summary.target), findings_text(summary));
  if (const std::string caveat = caveat_text(summary, markdown_phrase); !caveat.empty()) {
    page += text("**{}**\n\n", caveat);
  }
  page += text("{} in {}, seed {}: {}.\n", counted(tally.programs(), "program"),
               duration_text(summary.seconds), summary.seed, tally_text(tally));
  if (!summary.findings.empty()) {
    page += "\n| Finding | Symptom | Programs | Fails first in | Status |\n|---|---|--:|---|---|\n";
  }
  for (size_t i = 0; i < summary.findings.size() && i < kMostMarkdownRows; ++i) {
    page += markdown_row(summary.findings[i]);
  }
  for (const KnownEntry& entry : summary.stale) {
    page += text("\nKnown entry {} at {} does not reproduce.\n", markdown_phrase(entry.id),
                 markdown_phrase(entry.place));
  }
  page += markdown_left_out(summary);
  bool is_cut = summary.findings.size() > kMostMarkdownRows;
  for (const Finding& finding : summary.findings) {
    if (!finding.known) {
      is_cut = is_cut || page.size() >= kMarkdownBudget;
      page += page.size() < kMarkdownBudget ? markdown_section(summary, finding) : "";
    }
  }
  return is_cut ? page + "\nThis page is full; `report.html` has every finding.\n" : page;
}

}  // namespace viewsmith
