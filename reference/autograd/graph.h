#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reference/autograd/variable.h"

namespace viewsmith::reference {

// One call, as eager's backward pass meets it. Values never pass through here: the graph only
// decides whether that pass raises.
struct GraphNode {
  struct Saved {
    std::shared_ptr<VersionCounter> counter;
    int64_t version = 0;
    int64_t unseen_writes = 0;
    std::string name;
  };

  void depend_on(const Variable& operand);
  void save(const Variable& tensor, std::string name);
  void obstruct(const Obstacle& another);

  std::string place;  // for messages
  std::vector<NodeId> earlier;
  std::vector<Saved> saved;
  bool holds_memory = false;  // which a backward pass frees
  bool is_freed = false;
  Obstacle obstacle;
};

class Graph {
 public:
  // What a backward pass finds. Each reason names the call.
  struct Passage {
    Obstacle obstacle;  // the gravest
    std::string overwritten;
    std::vector<NodeId> nodes;  // the latest first
  };

  NodeId add(GraphNode node);
  void obstruct(NodeId id, const Obstacle& obstacle) { nodes_[id].obstruct(obstacle); }

  // Goes through the calls that lie between a root and a leaf.
  Passage pass(std::span<const NodeId> roots, std::span<const NodeId> leaves) const;

  void free(const Passage& passage);

 private:
  std::vector<GraphNode> nodes_;
};

}  // namespace viewsmith::reference
