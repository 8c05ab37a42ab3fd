#include "reports/wording.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "reports/left_out_text.h"

namespace viewsmith {
namespace {

constexpr const char* kLacksAShard = "A shard is missing or has not finished.";

std::string ending_text(const Summary& summary) {
  if (summary.lacks_a_shard()) {
    return summary.requires_all ? "" : kLacksAShard;
  }
  switch (summary.ending) {
    case Summary::Ending::Running:
      return "The campaign still runs, or was killed.";
    case Summary::Ending::Interrupted:
      return "The campaign was interrupted.";
    case Summary::Ending::Failed:
      return "The campaign stopped early, because viewsmith or its worker failed.";
    default:
      return "";
  }
}

std::string few_compared_text(const Summary& summary, Quoting as_text) {
  const Tally& tally = summary.tally;
  const auto reasons = commonest_reasons(summary, 1);
  if (2 * tally.compared() >= tally.programs() || reasons.empty()) {
    return "";
  }
  return text("Under half of the programs were compared, {} of {}. The commonest reason: {}.",
              tally.compared(), tally.programs(), as_text(reasons[0].second));
}

constexpr std::string_view kWithGradients = "with a backward pass";
constexpr std::string_view kWithCalls = "with a second call";

std::string few_callers_passed_text(const CallerTally& tally, std::string_view kind,
                                    double min_passed) {
  return tally.compared == 0
             ? text("No program {} was compared.", kind)
             : text("Only {} of {} {} passed, which is under --min-passed {}%.", tally.passed,
                    counted(tally.programs, "program"), kind, min_passed);
}

// Where the user did not ask for them, this does not keep a campaign from being green.
std::string no_callers_compared_text(const CallerTally& tally, std::string_view kind,
                                     bool is_required) {
  return is_required || tally.programs == 0 || tally.compared > 0
             ? ""
             : text("No program {} was compared.", kind);
}

}  // namespace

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

std::string tally_text(const Tally& tally) {
  std::string words = text("{} passed, {} failed, {} refused, {} unsupported", tally.passed,
                           tally.failed, tally.refused, tally.unsupported);
  if (tally.handed_back > 0) {
    words += text(" ({} of them handed back to eager)", tally.handed_back);
  }
  return tally.inherited > 0 ? text("{}, {} inherited", words, tally.inherited) : words;
}

std::string callers_text(const CallerTallies& callers) {
  std::string words;
  for (const auto& [tally, kind] :
       {std::pair(callers.gradients, kWithGradients), std::pair(callers.calls, kWithCalls)}) {
    if (tally.programs > 0) {
      words += text("{}{} of {} {}", words.empty() ? "compared " : ", and ", tally.compared,
                    tally.programs, kind);
    }
  }
  return words;
}

std::string shortfall_text(const Summary& summary) {
  const Tally& tally = summary.tally;
  if (summary.requires_all && summary.lacks_a_shard()) {
    return kLacksAShard;
  }
  if (tally.compared() == 0) {
    return "No program was compared.";
  }
  if (summary.new_findings() > 0) {
    return "";
  }
  if (summary.lacks_view_writes()) {
    return text(
        "The target refuses so much that only {} of {} wrote through a view and passed, which is "
        "under --min-passed {}%.",
        summary.learning.view_writes, counted(summary.learning.answered, "program"),
        summary.min_passed);
  }
  if (summary.lacks_gradients()) {
    return few_callers_passed_text(summary.callers.gradients, kWithGradients, summary.min_passed);
  }
  if (summary.lacks_calls()) {
    return few_callers_passed_text(summary.callers.calls, kWithCalls, summary.min_passed);
  }
  if (summary.is_below_floor()) {
    return text("Only {} of {} passed, which is under --min-passed {}%.", tally.passed,
                counted(tally.programs(), "program"), summary.min_passed);
  }
  if (summary.lost > 0) {
    return text(
        "{} from another version of viewsmith or another scope cannot be checked again, for want "
        "of a file in "
        "unsorted/; start a new campaign.",
        counted(summary.lost, "failure"));
  }
  if (summary.unsorted > 0) {
    return text("{} may be known, but there was no time to tell; --resume settles that.",
                counted(summary.unsorted, "failure"));
  }
  if (tally.unknown > 0 && 100 * static_cast<double>(tally.proved) <
                               summary.min_passed * static_cast<double>(tally.programs())) {
    return text("Only {} of {} were proved, which is under --min-passed {}%.", tally.proved,
                counted(tally.programs(), "program"), summary.min_passed);
  }
  return "";
}

std::string caveat_text(const Summary& summary, Quoting as_text) {
  std::string all;
  for (const std::string& caveat :
       {ending_text(summary), shortfall_text(summary), few_compared_text(summary, as_text),
        no_callers_compared_text(summary.callers.gradients, kWithGradients,
                                 summary.requires_gradients),
        no_callers_compared_text(summary.callers.calls, kWithCalls, summary.requires_calls),
        narrowing_text(summary), untested_writes_text(summary), packing_text(summary)}) {
    all += (all.empty() || caveat.empty() ? "" : " ") + caveat;
  }
  return all;
}

std::string packing_text(const Summary& summary) {
  if (!summary.packing_stopped_by) {
    return "";
  }
  return text(
      "Packing was stopped, since program {} passed in a pack and fails alone; earlier packs may "
      "have hidden failures too, which --pack 1 would show.",
      *summary.packing_stopped_by);
}

std::string_view symptom_text(const Finding& finding) {
  constexpr std::array<std::string_view, kMismatchKindCount> kByKind{
      "The target crashes",
      "The target hangs",
      "A wrong shape or dtype",
      "Wrong values in an output",
      "Wrong values in an input",
      "Wrong values outside the inputs",
      "A wrong gradient",
      "Wrong printed lines",
      "Aliasing is lost or invented",
      "The graph is not pure",
      "Wrong strides or offset",
      "The target raises where eager does not"};
  return kByKind[static_cast<size_t>(finding.signature().symptom.kind)];
}

std::string essentials_text(const Finding& finding) {
  std::string joined;
  for (const std::string& name : finding.signature().essentials.names()) {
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
  note(finding.from_pack, "seen only in packs");
  note(finding.diagnosis.flaky, "flaky");
  note(finding.diagnosis.reference_wrong, "a bug in eager or in viewsmith's reference");
  return remarks;
}

std::vector<std::pair<int64_t, std::string>> commonest_reasons(const Summary& summary,
                                                               size_t most) {
  std::vector<std::pair<int64_t, std::string>> reasons;
  reasons.reserve(summary.reasons.size());
  for (const auto& [reason, count] : summary.reasons) {
    const auto example = summary.reason_examples.find(reason);
    reasons.emplace_back(count,
                         example == summary.reason_examples.end() ? reason : example->second);
  }
  std::ranges::sort(reasons, {}, [](const auto& each) {
    return std::pair(-each.first, std::string_view(each.second));
  });
  reasons.resize(std::min(reasons.size(), most));
  return reasons;
}

}  // namespace viewsmith
