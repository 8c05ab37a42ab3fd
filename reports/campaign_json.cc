#include "reports/campaign_json.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "core/program/parser.h"
#include "core/program/printer.h"
#include "core/spelling.h"
#include "reports/campaign_report.h"
#include "reports/cause_keys.h"
#include "reports/files.h"
#include "reports/json_mapper.h"
#include "reports/known_file.h"

namespace viewsmith {
namespace mapping {
// It is inline so that the Mapper finds each map_keys() by its argument.
inline namespace {

constexpr std::array<std::string_view, 4> kEndingNames{"running", "finished", "interrupted",
                                                       "failed"};
constexpr std::array<std::string_view, 4> kPartNames{"run", "input", "output", "storage"};
constexpr std::array<std::string_view, 3> kSourceNames{"flag", "profile", "learning"};
constexpr std::array<std::string_view, 6> kLeftOutNames{"operators", "dtypes", "pairs",
                                                        "inputs",    "setup",  "traits"};

void map_keys(Mapper& key, Summary::Ending& ending) { key.named(ending, kEndingNames); }
void map_keys(Mapper& key, Place::Part& part) { key.named(part, kPartNames); }
void map_keys(Mapper& key, LeftOut::By& by) { key.named(by, kSourceNames); }
void map_keys(Mapper& key, LeftOut::Kind& kind) { key.named(kind, kLeftOutNames); }

void map_keys(Mapper& key, MismatchKind& kind) {
  std::string name(kind_name(kind));
  key.map(name);
  key.require(find_kind(name).has_value(), "is no kind of mismatch");
  kind = find_kind(name).value_or(kind);
}

void map_keys(Mapper& key, TraitSet& traits) {
  std::vector<std::string> names = traits.names();
  key.map(names);
  for (const std::string& name : names) {
    key.require(find_trait(name).has_value(), text("holds {}, which is no trait", quote(name)));
  }
  traits = traits_named(names);
}

void map_keys(Mapper& key, Program& program) {
  std::string source = key.reads() ? "" : print_program(program);
  key.map(source);
  if (key.reads()) {
    program = parse_program(source, key.place());
  }
}

void map_keys(Mapper& key, Place& place) {
  key("part", place.part);
  key("index", place.index);
}

void map_keys(Mapper& key, WrongElement& element) {
  key("position", element.position);
  key("actual", element.actual);
}

void map_keys(Mapper& key, Mismatch& mismatch) {
  key("kind", mismatch.kind);
  key("place", mismatch.place);
  key("position", mismatch.position);
  key("other", mismatch.other);
  key("expected", mismatch.expected);
  key("actual", mismatch.actual);
  key("further", mismatch.further);
  key("on_fresh_values", mismatch.on_fresh_values);
  key.added("frame", mismatch.frame);
}

void map_keys(Mapper& key, Cause& cause) {
  for (const auto& [name, words] : kCauseKeys) {
    key.if_given(name, cause.*words);
  }
  key.if_given("confirmed", cause.confirmed);
  key.if_given("graph_before", cause.before);
  key.if_given("graph_after", cause.after);
}

void map_keys(Mapper& key, Signature& signature) {
  key("kind", signature.symptom.kind);
  key("essentials", signature.essentials);
  key("message", signature.symptom.message);
  std::optional<int>& depth = signature.symptom.depth;
  std::optional<bool> in_lower_layer = depth ? std::optional(*depth > 0) : std::nullopt;
  key("in_lower_layer", in_lower_layer);
  if (key.reads() && in_lower_layer) {
    depth = *in_lower_layer ? 1 : 0;
  }
  key.added("depth", depth);
  for (const auto& [name, words] : kLastingCauseKeys) {
    key.added(name, signature.symptom.cause.*words);
  }
  key("skip", signature.skip);
}

void map_keys(Mapper& key, Effort& effort) {
  key("checking_seconds", effort.checking);
  key("minimizing_seconds", effort.minimizing);
  key("diagnosing_seconds", effort.diagnosing);
  key("reductions", effort.reductions);
  key("tests", effort.tests);
}

void map_keys(Mapper& key, LeftOut& part) {
  key("by", part.by);
  key("kind", part.kind);
  key("names", part.names);
  key("dtype", part.dtype);
  key("reason", part.reason);
}

void map_keys(Mapper& key, CallerTally& tally) {
  key("programs", tally.programs);
  key("compared", tally.compared);
  key("passed", tally.passed);
}

void map_keys(Mapper& key, Learning::Share& share) {
  key("sent", share.sent);
  key("compared", share.compared);
}

void map_keys(Mapper& key, Learning& learning) {
  key("overloads", learning.overloads);
  key("probes", learning.probes);
  key("failed_probes", learning.failed_probes);
  key("answered", learning.answered);
  key("view_writes", learning.view_writes);
  key("expects_view_writes", learning.expects_view_writes);
  key("after_first_minute", learning.late);
}

void map_keys(Mapper& key, Coverage& coverage) {
  key("programs", coverage.programs);
  key("writes", coverage.writes);
  key("views", coverage.views);
  key("counts", coverage.counts);
  key.require(coverage.counts.size() == coverage.writes.size() * coverage.views.size(),
              "must have a count for each write and view");
}

void map_keys(Mapper& key, ProgramRange& range) {
  key("first", range.first);
  key("end", range.end);
}

void map_keys(Mapper& key, FailingPack& pack) {
  key("index", pack.index);
  key("program", pack.program);
}

void map_keys(Mapper& key, Bookmark& bookmark) {
  key("next_run", bookmark.next_run);
  key("unchecked", bookmark.unchecked);
  key("unsorted", bookmark.unsorted);
  key.added("packs", bookmark.packs);
  key.added("generator", bookmark.generator);
  key.added("taken", bookmark.taken);
}

void map_shard(Mapper& key, uint64_t& shard, uint64_t& shards) {
  key("shard", shard);
  key("shards", shards);
  key.require(shard < shards && shards <= kMostShards, "has a shard that is out of range");
}

void map_keys(Mapper& key, MergedPart& part) {
  key("seed", part.seed);
  map_shard(key, part.shard, part.shards);
  key("finished", part.finished);
}

void map_keys(Mapper& key, KnownEntry& entry) {
  key("id", entry.id);
  key("place", entry.place);
  key.if_given("fixed_in", entry.fixed_in);
}

bool is_an_id(std::string_view name) {
  constexpr std::string_view kLetters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  return !name.empty() && name.find_first_not_of(kLetters) == std::string_view::npos;
}

void map_keys(Mapper& key, ForeignText& foreign) {
  key("program", foreign.program);
  key("explanation", foreign.explanation);
  key("statements", foreign.statements);
}

// As summary.json lists it.
void map_keys(Mapper& key, Finding& finding) {
  key("id", finding.id);
  key.require(is_an_id(finding.id), "has an id of more than letters, digits, `-` and `_`");
  if (!key.reads()) {
    key.note("kind", kind_name(finding.signature().symptom.kind));
    key.note("essentials", finding.signature().essentials.names());
    key.note("message", finding.signature().symptom.message);
    const std::optional<ForeignText>& foreign = finding.users_code.foreign;
    key.note("statements",
             foreign ? foreign->statements : std::ssize(finding.program.forward().body));
    Cause brief = finding.cause();
    brief.before.clear();
    brief.after.clear();
    key("cause", brief);
  }
  key("count", finding.count);
  key("known", finding.known);
  key("minimized", finding.minimized);
  key.added("from_pack", finding.from_pack);
  key("flaky", finding.diagnosis.flaky);
  key("reference_wrong", finding.diagnosis.reference_wrong);
  key("layer", finding.diagnosis.layer);
  key("link", finding.link);
  key("seed", finding.seed);
  key("index", finding.index);
  key("seconds", finding.seconds);
  key.if_given("source_lines", finding.users_code.source_lines);
  key.if_given("notes", finding.users_code.notes);
}

// The programs are here too, so that a finding changes in one step, and program.py may be edited.
void map_finding_file(Mapper& key, Finding& finding) {
  map_keys(key, finding);
  key("signatures", finding.signatures);
  key("inner_kinds", finding.inner_kinds);
  key("versions", finding.diagnosis.versions);
  key("mismatches", finding.verdict.mismatches);
  key("with_tolerance", finding.verdict.with_tolerance);
  std::optional<ForeignText>& foreign = finding.users_code.foreign;
  if (key.reads() || foreign) {
    key.added("foreign", foreign);
  }
  if (foreign) {
    key.note("program", foreign->program);
  } else {
    key("program", finding.program);
    key("original", finding.original);
  }
  key("others", finding.others);
  key.require(!finding.signatures.empty() && !finding.verdict.mismatches.empty(),
              "must have a signature and a mismatch");
  key.added("cause", finding.signatures.front().symptom.cause);
  key.added("repeats", finding.repeats);
  finding.verdict.kind = Verdict::Kind::Mismatch;
}

void map_origin(Mapper& key, Summary& summary) {
  key.note("format", kCampaignFormat);
  key("target", summary.target);
  key("target_flags", summary.target_flags);
  key("ops", summary.ops);
  key("mechanisms", summary.mechanisms);
  key.added("gradients", summary.gradients);
  key.added("calls", summary.calls);
  key("max_elements", summary.max_elements);
}

void map_summary_file(Mapper& key, Summary& summary) {
  map_origin(key, summary);
  key("seed", summary.seed);
  key("candidates", summary.candidates);
  key.added("scope_flags", summary.scope_flags);
  key.added("not_shown", summary.not_shown);
  key.added("seldom_writes", summary.seldom_writes);
  map_shard(key, summary.shard, summary.shards);
  key("runs", summary.runs);
  key("time_limit", summary.time_limit);
  key("parts", summary.parts);
  key.added("min_passed", summary.min_passed);
  key.added("requires_all", summary.requires_all);
  key.added("requires_gradients", summary.requires_gradients);
  key.added("requires_calls", summary.requires_calls);
  key("state", summary.ending);
  key.note("programs", summary.tally.programs());
  key("seconds", summary.seconds);
  key("passed", summary.tally.passed);
  key("failed", summary.tally.failed);
  key("refused", summary.tally.refused);
  key("unsupported", summary.tally.unsupported);
  key.added("inherited", summary.tally.inherited);
  key.added("handed_back", summary.tally.handed_back);
  key("skipped", summary.tally.skipped);
  key("unconfirmed", summary.tally.unconfirmed);
  key("proved", summary.tally.proved);
  key("unknown", summary.tally.unknown);
  key.added("by_shortcut", summary.tally.by_shortcut);
  key.added("with_gradients", summary.callers.gradients);
  key.added("with_calls", summary.callers.calls);
  key("effort", summary.effort);
  key("reasons", summary.reasons);
  key.added("reason_examples", summary.reason_examples);
  key("findings", summary.findings);
  key("known_entries", summary.known);
  key("stale_known", summary.stale);
  key.added("left_out", summary.left_out);
  key.added("learning", summary.learning);
  key("coverage", summary.coverage);
  key("bookmark", summary.bookmark);
  if (key.reads()) {
    summary.unsorted = std::ssize(summary.bookmark.unsorted);
  }
  key.added("unsorted", summary.unsorted);
  key.added("lost", summary.lost);
  key.added("packing_stopped_by", summary.packing_stopped_by);
}

std::string as_file(const Document& document) {
  return document.dump(2, ' ', true, Document::error_handler_t::replace) + "\n";
}

// The parser's own callback could tell, but it takes quadratic time on a long list.
bool nests_deeper_than(int most, std::string_view json) {
  int depth = 0;
  bool is_in_string = false;
  for (size_t at = 0; at < json.size() && depth <= most; ++at) {
    const char letter = json[at];
    if (letter == '"') {
      is_in_string = !is_in_string;
    } else if (is_in_string) {
      at += letter == '\\' ? 1 : 0;
    } else if (letter == '[' || letter == '{') {
      ++depth;
    } else if (letter == ']' || letter == '}') {
      --depth;
    }
  }
  return depth > most;
}

Document read_document(const std::string& path) {
  constexpr int kMaxDepth = 16;
  const std::string source = read_whole_file(path);
  if (nests_deeper_than(kMaxDepth, source)) {
    fail<InputError>("{}: it nests deeper than {} levels", printable(path), kMaxDepth);
  }
  Document document;
  try {
    document = Document::parse(source);
  } catch (const Document::exception& error) {
    const std::string_view cause = error.what();
    fail<InputError>("{}: {}", printable(path), printable(cause.substr(cause.find("] ") + 2, 200)));
  }
  if (!document.is_object() || !document["format"].is_number_unsigned()) {
    fail<InputError>("{}: it has no `format`, so viewsmith did not write it", printable(path));
  }
  if (const auto format = document["format"].get<uint64_t>(); format != kCampaignFormat) {
    fail<InputError>("{}: it has format {}, and this viewsmith reads only format {}{}",
                     printable(path), format, kCampaignFormat,
                     format > kCampaignFormat ? "; use a newer viewsmith" : "");
  }
  return document;
}

std::string read_if_there(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored) ? read_whole_file(path) : "";
}

Finding load_finding(const std::string& campaign, const std::string& id) {
  const std::string folder = text("{}/findings/{}/", campaign, id);
  Document document = read_document(folder + "finding.json");
  Mapper key(document, true, printable(folder) + "finding.json: ");
  Finding finding;
  map_finding_file(key, finding);
  finding.id = id;
  finding.diagnosis.reproducer = read_if_there(folder + "repro.py");
  finding.diagnosis.draft_report = read_if_there(folder + "report.md");
  return finding;
}

// A finding is written before the summary that lists it, so a kill may leave one unlisted.
void load_findings(Summary& summary) {
  std::set<std::string> unlisted;
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator(summary.folder + "/findings", ignored)) {
    if (is_an_id(entry.path().filename().string()) &&
        std::filesystem::exists(entry.path() / "finding.json", ignored)) {
      unlisted.insert(entry.path().filename().string());
    }
  }
  for (Finding& finding : summary.findings) {
    const int64_t count = finding.count;  // this one agrees with the bookmark
    finding = load_finding(summary.folder, finding.id);
    finding.count = count;
    unlisted.erase(finding.id);
  }
  for (const std::string& id : unlisted) {
    summary.findings.emplace_back(load_finding(summary.folder, id)).count = 1;
  }
}

void load_known_entries(Summary& summary) {
  if (summary.known.empty()) {
    return;
  }
  const std::string path = summary.folder + "/known.toml";
  std::map<std::string, KnownEntry> whole;
  for (KnownEntry& entry : parse_known_file(read_if_there(path), path)) {
    whole.try_emplace(std::string(entry.id), std::move(entry));
  }
  for (KnownEntry& entry : summary.known) {
    if (const auto found = whole.find(entry.id); found != whole.end()) {
      std::string place = std::move(entry.place);
      entry = found->second;
      entry.place = std::move(place);
    }
  }
  // known.toml may have been edited since.
  std::erase_if(summary.known,
                [](const KnownEntry& entry) { return !entry.program && entry.signatures.empty(); });
}

}  // namespace
}  // namespace mapping

