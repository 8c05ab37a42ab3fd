#include <algorithm>
#include <map>
#include <span>

#include "core/program/printer.h"
#include "core/spelling.h"
#include "reports/cause_keys.h"
#include "reports/known_file.h"

namespace viewsmith {
namespace {

std::string toml_string(std::string_view raw) {
  std::string quoted = "\"";
  while (!raw.empty()) {
    const size_t length = utf8_length(raw);
    const auto first = static_cast<unsigned char>(raw[0]);
    if (length == 0 || first < 0x20 || first == 0x7f) {
      quoted += text("\\u{:04X}", first);
    } else {
      quoted += first == '"' || first == '\\' ? "\\" : "";
      quoted += raw.substr(0, length);
    }
    raw.remove_prefix(std::max<size_t>(length, 1));
  }
  return quoted + "\"";
}

std::string toml_strings(const std::vector<std::string>& items) {
  std::string list;
  for (const std::string& item : items) {
    list += (list.empty() ? "" : ", ") + toml_string(item);
  }
  return "[" + list + "]";
}

std::string signature_keys(const Signature& signature, std::string_view separator) {
  std::string keys = text("kind = \"{}\"{}essentials = {}", kind_name(signature.symptom.kind),
                          separator, toml_strings(signature.essentials.names()));
  if (!signature.symptom.message.empty()) {
    keys += text("{}message = {}", separator, toml_string(signature.symptom.message));
  }
  return signature.skip ? keys : text("{}{}skip = false", keys, separator);
}

std::string cause_table(const Cause& cause) {
  std::string keys;
  for (const auto& [name, words] : kLastingCauseKeys) {
    if (!(cause.*words).empty()) {
      keys += text("{}{} = {}", keys.empty() ? "" : ", ", name, toml_string(cause.*words));
    }
  }
  return text("{{ {} }}", keys);
}

// A bug that its cause names needs no other forms, and an exception only its other messages.
std::vector<Signature> forms_to_store(const Finding& finding) {
  const Symptom& first = finding.signature().symptom;
  std::vector<Signature> forms{finding.signature()};
  for (const Signature& form : std::span(finding.signatures).subspan(1)) {
    const bool is_implied = form.symptom.has_same_cause(first) &&
                            (first.cause.names_a_bug() ||
                             std::ranges::count(forms, form.symptom, &Signature::symptom) > 0);
    if (!is_implied) {
      forms.push_back(form);
    }
  }
  return forms;
}

std::string render_entry(const KnownEntry& entry) {
  std::string table = text("[[finding]]\nid = {}\n", toml_string(entry.id));
  if (!entry.targets.empty()) {
    table += text("target = {}\n", entry.targets.size() == 1 ? toml_string(entry.targets[0])
                                                             : toml_strings(entry.targets));
  }
  if (entry.program && (entry.cause.names_a_pass() || !entry.cause.frame.empty())) {
    table += text("cause = {}\n", cause_table(entry.cause));
  }
  table += entry.signatures.empty() ? text("kind = \"{}\"", kind_name(entry.kind))
                                    : signature_keys(entry.signatures[0], "\n");
  if (entry.signatures.size() > 1) {
    table += "\nalso = [\n";
    for (size_t i = 1; i < entry.signatures.size(); ++i) {
      table += text("  {{ {} }},\n", signature_keys(entry.signatures[i], ", "));
    }
    table += "]";
  }
  table +=
      text("\nlink = {}\nversions = {}\n", toml_string(entry.link), toml_string(entry.versions));
  if (!entry.fixed_in.empty()) {
    table += text("fixed_in = {}\n", toml_string(entry.fixed_in));
  }
  if (entry.program) {
    const std::string source = print_program(*entry.program);
    const bool is_literal = source.find("'''") == std::string::npos;
    table += text("program = {}\n", is_literal ? "'''\n" + source + "'''" : toml_string(source));
  }
  return table;
}

KnownEntry entry_for(const Finding& finding, const std::string& target) {
  KnownEntry entry{.id = finding.id,
                   .targets = {target},
                   .kind = finding.signature().symptom.kind,
                   .program = finding.program,
                   .link = finding.link,
                   .versions = finding.diagnosis.versions,
                   .cause = finding.cause()};
  if (finding.minimized) {
    entry.signatures = forms_to_store(finding);
  }
  return entry;
}

}  // namespace

std::string render_known_entries(const Finding& finding, const std::string& target) {
  if (finding.users_code.foreign) {
    return "";  // an entry's program must be one that the reference runs
  }
  KnownEntry entry = entry_for(finding, target);
  std::string tables = render_entry(entry);
  for (size_t i = 0; i < finding.others.size(); ++i) {
    entry.id = text("{}-{}", finding.id, i + 2);
    entry.program = finding.others[i];
    entry.cause = {};
    tables += "\n" + render_entry(entry);
  }
  return tables;
}

std::string render_known_file(const Summary& summary) {
  std::string file = text("format = {}\n", kKnownFileFormat);
  std::map<std::string_view, const Finding*> findings;
  for (const Finding& finding : summary.findings) {
    findings.emplace(finding.id, &finding);
  }
  for (KnownEntry entry : summary.known) {
    // The campaign may have learnt more of its forms.
    const auto seen = findings.find(entry.id);
    if (seen != findings.end() && seen->second->minimized) {
      entry.signatures = forms_to_store(*seen->second);
      entry.cause = seen->second->cause();
    }
    file += "\n" + render_entry(entry);
  }
  for (const Finding& finding : summary.findings) {
    if (!finding.known) {
      file += "\n" + render_known_entries(finding, summary.target);
    }
  }
  return file;
}

}  // namespace viewsmith
