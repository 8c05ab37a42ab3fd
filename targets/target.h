#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/observation.h"
#include "oracle/cause.h"
#include "oracle/contract.h"
#include "oracle/diagnosis.h"
#include "oracle/profile.h"

namespace viewsmith {

// The target itself cannot work, as when its worker does not start. Never a finding.
class TargetError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The machine ran out of memory, processes or threads. With std::bad_alloc, it says nothing of the
// program or the target, and other programs may still run.
class ResourceError : public TargetError {
 public:
  using TargetError::TargetError;
};

// How a program's run in a target ended.
struct Outcome {
  // OverLimit: the target needs more than --max-bytes, although the reference did not.
  enum class Kind : uint8_t { Finished, Raised, Crashed, Hung, Unsupported, OverLimit };

  Kind kind = Kind::Finished;
  Observation observation;  // if Finished
  std::string message;      // otherwise
  std::string impurity;     // from a target that yields a graph which should be pure and is not

  // From a target that calls its compiled function again, on fresh values: how that call departed
  // from the reference. These count, under the same contract, if the first call has no mismatch.
  std::vector<Mismatch> second_call;

  std::string frame;         // if Raised: see Mismatch::frame
  bool handed_back = false;  // if Finished: the backend left the graph to eager, unchanged
  bool by_backend = false;   // if Raised: by a user's own code, and so no refusal of PyTorch's
  bool malformed = false;    // if Raised: it returned, but not plain tensors on the right device

  std::string traceback;  // if Raised, and the target has one: the same on every machine

  // From run_batch(): the positions of the programs that made up the function which gave this
  // outcome, this one's included. Empty if it ran as run() would run it.
  std::vector<size_t> pack;
};

// What a target makes of a program, as another program with the same `inputs()`.
struct Graph {
  std::optional<Program> program;
  std::string failure;  // if there is none
};

// What a layer's stages and switches say of a failure.
struct Located {
  Cause cause;        // from `pass` on
  std::string owner;  // the name of a lower layer, if the pass is that one's

  // What is still wrong with the pass turned off, if that was tried.
  std::optional<std::vector<Mismatch>> remaining;
};

// A system under test.
class Target {
 public:
  virtual ~Target() = default;

  virtual std::string name() const = 0;
  virtual Outcome run(const Program& program) = 0;
  virtual const Contract& contract() const;

  // What an external target says of itself, for which it may have to be started; otherwise null.
  virtual const Profile* profile() const { return nullptr; }

  // For a process that will only ask about the target: learns the profile, and keeps no worker.
  virtual void describe() {}

  // A slow target takes several programs at once. What a pack gives is only evidence: the
  // verdict on a program is that of run().
  virtual size_t batch_size() const { return 1; }
  virtual std::vector<Outcome> run_batch(std::span<const Program* const> programs);

  // True if programs run in a process of the target's own, whose crashes and hangs come back as
  // outcomes. Such a target is slow next to the generator.
  virtual bool is_external() const { return false; }

  // The next program runs in a new process, which no earlier one can have harmed.
  virtual void refresh() {}

  // The target that this one adds to, as Inductor adds to aot_eager; or null.
  virtual Target* lower_layer() { return nullptr; }

  // A cheaper stand-in, which skips a part of the work and mostly fails alike; or null. A failure
  // there is no finding until this target has shown it too.
  virtual Target* shortcut() { return nullptr; }

  // A run costs several times what one of aot_eager does.
  virtual bool is_costly() const { return false; }

  // The system whose failures this one does not answer for; or null.
  virtual Target* baseline() { return nullptr; }

  // For the prover. Ask only for the graph of a program on which run() neither crashes nor hangs.
  virtual bool yields_graphs() const { return false; }
  virtual Graph graph(const Program& /*program*/) { return {}; }

  // Looks for the pass that is guilty of `mismatch`, which this layer adds to those below it. If
  // `expected` is given, it is tried first and needs no confirming, which costs far less.
  virtual Located locate(const Program& /*program*/, const Mismatch& /*mismatch*/,
                         const Cause* /*expected*/) {
    return {};
  }

  virtual Diagnosis diagnose(const Program& program, MismatchKind kind, bool strict);
};

}  // namespace viewsmith
