#pragma once

#include <string>
#include <string_view>

namespace viewsmith {

// The pass of a layer that offers stages or switches, if none of them accounts for a failure.
inline constexpr std::string_view kUnknownPass = "unknown";

// Where a target goes wrong. docs/causes.md describes each field. One that does not apply is empty.
struct Cause {
  std::string layer;  // for people: the profile's `component`, or else the target's name
  std::string frame;  // as in Mismatch
  std::string pass;

  // Tells the bugs of one pass apart, in a few words that do not depend on the program. With it,
  // the cause is the failure's identity. Without it, essentials have to tell them apart.
  std::string defect;

  // For people: what the pass did to this program and why that is wrong, and the graphs around it.
  std::string rewrite;
  std::string before;
  std::string after;

  bool confirmed = false;  // the failure is gone with the pass turned off

  bool names_a_pass() const { return !pass.empty() && pass != kUnknownPass; }
  bool names_a_bug() const { return names_a_pass() && !defect.empty(); }
};

}  // namespace viewsmith
