#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/spelling.h"
#include "oracle/finding.h"

// The phrases that every form of a campaign's report shares.
namespace viewsmith {

std::string counted(int64_t count, std::string_view noun);  // "1 program", "2 programs"
std::string duration_text(double seconds);
std::string rate_text(const Summary& summary);
std::string findings_text(const Summary& summary);  // "2 new findings, 1 known"

std::string tally_text(const Tally& tally);  // "90 passed, 2 failed, 8 refused, ..."

// How many programs with a backward pass or a second call were compared. Empty if there were none.
std::string callers_text(const CallerTallies& callers);

// Why a campaign with no new finding has not passed all the same, or nothing if it has.
std::string shortfall_text(const Summary& summary);

// That, and all else for which "no new finding" cannot be taken at its word. Words of the target's
// go through `as_text`.
using Quoting = std::string (*)(std::string_view);
std::string caveat_text(const Summary& summary, Quoting as_text = printable);

// That packing was stopped, and why.
std::string packing_text(const Summary& summary);

// What the worst mismatch is, such as "wrong values in an output".
std::string_view symptom_text(const Finding& finding);

// What a program must do to fail so, joined by commas.
std::string essentials_text(const Finding& finding);

// Those of "known", "not minimized", "flaky" and the like that hold.
std::vector<std::string_view> finding_remarks(const Finding& finding);

// The commonest reasons for which programs were not compared, each after its count. They
// are in the target's words, unless the folder is too old to have those.
std::vector<std::pair<int64_t, std::string>> commonest_reasons(const Summary& summary, size_t most);

}  // namespace viewsmith
