#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/observation.h"
#include "reference/autograd/tape.h"

namespace viewsmith::reference {

// A node of eager's graph of calls: see Graph.
using NodeId = int32_t;
inline constexpr NodeId kNoNode = -1;

// What a backward pass runs into. With the status Ok, the gradient is then only a convention.
struct Obstacle {
  Status status = Status::Ok;
  std::string reason;  // empty if there is none

  explicit operator bool() const { return !reason.empty(); }
};

// What a base shares with its views. `detach` starts another on the same storage.
struct History {
  TapePlace place(int64_t offset) const {
    return offset < std::ssize(places) ? places[static_cast<size_t>(offset)] : kConstant;
  }

  std::vector<TapePlace> places;  // by offset in the storage
  NodeId node = kNoNode;          // it requires grad if it has one
  bool is_leaf = false;
  bool is_expanded = false;  // its base has a stride of 0, as a detached expansion does
  bool overlaps_itself = false;
  Obstacle obstacle;

  // `detach_` or `set_` has parted a base from its views here, and eager still ties them together.
  std::weak_ptr<History> parted;
};

// What a base shares with its views and its detached aliases.
struct VersionCounter {
  int64_t version = 0;

  // Null until `unsafe_split` or `_unsafe_view` hides an alias from eager. Then they count the
  // writes through all counters of that memory, and through the results of one call, which are
  // apart.
  std::shared_ptr<int64_t> all_writes;
  std::shared_ptr<int64_t> siblings_writes;
  int64_t unseen_writes() const { return all_writes ? *all_writes - *siblings_writes : 0; }

  bool is_saved = false;

  bool is_gradient = false;  // or computed from one

  // By offset for a gradient itself. What is computed from one has the widest for all its elements.
  std::vector<Latitude> latitudes;
  Latitude widest;
};

inline void widen(Latitude& latitude, const Latitude& other) {
  latitude.slack = std::max(latitude.slack, other.slack);
  latitude.is_convention = latitude.is_convention || other.is_convention;
}

// What autograd knows of one tensor object.
struct Variable {
  // Eager cannot give a view of the last three kinds a new history when its base is written.
  enum class Kind : uint8_t { Base, View, Piece, NoGradView, FunctionView };

  bool requires_grad() const { return history->node != kNoNode; }

  // A view whose history eager cannot bring up to date, and whose base has been written since.
  bool is_outdated() const {
    return kind > Kind::View && requires_grad() && counter->version != first_version;
  }

  std::shared_ptr<History> history = std::make_shared<History>();
  std::shared_ptr<VersionCounter> counter = std::make_shared<VersionCounter>();
  Kind kind = Kind::Base;
  int64_t first_version = 0;

  // It or a view before it was taken without gradients: it requires grad, and passes none on.
  bool is_severed = false;
  bool lacks_node = false;  // it was itself taken so

  // A view from before its base required grad. Eager takes it for a leaf until it is next read.
  bool is_stale = false;
  Obstacle obstacle;
};

}  // namespace viewsmith::reference
