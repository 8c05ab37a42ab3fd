#pragma once

#include <deque>
#include <string>
#include <utility>

#include "targets/target.h"
#include "targets/torch/session.h"
#include "targets/torch/trials.h"

namespace viewsmith::pytorch {

// Finds the pass that is guilty of a failure, by one layer's stages and switches. The order, which
// docs/causes.md explains, is: repairs, the first wrong stage, and the first switch that cures.
class Locator {
 public:
  Locator(Session& session, Target& layer) : session_(session), layer_(layer) {}

  // As Target::locate().
  Located locate(const Program& program, const Mismatch& mismatch, const Cause* expected);

 private:
  Session& session_;
  Target& layer_;
  Experience experience_;
  std::deque<std::pair<std::string, Located>> recent_;  // one program is asked about many times
};

}  // namespace viewsmith::pytorch
