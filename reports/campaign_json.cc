#include "reports/campaign_json.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>
#include <span>
#include <utility>

#include "core/program/parser.h"
#include "core/program/printer.h"
#include "core/spelling.h"
#include "reports/campaign_report.h"
#include "reports/cause_keys.h"
#include "reports/files.h"
#include "reports/known_file.h"

namespace viewsmith {
namespace {

using Document = nlohmann::ordered_json;

constexpr std::array<std::string_view, 4> kEndingNames{"running", "finished", "interrupted",
                                                       "failed"};
constexpr std::array<std::string_view, 4> kPartNames{"run", "input", "output", "storage"};
constexpr std::array<std::string_view, 3> kSourceNames{"flag", "profile", "learning"};
constexpr std::array<std::string_view, 6> kLeftOutNames{"operators", "dtypes", "pairs",
                                                        "inputs",    "setup",  "traits"};

// One list of keys serves both directions: a Mapper either fills a JSON value or reads one.
class Mapper {
 public:
  Mapper(Document& node, bool reads, std::string place)
      : node_(node), reads_(reads), place_(std::move(place)) {}

  bool reads() const { return reads_; }

  template <class T>
  void operator()(const char* key, T& value) {
    require(!reads_ || node_.is_object(), "must be an object");
    Mapper inner(node_[key], reads_, text("{}.{}", place_, key));
    inner.map(value);
  }

  // A key that earlier releases did not write. Where it is missing, the value stays as it is.
  template <class T>
  void added(const char* key, T& value) {
    if (!reads_ || node_.contains(key)) {
      (*this)(key, value);
    }
  }

  // A key that is left out where it does not apply.
  template <class T>
  void if_given(const char* key, T& value) {
    if (reads_ || value != T{}) {
      added(key, value);
    }
  }

  // A key that is only for other readers.
  void note(const char* key, Document value) {
    if (!reads_) {
      node_[key] = std::move(value);
    }
  }

  void require(bool holds, std::string_view cause) const {
    if (!holds && reads_) {
      fail<InputError>("{} {}", place_, node_.is_null() ? "is missing" : cause);
    }
  }

 private:
  template <class T>
  void plain(T& value, bool fits, std::string_view cause) {
    require(fits, cause);
    if (reads_) {
      value = node_.get<T>();
    } else {
      node_ = value;
    }
  }

  template <class Enum>
  void named(Enum& value, std::span<const std::string_view> names) {
    std::string name(names[static_cast<size_t>(value)]);
    map(name);
    const auto found = std::ranges::find(names, name);
    require(found != names.end(), "has an unknown value");
    value = static_cast<Enum>(found - names.begin());
  }

  // Counts stay far enough below the limit for any number of them to be added.
  template <std::integral T>
  void map(T& value) {
    constexpr uint64_t kMost =
        std::is_same_v<T, int64_t> ? uint64_t{1} << 52 : uint64_t{std::numeric_limits<T>::max()};
    plain(value, node_.is_number_unsigned() && node_.get<uint64_t>() <= kMost,
          "must be a whole number, in range and not negative");
  }
  void map(bool& value) { plain(value, node_.is_boolean(), "must be true or false"); }
  void map(double& value) {
    plain(value, node_.is_number() && node_.get<double>() >= 0, "must be a number from 0 up");
  }
  void map(std::string& value) { plain(value, node_.is_string(), "must be text"); }
  void map(Summary::Ending& ending) { named(ending, kEndingNames); }
  void map(Place::Part& part) { named(part, kPartNames); }
  void map(LeftOut::By& by) { named(by, kSourceNames); }
  void map(LeftOut::Kind& kind) { named(kind, kLeftOutNames); }

  void map(MismatchKind& kind) {
    std::string name(kind_name(kind));
    map(name);
    require(find_kind(name).has_value(), "is no kind of mismatch");
    kind = find_kind(name).value_or(kind);
  }

