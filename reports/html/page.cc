#include "reports/cause_text.h"
#include "reports/excerpt.h"
#include "reports/files.h"
#include "reports/html/parts.h"
#include "reports/left_out_text.h"
#include "reports/wording.h"

namespace viewsmith::html {
namespace {

constexpr size_t kReasonsListed = 12;

std::string with_separators(int64_t count) {
  std::string digits = text("{}", count);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) {
    digits.insert(at, 1, ',');
  }
  return digits;
}

Markup page_header(const Summary& summary) {
  const std::string caveat = caveat_text(summary);
  const std::string_view outcome =
      summary.new_findings() > 0 ? "bad" : (caveat.empty() ? "good" : "unsure");
  std::string origin = text("seed {}", summary.seed);
  if (!summary.parts.empty()) {
    origin = "merged from " + counted(std::ssize(summary.parts), "campaign");
  } else if (summary.shards > 1) {
    origin += text(", shard {}/{}", summary.shard, summary.shards);
  }
  return markup(R"(<header><p class="brand">viewsmith</p><h1><span class="{}">{}</span> on {}</h1>)"
                R"(<p class="note">{}, {} a program, <code>{}</code></p>{}</header>)",
                outcome, findings_text(summary), summary.target, origin,
                counted(summary.ops, "statement"), shell_command(summary.target_flags),
                caveat.empty() ? Markup() : markup(R"(<p class="caveat">{}</p>)", caveat));
}

Markup tally_tiles(const Summary& summary) {
  const Tally& tally = summary.tally;
  Markup tiles;
  const auto add = [&](std::string_view name, const std::string& value) {
    tiles += markup(R"(<div class="card"><dt>{}</dt><dd>{}</dd></div>)", name, value);
  };
  add("Programs", with_separators(tally.programs()));
  add("Passed", with_separators(tally.passed));
  add("Failed", with_separators(tally.failed));
  if (tally.inherited > 0) {
    add("Inherited", with_separators(tally.inherited));
  }
  add("Not compared", with_separators(tally.refused + tally.unsupported));
  add("Skipped as repeats", with_separators(tally.skipped));
  add("Time, at " + rate_text(summary), duration_text(summary.seconds));
  return markup(R"(<dl class="tiles">{}</dl>)", tiles);
}

Markup finding_index(const Summary& summary) {
  Markup rows;
  for (const Finding& finding : summary.findings) {
    rows += markup(R"(<tr><td><a href="#finding-{0}"><code>{0}</code></a></td><td>{1}</td>)"
                   R"(<td>{2}</td><td class="number">{3}</td><td>{4}</td></tr>)",
                   finding.id, symptom_text(finding), shortened(place_of_fault(finding), 140),
                   with_separators(finding.count), status_badges(finding));
  }
  return markup(R"(<h2>Findings</h2><div class="card scroll"><table class="list"><thead><tr>)"
                "<th>Root cause</th><th>Symptom</th><th>Fails first in</th>"
                R"(<th class="number">Programs</th><th>Status</th></tr></thead>)"
                "<tbody>{}</tbody></table></div>\n",
                rows);
}

Markup titled_list(std::string_view title, const Markup& rows) {
  return rows.source.empty()
             ? Markup()
             : markup(R"(<h2>{}</h2><div class="card scroll"><table class="list">{}</table></div>)",
                      title, rows);
}

Markup caller_row(std::string_view kind, const CallerTally& tally) {
  return markup(R"(<tr><td class="wide">{}</td><td class="number">{}</td>)"
                R"(<td class="number">{}</td><td class="number">{}</td></tr>)",
                kind, with_separators(tally.programs), with_separators(tally.compared),
                with_separators(tally.passed));
}

Markup caller_table(const CallerTallies& callers) {
  if (callers.gradients.programs + callers.calls.programs == 0) {
    return {};
  }
  return titled_list(
      "Gradients and second calls",
      markup(R"(<thead><tr><th>With</th><th class="number">Programs</th>)"
             R"(<th class="number">Compared</th><th class="number">Passed</th></tr></thead>)"
             "<tbody>{}{}</tbody>",
             caller_row("a backward pass", callers.gradients),
             caller_row("a second call", callers.calls)));
}

// A long list of names is folded behind its start.
Markup left_out_row(const LeftOutRow& row) {
  constexpr size_t kLongestUnfolded = 240;
  const Markup what = row.what.size() <= kLongestUnfolded
                          ? markup("{}", row.what)
                          : markup("<details><summary>{}</summary>{}</details>",
                                   shortened(row.what, kLongestUnfolded / 3), row.what);
  return markup(R"(<tr><th scope="row">{}</th><td class="wide">{}<p class="note">{}</p></td></tr>)",
                row.by, what, shortened(row.reason, 400));
}

// What the totals do not speak for. It comes before the findings, which may fill many screens.
Markup reach_tables(const Summary& summary) {
  Markup reasons;
  for (const auto& [count, reason] : commonest_reasons(summary, kReasonsListed)) {
    reasons += markup(R"(<tr><td class="number">{}</td><td class="wide">{}</td></tr>)",
                      with_separators(count), shortened(reason, 400));
  }
  Markup stale;
  for (const KnownEntry& entry : summary.stale) {
    stale += markup("<tr><td><code>{}</code></td><td>{}</td></tr>", entry.id, entry.place);
  }
  Markup left_out;
  for (const LeftOutRow& row : left_out_rows(summary)) {
    left_out += left_out_row(row);
  }
  const std::string learning = learning_text(summary);
  return markup("{}{}{}{}{}", caller_table(summary.callers),
                titled_list("Why programs were not compared", reasons),
                titled_list("What was left out", left_out),
                learning.empty() ? Markup() : markup(R"(<p class="note">{}</p>)", learning),
                titled_list("Known entries that do not reproduce", stale));
}

}  // namespace
}  // namespace viewsmith::html

std::string viewsmith::render_html(const Summary& summary, const Functionalizer& functionalize) {
  const Markup index = summary.findings.empty() ? Markup() : html::finding_index(summary);
  Markup findings;
  for (const Finding& finding : summary.findings) {
    findings += html::finding_section(summary, finding, functionalize);
  }
  return markup(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>viewsmith: {} on {}</title>
<style>
{}</style>
</head>
<body>
{}
<main>
{}
<div class="charts">
<section class="card"><h2>Findings over time</h2>{}</section>
<section class="card"><h2>Covered <small>programs with this kind of write, through this kind of view</small></h2>{}</section>
</div>
{}{}
<div class="findings">{}</div>
</main>
</body>
</html>
)",
                findings_text(summary), summary.target, Markup{std::string(html::style_sheet())},
                html::page_header(summary), html::tally_tiles(summary),
                html::findings_over_time(summary), html::coverage_table(summary.coverage), index,
                html::reach_tables(summary), findings)
      .source;
}
