#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "oracle/finding.h"
#include "reports/excerpt.h"
#include "reports/palette.h"

namespace viewsmith {

// Where a finding's files lie.
std::string finding_folder(const Summary& summary, const Finding& finding);

// The command that checks the finding's program again, quoted for a shell.
std::string replay_command(const Summary& summary, const Finding& finding);

// The text of its program.py, without the imports.
Excerpt finding_excerpt(const Finding& finding);

// A line for each of the user's source lines, and for each note.
std::string users_code_text(const Finding& finding);

// The mismatches of the finding's program, with the lines of its program.py.
std::string explain_finding(const Finding& finding, Palette palette = {});

// One line: the id, the count and what is special about it.
std::string finding_headline(const Finding& finding);

// One line without its newline: programs, rate, findings and what is left.
std::string render_progress(const Summary& summary, std::optional<double> seconds_left);

enum class Detail : uint8_t {
  Brief,  // its name, count, cause, minimal `forward` and folder
  Full,   // its whole program, explanation, replay command and entry for a known file
};

// Each new finding, and then the totals.
std::string render_summary(const Summary& summary, Palette palette = {},
                           Detail detail = Detail::Full);

}  // namespace viewsmith
