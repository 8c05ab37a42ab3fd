#pragma once

#include <optional>
#include <string>

#include "cli/command.h"
#include "targets/registry.h"

// `minimize --capture` for a backend of torch.compile: the file's call is watched, so that graph
// breaks and gradients count.
namespace viewsmith::cli {

// As torch.compile takes it, or MODULE:NAME. Nothing for another kind of target.
std::optional<std::string> backend_of(const TargetOptions& target);

struct CallToMinimize {
  std::string path;
  std::string output_path;  // empty for standard output
  std::string out;          // may be empty
  double seconds = 0;       // 0 takes the default
};

Exit minimize_call(const CallToMinimize& call, const TargetOptions& target);

}  // namespace viewsmith::cli
