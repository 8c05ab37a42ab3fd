#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/layout.h"
#include "core/program/program.h"

namespace viewsmith {

// A tensor object and a storage of one run, each numbered in order of creation.
enum class TensorId : int32_t {};
enum class StorageId : int32_t {};

constexpr size_t index_of(TensorId tensor) { return static_cast<size_t>(tensor); }
constexpr size_t index_of(StorageId storage) { return static_cast<size_t>(storage); }

// A tensor object at one moment.
struct TensorState {
  TensorId object{};
  StorageId storage{};
  Layout layout;
};

// Whether the two have a byte in common.
bool share_bytes(const TensorState& a, const TensorState& b);

struct Event {
  enum class Kind : uint8_t {
    Create,    // `tensor` is new, on a new storage
    View,      // `tensor` is a new alias of `source`
    Restride,  // `tensor` has a new layout
    Rebind,    // `tensor` took the storage of `source`
    Read,      // the statement read elements of `tensor`
    Write,     // the statement wrote elements of `tensor`
    Bind,      // the statement's result is `tensor`, or a list that holds it
  };

  Kind kind = Kind::Create;
  StatementRef statement;
  StatementRef caller;  // in `inputs` or `forward`: the statement, or the call that led to it
  TensorState tensor;   // as the statement leaves it
  TensorId source{};

  // For a Write of only some elements, such as index_put_: their offsets in the storage.
  std::optional<std::vector<int64_t>> offsets;

  bool moves() const { return kind == Kind::Restride || kind == Kind::Rebind; }

  // Whether it touches a byte of a tensor on the same storage.
  bool reaches(const Layout& other) const;
};

// What a statement of `forward` did, with all that it called.
struct StatementRecord {
  std::vector<TensorState> operands;  // by slot, before the call; of a whole list, its first item
  std::map<Slot, std::vector<TensorState>> lists;  // the items of a call's whole lists
  std::vector<TensorState> results;
  std::vector<TensorState> written;  // those whose elements it wrote, after the call
  size_t first_event = 0;
  size_t event_count = 0;
};

// How a call from the table in `forward` made a view.
struct ViewOrigin {
  TensorId source{};
  size_t position = 0;
};

// One call of `forward` by `main`.
struct CallRecord {
  size_t first_event = 0;
  std::vector<TensorState> arguments;
  std::vector<bool> requires_grad;  // by argument
  std::vector<bool> is_leaf;        // likewise: one that requires grad, or a view of it
  std::vector<TensorState> results;
};

// An element that a statement wrote, on the way from a leaf to what was differentiated.
struct GradientStep {
  size_t event = 0;    // the first of that statement, or of the one that made the leaf
  int64_t offset = 0;  // in the storage that it wrote
  double gradient = 0;
  int32_t next = -1;    // the step that passes most of that gradient back; none at a root
  int32_t readers = 0;  // how many pass some back
};

// One result of `autograd.grad`.
struct GradientRecord {
  TensorId gradient{};
  TensorId leaf{};
  std::vector<int32_t> first_steps;  // by row-major position
};

// What an ok run read, wrote and viewed. It names only tensors that the program can name, and none
// of an operator's temporaries. It holds no ValueId, so it stays true if values are renumbered.
struct RunRecord {
  // Those of a branch or of a custom operator's body name its own statements, and come before the
  // Bind events of the statement that called it.
  std::vector<Event> events;

  std::vector<TensorState> inputs;  // before `forward`; with a `main`, those of each call in turn
  std::vector<TensorState> outputs;
  std::vector<StorageId> observed_storages;  // by the Observation's storage number
  std::vector<StatementRef> printers;        // by line of the Observation's effects

  // Of a `main`.
  std::vector<CallRecord> calls;
  std::vector<GradientRecord> gradients;
  std::vector<GradientStep> gradient_steps;

  // Works out the members below from those above. With a `main`, all but the origins are of its
  // first call: call_alone() gives a program for any other.
  void index(const Program& program);

  size_t set_up_events = 0;  // those of `inputs`, which come first
  std::vector<StatementRecord> statements;
  std::vector<TensorState> returns;  // by position in `returns`; of a list, its first item
  std::vector<std::optional<ViewOrigin>> origins;  // one for each TensorId
  size_t storage_count = 0;

  std::span<const Event> events_of(const StatementRecord& statement) const {
    return std::span(events).subspan(statement.first_event, statement.event_count);
  }
  const std::optional<ViewOrigin>& origin(TensorId tensor) const {
    return origins[index_of(tensor)];
  }
};

}  // namespace viewsmith