  void map(TraitSet& traits) {
    std::vector<std::string> names = traits.names();
    map(names);
    for (const std::string& name : names) {
      require(find_trait(name).has_value(), text("holds {}, which is no trait", quote(name)));
    }
    traits = traits_named(names);
  }

  void map(Program& program) {
    std::string source = reads_ ? "" : print_program(program);
    map(source);
    if (reads_) {
      program = parse_program(source, place_);
    }
  }

  void map(std::map<std::string, int64_t>& counts) {
    if (!reads_) {
      node_ = counts;
      return;
    }
    require(node_.is_object(), "must be an object");
    for (const auto& item : node_.items()) {
      Mapper(item.value(), true, text("{}.{}", place_, quote(item.key()))).map(counts[item.key()]);
    }
  }

  template <class T>
  void map(std::optional<T>& value) {
    if (reads_ ? !node_.is_null() : value.has_value()) {
      map(value ? *value : value.emplace());
    }
  }

  template <class T>
  void map(std::vector<T>& items) {
    if (reads_) {
      require(node_.is_array(), "must be a list");
      items.resize(node_.size());
    } else {
      node_ = Document::array();
    }
    for (size_t i = 0; i < items.size(); ++i) {
      Mapper(node_[i], reads_, text("{}[{}]", place_, i)).map(items[i]);
    }
  }

  template <class T>
    requires std::is_class_v<T>
  void map(T& record) {
    map_keys(*this, record);
  }

  Document& node_;
  bool reads_;
  std::string place_;  // in the manner of jq, after the file's name
};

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
  key.added("with_gradients", summary.callers.gradients);
  key.added("with_calls", summary.callers.calls);
  key("effort", summary.effort);
  key("reasons", summary.reasons);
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

Document read_document(const std::string& path) {
  constexpr int kMaxDepth = 16;
  const auto limit_depth = [&](int depth, Document::parse_event_t /*event*/, Document& /*node*/) {
    if (depth > kMaxDepth) {
      fail<InputError>("{}: it nests deeper than {} levels", printable(path), kMaxDepth);
    }
    return true;
  };
  Document document;
  try {
    document = Document::parse(read_whole_file(path), limit_depth);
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
  const std::string path = summary.folder + "/known.toml";
  const std::vector<KnownEntry> whole = parse_known_file(read_if_there(path), path);
  for (KnownEntry& entry : summary.known) {
    if (const auto found = std::ranges::find(whole, entry.id, &KnownEntry::id);
        found != whole.end()) {
      std::string place = std::move(entry.place);
      entry = *found;
      entry.place = std::move(place);
    }
  }
  // known.toml may have been edited since.
  std::erase_if(summary.known,
                [](const KnownEntry& entry) { return !entry.program && entry.signatures.empty(); });
}

}  // namespace

// A Mapper that writes changes nothing, but its keys are bound to what it could change: hence the
// copies.
std::string summary_json(const Summary& summary) {
  Summary copy = summary;
  Document file;
  Mapper key(file, false, "");
  map_summary_file(key, copy);
  return as_file(file);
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
  Document file;
  Mapper key(file, false, "");
  map_origin(key, origin);
  map_finding_file(key, copy);
  key.note("explanation", explain_finding(finding));
  key.note("replay", replay_command(summary, finding));
  return as_file(file);
}

Summary load_campaign(const std::string& folder) {
  Summary summary{.folder =
                      folder.substr(0, std::max<size_t>(folder.find_last_not_of('/') + 1, 1))};
  const std::string path = summary.folder + "/summary.json";
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    fail<InputError>("{} is not a campaign's folder: it has no summary.json", printable(folder));
  }
  Document document = read_document(path);
  Mapper key(document, true, printable(path) + ": ");
  map_summary_file(key, summary);
  load_findings(summary);
  load_known_entries(summary);
  return summary;
}

}  // namespace viewsmith
