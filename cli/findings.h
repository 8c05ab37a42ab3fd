#pragma once

#include <string>
#include <vector>

#include "fuzz/campaign/output.h"
#include "fuzz/minimizer/reduction.h"
#include "targets/registry.h"

// A campaign's folder for failures that were given, and not generated.
namespace viewsmith::cli {

// `diagnoser` runs it again, and writes its reproducer. It may be null.
Finding finding_of(Reduction reduction, const Program& original, const Subject* diagnoser);

class FindingsFolder {
 public:
  // Throws InputError if the folder cannot be had.
  FindingsFolder(const std::string& folder, IfTaken if_taken, const TargetOptions& target,
                 bool strict);

  Summary& summary() { return summary_; }

  // Writes one finding for each cause, in place of those written before. Gives the folder of each
  // failure's finding.
  std::vector<std::string> write(const std::vector<Finding>& failures, Summary::Ending ending);

 private:
  campaign::Output output_;
  Summary summary_;
  double started_;
};

// Takes the failures that python/viewsmith/foreign/handover.py lists in the file `path`, goes on
// with those that have no foreign call left, and adds their `folders` to the file.
Summary take_over_failures(const std::string& path, const std::string& folder,
                           const TargetOptions& target, bool strict, const Scope& scope);

}  // namespace viewsmith::cli
