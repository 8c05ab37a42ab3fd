#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/options.h"
#include "core/program/parser.h"
#include "oracle/finding.h"
#include "targets/registry.h"

namespace viewsmith::cli {

// --target, --fault, --python, --device, --dynamic, --backend-option and --timeout. The help shows
// `target.name` as the default.
void declare_target(Options& options, TargetOptions& target);

// --baseline and --baseline-python
void declare_baseline(Options& options, TargetOptions& target);

// make_target(), with a warning for a baseline that can only agree with the target.
std::unique_ptr<Target> open_target(const TargetOptions& target);

// The flags that `check` needs to judge a program in the same way.
std::vector<std::string> target_flags(const TargetOptions& target, bool strict);

// --min-passed
void declare_min_passed(Options& options, std::optional<double>& percent);

// --graph
void declare_graph(Options& options, ReadOptions& read);

// --strict
void declare_strict(Options& options, bool& strict);

// --gradients and --calls
void declare_callers(Options& options, std::optional<int>& gradients, std::optional<int>& calls);

// --max-elements
void declare_max_elements(Options& options, int64_t& max_elements);
// --max-visits
void declare_max_visits(Options& options, int64_t& max_visits);

// --max-bytes, which sets the process's byte limit.
void declare_max_bytes(Options& options);

// Each file is read as its option is met.
void declare_known(Options& options, std::vector<KnownEntry>& entries);

}  // namespace viewsmith::cli