// A Mapper that writes changes nothing, but its keys are bound to what it could change: hence the
// copies.
std::string summary_json(const Summary& summary) {
  Summary copy = summary;
  mapping::Document file;
  mapping::Mapper key(file, false, "");
  mapping::map_summary_file(key, copy);
  return mapping::as_file(file);
}

std::string finding_json(const Summary& summary, const Finding& finding) {
  Summary origin{.target = summary.target,
                 .target_flags = summary.target_flags,
                 .ops = summary.ops,
                 .mechanisms = summary.mechanisms,
                 .gradients = summary.gradients,
                 .calls = summary.calls,
                 .max_elements = summary.max_elements};
  Finding copy = finding;
  mapping::Document file;
  mapping::Mapper key(file, false, "");
  mapping::map_origin(key, origin);
  mapping::map_finding_file(key, copy);
  key.note("explanation", explain_finding(finding));
  key.note("replay", replay_command(summary, finding));
  return mapping::as_file(file);
}

Summary load_campaign(const std::string& folder) {
  Summary summary{.folder =
                      folder.substr(0, std::max<size_t>(folder.find_last_not_of('/') + 1, 1))};
  const std::string path = summary.folder + "/summary.json";
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    fail<InputError>("{} is not a campaign's folder: it has no summary.json", printable(folder));
  }
  mapping::Document document = mapping::read_document(path);
  mapping::Mapper key(document, true, printable(path) + ": ");
  mapping::map_summary_file(key, summary);
  mapping::load_findings(summary);
  mapping::load_known_entries(summary);
  return summary;
}

}  // namespace viewsmith
