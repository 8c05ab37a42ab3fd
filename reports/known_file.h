#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "oracle/finding.h"

namespace viewsmith {

inline constexpr int kKnownFileFormat = 2;  // the newest; each earlier one is still read

// Throws InputError with the line and the cause.
std::vector<KnownEntry> parse_known_file(std::string_view source, const std::string& file_name);
std::vector<KnownEntry> load_known_file(const std::string& path);

// The `[[finding]]` tables that make a finding known: one, unless it was never minimized.
std::string render_known_entries(const Finding& finding, const std::string& target);

// A file that knows all that the campaign found, and all that it knew.
std::string render_known_file(const Summary& summary);

}  // namespace viewsmith
