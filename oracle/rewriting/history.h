#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/observation.h"
#include "oracle/mismatch.h"
#include "reference/tensor.h"

namespace viewsmith::rewriting {

inline constexpr int32_t kNoStep = -1;

// A tensor at one moment of a run, with all that its storage held then.
struct Held {
  std::string name;
  int32_t step = kNoStep;  // the one that gave it; none for an input
  StorageId storage{};
  Layout layout;
  std::shared_ptr<const reference::Cells> cells;

  bool touches(const Held& other) const;
  Held whole() const;                   // its storage, as bytes
  Held as_of(const Held& other) const;  // with what the other's storage held
};

// A call that was made. Those of the branch that a `cond` took stand in its place.
struct Step {
  std::string name;  // its result's, after its branch's; else made of the operator and a count
  Call call;
  std::vector<Held> operands;  // by slot, before the call
  std::vector<Held> written;   // after the call
  std::vector<Held> results;
  bool overlaps = false;  // it reads through one operand what it writes through another

  const Operator& op() const { return *call.op; }
  bool is_view() const;
  // Eager gives an overlap no meaning here, so the run reads the operands before it writes.
  bool reads_first() const { return op().in_table() && op().family != Family::Foreach; }
  bool writes(const Held& tensor) const;
  bool writes(StorageId storage) const;
};

// A run of a stage, as run_stage() describes it. Unlike a RunRecord, it has the values.
struct History {
  Observation seen;
  std::vector<Step> steps;  // unless `seen` is ok, the last is the one that failed
  std::vector<Held> arguments;

  // After the run, as in `seen`.
  std::vector<Held> inputs;
  std::vector<Held> outputs;
  std::vector<Held> storages;

  explicit History(const Program& program);

  // Null for the run as a whole.
  const Held* at(Place place) const;

  // The first argument on a storage. Null if the graph has made it.
  const Held* argument_on(StorageId storage) const;

  // Null for the storage of an argument.
  const Step* maker_of(StorageId storage) const;

  // By step: whether it may have a part in these tensors as the run leaves them.
  std::vector<bool> steps_behind(std::vector<const Held*> needed) const;
};

// In dtype, size and values. With `inexact`, within the tolerances of a comparison.
bool same_values(const Held& a, const Held& b, bool inexact);

}  // namespace viewsmith::rewriting
