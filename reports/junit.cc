#include "reports/campaign_report.h"
#include "reports/escaping.h"
#include "reports/excerpt.h"
#include "reports/report_files.h"
#include "reports/wording.h"

namespace viewsmith {
namespace {

constexpr size_t kLongestJunitText = 32'000;

Markup test_case(const Summary& summary, std::string_view name, double seconds,
                 const Markup& result) {
  return markup(
      "    <testcase classname=\"viewsmith.{}\" name=\"{}\" time=\"{:.3f}\">{}</testcase>\n",
      summary.target, name, seconds, result);
}

Markup finding_result(const Summary& summary, const Finding& finding) {
  if (finding.known) {
    return markup(R"(<skipped message="{}"/>)", finding_headline(finding));
  }
  return markup("<failure type=\"{}\" message=\"{}. {}\">{}\n{}\nreplay: {}\n</failure>",
                kind_name(finding.signature().symptom.kind), symptom_text(finding),
                finding_headline(finding), finding_excerpt(finding).joined(),
                shortened(explain_finding(finding), kLongestJunitText),
                replay_command(summary, finding));
}

}  // namespace

std::string render_junit(const Summary& summary) {
  // An interrupted campaign has checked what it says, and its exit code is that of a finished one.
  const bool has_error = !shortfall_text(summary).empty() ||
                         summary.ending == Summary::Ending::Failed ||
                         summary.ending == Summary::Ending::Running;
  Markup cases = test_case(
      summary, "campaign", summary.seconds,
      has_error ? markup(R"(<error message="{}"/>)", caveat_text(summary))
                : markup("<system-out>{} compared: {}</system-out>",
                         counted(summary.tally.compared(), "program"), findings_text(summary)));
  for (const Finding& finding : summary.findings) {
    cases += test_case(summary, finding.id, 0, finding_result(summary, finding));
  }
  const Markup counts =
      markup(R"(tests="{}" failures="{}" errors="{}" time="{:.3f}")", summary.findings.size() + 1,
             summary.new_findings(), has_error ? 1 : 0, summary.seconds);
  return markup(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="viewsmith" {0}>
  <testsuite name="{1}" {0} skipped="{2}">
    <properties>
      <property name="seed" value="{3}"/>
      <property name="programs" value="{4}"/>
      <property name="with_gradients" value="{6}"/>
      <property name="with_gradients_compared" value="{7}"/>
      <property name="with_calls" value="{8}"/>
      <property name="with_calls_compared" value="{9}"/>
    </properties>
{5}  </testsuite>
</testsuites>
)",
                counts, summary.target, summary.findings.size() - summary.new_findings(),
                summary.seed, summary.tally.programs(), cases, summary.callers.gradients.programs,
                summary.callers.gradients.compared, summary.callers.calls.programs,
                summary.callers.calls.compared)
      .source;
}

}  // namespace viewsmith
