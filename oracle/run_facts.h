#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "oracle/alias_graph.h"
#include "oracle/listing.h"
#include "oracle/mismatch.h"

namespace viewsmith {

// A program and the record of its run, in the terms that explanations and pictures use.
struct RunFacts {
  Listing listing;
  Observation observation;
  AliasGraph graph;

  // By TensorId, what the reader best knows each tensor as: a parameter of `forward`, else its
  // first name, else an item such as `rows[1]`. Empty for a tensor that nothing names.
  std::vector<std::string> names;

  RunFacts(const Program& program, Observation recorded);

  // Nothing unless the place is one of the run's inputs or outputs.
  std::optional<AliasGraph::Node> node_at(Place place) const;

  // Whether it is a write, by `forward` or after its first call, to a tensor that was there before.
  bool is_mutation(const AliasGraph::Access& write) const;

  // The operator that made a node, such as "unfold" or "view.dtype".
  std::string_view step_name(AliasGraph::Node node) const;

  int32_t line(StatementRef statement) const { return listing.location(statement).line; }
};

// Null unless the program is ok.
std::unique_ptr<RunFacts> run_for_facts(const Program& program);

// Such as "output 0".
std::string place_text(Place place);

}  // namespace viewsmith
