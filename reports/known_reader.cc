#include <toml++/toml.h>

#include <algorithm>

#include "core/program/parser.h"
#include "core/spelling.h"
#include "reports/cause_keys.h"
#include "reports/files.h"
#include "reports/known_file.h"

namespace viewsmith {
namespace {

class KnownFileReader {
 public:
  explicit KnownFileReader(const std::string& file_name) : file_name_(printable(file_name)) {}

  std::vector<KnownEntry> read(std::string_view source) const {
    toml::table file;
    try {
      file = toml::parse(source);
    } catch (const toml::parse_error& error) {
      refuse(error.source(), printable(error.description()));
    }
    if (const toml::node* format = file.get("format")) {
      const int64_t number = format->value_exact<int64_t>().value_or(0);
      if (number < 1 || number > kKnownFileFormat) {
        refuse(format->source(),
               text("this viewsmith reads `format = 1` to {}; a later one needs a newer viewsmith",
                    kKnownFileFormat));
      }
    }
    allow_keys(file, {"format", "finding"});
    std::vector<KnownEntry> entries;
    for (const toml::table* table : tables(file, "finding", "start each entry with [[finding]]")) {
      entries.push_back(read_entry(*table));
    }
    return entries;
  }

 private:
  [[noreturn]] void refuse(const toml::source_region& place, const std::string& cause) const {
    fail<InputError>("{}:{}:{}: {}", file_name_, place.begin.line, place.begin.column, cause);
  }

  void allow_keys(const toml::table& table, const std::vector<std::string_view>& allowed) const {
    for (const auto& [key, value] : table) {
      if (std::ranges::count(allowed, key.str()) == 0) {
        refuse(key.source(),
               text("unknown key {}{}", quote(key.str()), did_you_mean(key.str(), allowed)));
      }
    }
  }

  std::vector<const toml::table*> tables(const toml::table& parent, std::string_view key,
                                         std::string_view advice) const {
    std::vector<const toml::table*> found;
    const toml::node* node = parent.get(key);
    if (node == nullptr) {
      return found;
    }
    const toml::array* list = node->as_array();
    if (list == nullptr || !(list->empty() || list->is_array_of_tables())) {
      refuse(node->source(), text("`{}` must be a list of tables: {}", key, advice));
    }
    for (const toml::node& item : *list) {
      found.push_back(item.as_table());
    }
    return found;
  }

  std::string string_of(const toml::node& node, std::string_view key) const {
    if (!node.is_string()) {
      refuse(node.source(), text("`{}` takes text in quotes", key));
    }
    return node.as_string()->get();
  }

  std::string string(const toml::table& table, std::string_view key) const {
    const toml::node* node = table.get(key);
    return node == nullptr ? "" : string_of(*node, key);
  }

  // A lone string stands for a list of one.
  std::vector<std::string> strings(const toml::table& table, std::string_view key) const {
    std::vector<std::string> items;
    if (const toml::array* list = table[key].as_array()) {
      for (const toml::node& item : *list) {
        items.push_back(string_of(item, key));
      }
    } else if (table.contains(key)) {
      items.push_back(string(table, key));
    }
    return items;
  }

  MismatchKind read_kind(const toml::table& table) const {
    std::vector<std::string_view> names;
    std::string listed;
    for (int kind = 0; kind < kMismatchKindCount; ++kind) {
      names.push_back(kind_name(static_cast<MismatchKind>(kind)));
      listed += text("{}{}", kind == 0 ? "" : ", ", names.back());
    }
    const std::optional<MismatchKind> kind = find_kind(string(table, "kind"));
    if (!kind) {
      refuse(
          table.contains("kind") ? table.at("kind").source() : table.source(),
          text("`kind` must be one of {}{}", listed, did_you_mean(string(table, "kind"), names)));
    }
    return *kind;
  }

  TraitSet read_essentials(const toml::table& table) const {
    const TraitSet& all = traits_tagged(TraitTag::Essential);
    TraitSet essentials;
    for (const std::string& name : strings(table, "essentials")) {
      const std::optional<Trait> trait = find_trait(name);
      if (!trait || !all.has(*trait)) {
        const std::vector<std::string> names = all.names();
        refuse(table.at("essentials").source(),
               text("unknown essential {}{}", quote(name),
                    did_you_mean(name, {names.begin(), names.end()})));
      }
      essentials.add(*trait);
    }
    return essentials;
  }

  Signature read_signature(const toml::table& table) const {
    Signature signature{.symptom = {read_kind(table), message_stem(string(table, "message"))},
                        .essentials = read_essentials(table)};
    if (table.contains("message") && signature.symptom.kind != MismatchKind::Exception) {
      refuse(table.at("message").source(), "only an entry of kind \"exception\" has a `message`");
    }
    if (const toml::node* skip = table.get("skip")) {
      if (!skip->is_boolean()) {
        refuse(skip->source(), "`skip` is true or false");
      }
      signature.skip = skip->as_boolean()->get();
    }
    return signature;
  }

  Cause read_cause(const toml::table& entry) const {
    const toml::node* node = entry.get("cause");
    if (node == nullptr) {
      return {};
    }
    const toml::table* table = node->as_table();
    if (table == nullptr) {
      refuse(node->source(), "`cause` must be a table: { layer = ..., pass = ... }");
    }
    if (!entry.contains("program")) {
      refuse(node->source(), "a `cause` is worked out from the entry's `program`, so it needs one");
    }
    Cause cause;
    std::vector<std::string_view> names;
    for (const auto& [name, words] : kLastingCauseKeys) {
      cause.*words = string(*table, name);
      names.emplace_back(name);
    }
    allow_keys(*table, names);
    return cause;
  }

  KnownEntry read_entry(const toml::table& table) const {
    allow_keys(table, {"id", "target", "kind", "essentials", "message", "skip", "also", "program",
                       "link", "versions", "fixed_in", "cause"});
    KnownEntry entry{.id = string(table, "id"),
                     .place = text("{}:{}", file_name_, table.source().begin.line),
                     .targets = strings(table, "target"),
                     .kind = read_kind(table),
                     .link = string(table, "link"),
                     .fixed_in = string(table, "fixed_in"),
                     .cause = read_cause(table)};
    for (const std::string& version : strings(table, "versions")) {
      entry.versions += (entry.versions.empty() ? "" : ", ") + version;
    }
    if (table.contains("essentials") || table.contains("message")) {
      entry.signatures.push_back(read_signature(table));
    }
    for (const toml::table* other : tables(table, "also", "[{ kind = ..., essentials = ... }]")) {
      allow_keys(*other, {"kind", "essentials", "message", "skip"});
      if (!other->contains("essentials") && !other->contains("message")) {
        refuse(other->source(), "each item of `also` needs `essentials` or a `message`");
      }
      entry.signatures.push_back(read_signature(*other));
    }
    if (table.contains("program")) {
      entry.program = parse_program(string(table, "program"), entry.place + ": program");
    } else if (entry.signatures.empty()) {
      refuse(table.source(), "an entry needs `essentials`, a `message` or a `program`");
    }
    return entry;
  }

  std::string file_name_;
};

}  // namespace

std::vector<KnownEntry> parse_known_file(std::string_view source, const std::string& file_name) {
  return KnownFileReader(file_name).read(source);
}

std::vector<KnownEntry> load_known_file(const std::string& path) {
  return parse_known_file(read_whole_file(path), path);
}

}  // namespace viewsmith
