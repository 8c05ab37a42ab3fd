#include "reports/wording.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace viewsmith {

std::string counted(int64_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string duration_text(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (seconds < 60) {
    return text("{:.1f} s", seconds);
  }
  return whole < 3600 ? text("{} min {} s", whole / 60, whole % 60)
                      : text("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string rate_text(const Summary& summary) {
  const double rate =
      static_cast<double>(summary.tally.programs()) / std::max(summary.seconds, 1e-3);
  return text("{:.{}f}/s", rate, rate < 100 ? 1 : 0);
}

std::string findings_text(const Summary& summary) {
  const size_t fresh = summary.new_findings();
  const size_t known = summary.findings.size() - fresh;
  const std::string start = counted(static_cast<int64_t>(fresh), "new finding");
  return known == 0 ? start : text("{}, {} known", start, known);
}

std::string caveat_text(const Summary& summary) {
  if (!summary.parts.empty() && summary.ending != Summary::Ending::Finished) {
    return "A shard is missing or has not finished.";
  }
  switch (summary.ending) {
    case Summary::Ending::Running:
      return "The campaign still runs, or was killed.";
    case Summary::Ending::Interrupted:
      return "The campaign was interrupted.";
    case Summary::Ending::Failed:
      return "The campaign stopped early, because viewsmith or its worker failed.";
    case Summary::Ending::Finished:
      break;
  }
  return summary.tally.compared() == 0 ? "No program was compared." : "";
}

std::string_view symptom_text(const Finding& finding) {
  constexpr std::array<std::string_view, kMismatchKindCount> kByKind{
      "The target crashes",
      "The target hangs",
      "A wrong shape or dtype",
      "Wrong values in an output",
      "Wrong values in an input",
      "Wrong bytes outside the inputs",
      "Wrong printed lines",
      "Aliasing is lost or invented",
      "The graph is not pure",
      "Wrong strides or offset",
      "The target raises where eager does not"};
  return kByKind[static_cast<size_t>(finding.signature().symptom.kind)];
}

std::string essentials_text(const Finding& finding) {
  std::string joined;
  for (const std::string& name : finding.signature().essentials) {
    joined += (joined.empty() ? "" : ", ") + name;
  }
  return joined;
}

std::vector<std::string_view> finding_remarks(const Finding& finding) {
  std::vector<std::string_view> remarks;
  const auto note = [&](bool holds, std::string_view remark) {
    remarks.insert(remarks.end(), holds ? 1 : 0, remark);
  };
  note(finding.known, "known");
  note(!finding.minimized, "not minimized");
  note(finding.diagnosis.flaky, "flaky");
  note(finding.diagnosis.reference_wrong, "a bug in viewsmith's reference");
  return remarks;
}

std::vector<std::pair<int64_t, std::string>> commonest_reasons(const Summary& summary,
                                                               size_t most) {
  std::vector<std::pair<int64_t, std::string>> reasons;
  reasons.reserve(summary.reasons.size());
  for (const auto& [reason, count] : summary.reasons) {
    reasons.emplace_back(count, reason);
  }
  std::ranges::sort(reasons, {}, [](const auto& each) {
    return std::pair(-each.first, std::string_view(each.second));
  });
  reasons.resize(std::min(reasons.size(), most));
  return reasons;
}

}  // namespace viewsmith
