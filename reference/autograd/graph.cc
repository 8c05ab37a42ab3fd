#include "reference/autograd/graph.h"

#include <algorithm>
#include <utility>

namespace viewsmith::reference {
namespace {

// An error is certain, whatever the values.
int gravity_of(const Obstacle& obstacle) {
  if (!obstacle) {
    return 0;
  }
  return obstacle.status == Status::Ok ? 1 : obstacle.status == Status::Error ? 3 : 2;
}

void keep_graver(Obstacle& kept, const Obstacle& another) {
  if (gravity_of(another) > gravity_of(kept)) {
    kept = another;
  }
}

void inspect(const GraphNode& node, Graph::Passage& passage) {
  if (node.obstacle) {
    keep_graver(passage.obstacle,
                {node.obstacle.status, text("{}: {}", node.place, node.obstacle.reason)});
  }
  if (node.is_freed) {
    keep_graver(passage.obstacle,
                {Status::Error, text("{}: an earlier backward pass has freed what it saved; give "
                                     "that one `retain_graph=True`",
                                     node.place)});
  }
  for (const GraphNode::Saved& saved : node.saved) {
    if (saved.counter->version != saved.version && passage.overwritten.empty()) {
      passage.overwritten =
          text("{}: backward needs its {}, which has been written since", node.place, saved.name);
    }
    if (saved.counter->unseen_writes() != saved.unseen_writes) {
      keep_graver(passage.obstacle,
                  {Status::Ok, text("{}: eager does not notice a write to the memory of its {}",
                                    node.place, saved.name)});
    }
  }
}

}  // namespace

void GraphNode::depend_on(const Variable& operand) {
  if (operand.requires_grad() && !operand.is_severed) {
    earlier.push_back(operand.history->node);
    obstruct(operand.obstacle);
    obstruct(operand.history->obstacle);
  }
}

void GraphNode::save(const Variable& tensor, std::string name) {
  const VersionCounter& counter = *tensor.counter;
  saved.push_back({tensor.counter, counter.version, counter.unseen_writes(), std::move(name)});
  holds_memory = true;
}

void GraphNode::obstruct(const Obstacle& another) { keep_graver(obstacle, another); }

NodeId Graph::add(GraphNode node) {
  for (const GraphNode::Saved& saved : node.saved) {
    saved.counter->is_saved = true;
  }
  nodes_.push_back(std::move(node));
  return static_cast<NodeId>(nodes_.size()) - 1;
}

Graph::Passage Graph::pass(std::span<const NodeId> roots, std::span<const NodeId> leaves) const {
  std::vector<bool> leads_to_leaf(nodes_.size());
  for (const NodeId leaf : leaves) {
    leads_to_leaf[leaf] = true;
  }
  for (size_t id = 0; id < nodes_.size(); ++id) {
    const auto leads = [&](NodeId earlier) -> bool { return leads_to_leaf[earlier]; };
    leads_to_leaf[id] = leads_to_leaf[id] || std::ranges::any_of(nodes_[id].earlier, leads);
  }
  std::vector<bool> reached(nodes_.size());
  for (const NodeId root : roots) {
    reached[root] = true;
  }
  Passage passage;
  for (NodeId id = static_cast<NodeId>(nodes_.size()) - 1; id >= 0; --id) {
    if (reached[id] && leads_to_leaf[id]) {
      passage.nodes.push_back(id);
      inspect(nodes_[id], passage);
      for (const NodeId earlier : nodes_[id].earlier) {
        reached[earlier] = true;
      }
    }
  }
  return passage;
}

void Graph::free(const Passage& passage) {
  for (const NodeId id : passage.nodes) {
    GraphNode& node = nodes_[id];
    node.is_freed = node.holds_memory;
    node.saved.clear();
  }
}

}  // namespace viewsmith::reference
