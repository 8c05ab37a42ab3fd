#pragma once

#include <string>

#include "targets/target.h"
#include "targets/torch/layer.h"

namespace viewsmith::pytorch {

// A confirmed failure.
struct Evidence {
  const Settings& settings;
  Layer layer;
  const Program& program;
  const Program* fresh;  // if only a second call fails
  const Observation& expected;
  const Mismatch& mismatch;
};

// A script that compares the layer with eager, prints both, and exits 1 while they differ.
std::string write_reproducer(const Evidence& evidence);

// Markdown, for a person to check and file.
std::string write_draft_report(const Evidence& evidence, const Diagnosis& diagnosis);

}  // namespace viewsmith::pytorch
