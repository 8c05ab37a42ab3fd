#pragma once

#include <string>

#include "oracle/finding.h"

// The ids of findings, which are also the names of their folders.
namespace viewsmith::campaign {

// The words, joined by hyphens, as far as an id has room for them.
std::string slug(const std::string& words);

// Says the cause as far as it is known, so that other seeds give the same: the pass and its defect,
// the function that raises and its message, or else the essentials.
std::string name_of(const Signature& signature);

}  // namespace viewsmith::campaign
