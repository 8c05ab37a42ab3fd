#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/observation.h"
#include "oracle/mismatch.h"

// What the PyTorch worker is asked on the way to a failure's cause, and what it answers.
namespace viewsmith {

struct Inquiry {
  enum class Wants : uint8_t { Offer, Stages, SwitchedRun };

  Wants wants = Wants::Offer;

  // The switches on offer may depend on these two.
  Mismatch failure;
  std::vector<std::string> passes;  // those that changed the graph

  bool needs_result = false;                     // with the stages
  std::vector<size_t> switches;                  // to turn off, by their place in the offer
  std::optional<std::vector<std::string>> only;  // the parts of one switch; unset for all
};

// As `Switch` in python/viewsmith/plugin.py.
struct Switch {
  std::string name;
  std::string defect;
  std::string sentence;
  std::string owner;
  bool has_parts = false;
  bool repairs = false;
};

struct Offer {
  bool any = false;  // the layer has stages or switches of its own, for this failure or another
  bool stages = false;
  std::vector<Switch> switches;
};

// A graph, as a pass has left it.
struct Stage {
  std::string name;  // the pass; empty if the change is not known to be one pass's
  std::string graph;
  std::string program;               // empty if it cannot be written as one
  std::optional<Observation> eager;  // unset if eager raises
};

// Stages that take the same inputs.
struct Pipeline {
  std::vector<Stage> stages;
  std::optional<Observation> result;  // what the compiled function did on those inputs
};

}  // namespace viewsmith
