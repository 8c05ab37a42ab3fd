#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "core/program/program.h"
#include "dispatch/dispatcher.h"
#include "functional/wrapper.h"

namespace viewsmith::locating {

// The kinds of step that have a second way. That of one part may bypass the parts before it, as a
// write by address needs no inverse, so they are turned off in this order.
enum class Part : uint8_t { Inverse, Sync, Commit, Handler, Callee, Subclass };

// Which steps go the second way: all of the parts before `part`, and its first `steps`.
struct Route {
  static constexpr size_t kAll = std::numeric_limits<size_t>::max();

  Part part = Part::Inverse;
  size_t steps = 0;

  // If the next step is a commit, it is made without the first so many of its circumstances.
  size_t circumstances = 0;
};

// The first step of the route's part that went the usual way.
struct Step {
  std::string subject;  // as "permute", "foreach" or "in-place split"

  // For a handler: what it left otherwise than eager's plan has it, or "error", or else "values".
  std::string aspect;

  // For a commit: its grad mode, and then the views that it is below, from the base on.
  std::vector<std::string> circumstances;
};

// While it lives, the steps for a program's calls follow the route. It wraps whatever is
// registered.
class Detours {
 public:
  Detours(const Program& program, const Route& route);
  Detours(const Detours&) = delete;
  Detours& operator=(const Detours&) = delete;

  // Of the route's part, so far.
  size_t steps_taken() const { return taken_; }
  const Step& next_step() const { return next_step_; }

 private:
  enum class Way : uint8_t { Second, Watched, Usual };

  Way choose(Part part);
  void wrap_inverses();
  void bypass_ambiguous_inverse(const functional::Wrapper& wrapper);
  void wrap_sync_steps();
  void wrap_handler(const Operator& op);
  void wrap_subclass(const Operator& op);
  void commit_plainly(functional::Wrapper& wrapper, const dispatch::Tensor& value,
                      const functional::SyncSteps& usual);

  Route route_;
  size_t taken_ = 0;
  Step next_step_;
  bool in_handler_ = false;
  std::vector<dispatch::Registration> registrations_;  // each of another slot
};

}  // namespace viewsmith::locating
