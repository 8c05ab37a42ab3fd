#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "reference/autograd/variable.h"
#include "reference/frame.h"

namespace viewsmith::reference {

// Runs the loops of one call on elements that are a number and a place on the tape. Views and
// writes need no formulas, since a place goes wherever its number does.
class Taping {
 public:
  explicit Taping(Tape& tape) : tape_(tape) {}

  // Takes back what the last call wrote, unless it was kept. `event` is for GradientStep.
  void begin_call(double tie, size_t event);
  void keep() { overwritten_.clear(); }

  void compute(Frame& frame, const steps::Compute& step);

  // For a copy onto the same memory, which moves no number but does move the history.
  void copy_places(Frame& frame, Slot destination, Slot source);

  // The slot that the next step makes gets the places of this tensor's storage.
  void copy_storage(const Frame& frame, const Tensor& source);

  // Of a tensor that the call has made.
  const std::shared_ptr<History>& new_history(Slot root);

  // Of the call in hand.
  bool met_convention = false;
  bool met_infinity = false;

 private:
  class Domain;

  struct Overwritten {
    std::shared_ptr<History> history;
    int64_t offset = 0;
    TapePlace place = kConstant;
  };

  Tape& tape_;
  double tie_ = 0;
  size_t event_ = 0;
  std::vector<std::shared_ptr<History>> new_histories_;  // by slot
  std::vector<Overwritten> overwritten_;
};

}  // namespace viewsmith::reference
