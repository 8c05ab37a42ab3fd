#include <array>
#include <nlohmann/json.hpp>

#include "reports/campaign_report.h"

namespace viewsmith {
namespace {

using Document = nlohmann::ordered_json;

std::string as_file(const Document& document) {
  return document.dump(2, ' ', true, Document::error_handler_t::replace) + "\n";
}

Document finding_record(const Finding& finding) {
  const Signature& signature = finding.signature();
  Document record;
  record["id"] = finding.id;
  record["kind"] = kind_name(signature.symptom.kind);
  record["count"] = finding.count;
  record["known"] = finding.known;
  record["essentials"] = signature.essentials;
  record["message"] = signature.symptom.message;
  record["minimized"] = finding.minimized;
  record["statements"] = finding.program.forward().body.size();
  record["flaky"] = finding.diagnosis.flaky;
  record["reference_wrong"] = finding.diagnosis.reference_wrong;
  record["layer"] = finding.diagnosis.layer;
  record["link"] = finding.link;
  record["index"] = finding.index;
  record["seconds"] = finding.seconds;
  return record;
}

Document campaign_record(const Summary& summary) {
  Document record;
  record["format"] = kCampaignFormat;
  record["target"] = summary.target;
  record["target_flags"] = summary.target_flags;
  record["seed"] = summary.seed;
  record["ops"] = summary.ops;
  return record;
}

}  // namespace

std::string summary_json(const Summary& summary) {
  constexpr std::array kEndings{"running", "finished", "interrupted", "failed"};
  const Tally& tally = summary.tally;
  Document file = campaign_record(summary);
  file["shard"] = summary.shard;
  file["shards"] = summary.shards;
  file["state"] = kEndings[static_cast<size_t>(summary.ending)];
  file["programs"] = tally.programs();
  file["seconds"] = summary.seconds;
  file["passed"] = tally.passed;
  file["failed"] = tally.failed;
  file["refused"] = tally.refused;
  file["unsupported"] = tally.unsupported;
  file["skipped"] = tally.skipped;
  file["unconfirmed"] = tally.unconfirmed;
  const Effort& effort = summary.effort;
  file["effort"] = {{"checking_seconds", effort.checking},
                    {"minimizing_seconds", effort.minimizing},
                    {"diagnosing_seconds", effort.diagnosing},
                    {"reductions", effort.reductions},
                    {"tests", effort.tests}};
  file["reasons"] = summary.reasons;
  file["findings"] = Document::array();
  for (const Finding& finding : summary.findings) {
    file["findings"].push_back(finding_record(finding));
  }
  file["stale_known"] = Document::array();
  for (const KnownEntry& entry : summary.stale) {
    file["stale_known"].push_back({{"id", entry.id}, {"place", entry.place}});
  }
  return as_file(file);
}

std::string finding_json(const Summary& summary, const Finding& finding) {
  Document file = campaign_record(summary);
  file.update(finding_record(finding));
  file["signatures"] = Document::array();
  for (const Signature& signature : finding.signatures) {
    file["signatures"].push_back({{"kind", kind_name(signature.symptom.kind)},
                                  {"essentials", signature.essentials},
                                  {"message", signature.symptom.message}});
  }
  file["versions"] = finding.diagnosis.versions;
  file["explanation"] = explain_finding(finding);
  file["replay"] = replay_command(summary, finding);
  return as_file(file);
}

}  // namespace viewsmith
