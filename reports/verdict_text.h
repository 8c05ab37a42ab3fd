#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/program/program.h"
#include "oracle/verdict.h"
#include "reports/palette.h"

namespace viewsmith {

// "pass", or "mismatch (value, alias)", and why if it was refused, unsupported or not ok.
std::string verdict_headline(const Verdict& verdict);

// The headline, and below it the worst mismatches, each explained. Every line ends with a newline.
std::string render_verdict(const Program& program, const Verdict& verdict, Palette palette = {});

// The names of the verdict's kinds of mismatch, worst first, each once.
std::vector<std::string_view> kind_names(const Verdict& verdict);

// The mismatches that reports explain: the first few of each kind, so that a program with thousands
// of wrong outputs costs no more to report than to run.
std::vector<Mismatch> mismatches_to_explain(const Verdict& verdict);

}  // namespace viewsmith
