#pragma once

#include <functional>
#include <optional>
#include <string>

#include "oracle/finding.h"

// A campaign's results for people and for CI. Each is a function of the summary alone.
namespace viewsmith {

// Gives a program's functionalized form, if it can. The pass lies in a folder above this one.
using Functionalizer = std::function<std::optional<Program>(const Program&)>;

// One page that loads nothing and has no script.
std::string render_html(const Summary& summary, const Functionalizer& functionalize);

// A test case for the campaign itself, and one for each finding: failed if new, skipped if known.
std::string render_junit(const Summary& summary);

// For the page of a CI job.
std::string render_markdown(const Summary& summary);

// Writes report.html, junit.xml and summary.md into the campaign's folder, each whole or not at
// all.
void write_reports(const Summary& summary, const Functionalizer& functionalize);

}  // namespace viewsmith
