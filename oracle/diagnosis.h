#pragma once

#include <string>

namespace viewsmith {

// What a target can add to a finding, by running its program again.
struct Diagnosis {
  bool flaky = false;            // it did not fail again in a fresh process
  bool reference_wrong = false;  // the framework's own eager mode disagrees with our reference
  std::string layer;             // the first layer of the framework that fails
  std::string versions;
  std::string reproducer;  // a script that needs only the framework
  std::string draft_report;
};

}  // namespace viewsmith
