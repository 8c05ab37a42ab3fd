#include "reports/left_out_text.h"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <utility>

#include "reports/excerpt.h"
#include "reports/wording.h"

namespace viewsmith {
namespace {

using Kind = LeftOut::Kind;

std::vector<std::string> full_names(const LeftOut& part) {
  std::vector<std::string> names = part.names;
  for (std::string& name : names) {
    name += part.kind == Kind::Pairs ? " on " + part.dtype : "";
  }
  return names;
}

LeftOutRow make_row(const LeftOut& first, const std::vector<std::string>& names, size_t most) {
  constexpr std::array kSources{"by a flag", "by the profile", "learned"};
  constexpr std::array kNouns{"operator", "dtype", "pair", "", "", "trait"};
  LeftOutRow row{kSources[static_cast<size_t>(first.by)], "", first.reason};
  if (!first.has_names()) {
    row.what = first.kind == Kind::Inputs ? "inputs that are not plain"
                                          : "inputs that are made by missing operators";
    return row;
  }
  row.what = counted(std::ssize(names), kNouns[static_cast<size_t>(first.kind)]) + " (";
  for (size_t i = 0; i < names.size() && i <= most; ++i) {
    row.what += (i == 0 ? "" : ", ") + (i < most ? names[i] : "...");
  }
  row.what += ")";
  return row;
}

void add_not_shown(std::vector<LeftOutRow>& rows, const Summary& summary) {
  std::string parts;
  for (const std::string& part : summary.not_shown) {
    parts += (parts.empty() ? "" : ", ") + part;
  }
  if (!parts.empty()) {
    rows.push_back({"by the profile", "comparing " + parts, ""});
  }
}

}  // namespace

std::vector<LeftOutRow> left_out_rows(const Summary& summary) {
  std::vector<LeftOutRow> rows;
  rows.reserve(summary.left_out.size());
  for (const LeftOut& part : summary.left_out) {
    rows.push_back(make_row(part, full_names(part), std::numeric_limits<size_t>::max()));
  }
  add_not_shown(rows, summary);
  return rows;
}

std::vector<LeftOutRow> brief_left_out_rows(const Summary& summary) {
  constexpr size_t kMostNames = 3;
  constexpr size_t kLongestReason = 100;
  struct Group {
    const LeftOut* first = nullptr;
    std::vector<std::string> names;
  };
  std::map<std::pair<LeftOut::By, Kind>, Group> groups;
  for (const LeftOut& part : summary.left_out) {
    Group& group = groups.try_emplace({part.by, part.kind}, Group{&part}).first->second;
    for (std::string& name : full_names(part)) {
      group.names.push_back(std::move(name));
    }
  }
  std::vector<LeftOutRow> rows;
  for (const auto& [key, group] : groups) {
    const bool is_learned = key.first == LeftOut::By::Learning;
    // A learned trait may take a whole kind of program away, so none goes unnamed.
    const bool names_all = key.second == Kind::DTypes || (is_learned && key.second == Kind::Traits);
    LeftOutRow& row = rows.emplace_back(
        make_row(*group.first, group.names, names_all ? group.names.size() : kMostNames));
    row.reason = is_learned ? first_line(row.reason, kLongestReason) : "";
  }
  add_not_shown(rows, summary);
  return rows;
}

std::string learning_text(const Summary& summary) {
  const Learning& learning = summary.learning;
  std::string words =
      learning.probes == 0 ? "" : text("Learning took {}.", counted(learning.probes, "probe"));
  if (learning.overloads > 0 && learning.late.sent > 0) {
    words +=
        text("{}After the first minute, {} of {} were compared ({}%).", words.empty() ? "" : " ",
             learning.late.compared, counted(learning.late.sent, "program"),
             100 * learning.late.compared / learning.late.sent);
  }
  const bool has_raised = std::ranges::any_of(summary.findings, [](const Finding& finding) {
    return !finding.known && finding.signatures.front().symptom.kind == MismatchKind::Exception;
  });
  if (learning.overloads > 0 && has_raised) {
    words += text(
        "{}If an exception is a deliberate refusal, put its words in the profile's `refusals`.",
        words.empty() ? "" : " ");
  }
  return words;
}

std::string untested_writes_text(const Summary& summary) {
  if (summary.seldom_writes) {
    return "In this scope, few programs or none write through a view.";
  }
  return std::ranges::count(summary.not_shown, "inputs") > 0 ? std::string(kInputsNotShown) : "";
}

std::string narrowing_text(const Summary& summary) {
  int64_t missing = 0;
  for (const LeftOut& part : summary.left_out) {
    if (part.by == LeftOut::By::Learning && part.kind == Kind::Operators) {
      missing += std::ssize(part.names);
    }
  }
  if (2 * missing <= summary.learning.overloads) {
    return "";
  }
  return text("The target refuses {} of {}, so these were not tested.", missing,
              counted(summary.learning.overloads, "operator"));
}

}  // namespace viewsmith
