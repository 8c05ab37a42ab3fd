#pragma once

#include <array>
#include <optional>
#include <vector>

#include "dispatch/tensor.h"

namespace viewsmith::dispatch {

// Sees every call that this thread makes while the mode is entered, factories included.
class Mode {
 public:
  virtual ~Mode() = default;

  // The mode is off its stack while this runs, so its own calls reach the next mode. The base only
  // forwards. Returning nothing declines the call, and hands it to the arguments' subclasses.
  virtual std::optional<Tensors> handle(const Call& call, TensorSpan tensors);

  // An `autograd.Function` is no call here. The newest user mode is told before its `forward` runs.
  virtual void before_function(TensorSpan /*arguments*/) {}
};

// Each key has a stack of modes, which run newest first, and before the key's kernels. Key::Mode is
// for user modes. Functionalize, Trace and Meta are infra slots, which hold one mode each; being
// lower keys, they run after all user modes and in that order, whatever the order of entry.
constexpr bool is_infra_slot(Key key) {
  return key == Key::Functionalize || key == Key::Trace || key == Key::Meta;
}

// Throws InputError if the key is an infra slot and taken.
void push_mode(Mode& mode, Key key = Key::Mode);

// Throws InputError if the key has no mode.
Mode& pop_mode(Key key = Key::Mode);

// Null if the key has no mode.
Mode* top_mode(Key key = Key::Mode);

// The keys that have a mode on this thread.
KeySet mode_keys();

// Each guard below restores, when its scope ends, the stacks that it changed.

class EnterMode {
 public:
  explicit EnterMode(Mode& mode, Key key = Key::Mode);
  ~EnterMode();
  EnterMode(const EnterMode&) = delete;
  EnterMode& operator=(const EnterMode&) = delete;

 private:
  Key key_;
  size_t depth_;
};

// Takes a key's top mode off for a while.
class PopMode {
 public:
  explicit PopMode(Key key = Key::Mode);
  ~PopMode();
  PopMode(const PopMode&) = delete;
  PopMode& operator=(const PopMode&) = delete;

  Mode& mode() const { return mode_; }

 private:
  Key key_;
  Mode& mode_;
  size_t depth_;
};

// Takes off all modes of these keys, or of every key. A key with none is left alone.
class DisableModes {
 public:
  DisableModes();
  explicit DisableModes(KeySet keys);
  ~DisableModes();
  DisableModes(const DisableModes&) = delete;
  DisableModes& operator=(const DisableModes&) = delete;

 private:
  KeySet keys_;
  std::array<std::vector<Mode*>, kKeyCount> stacks_;
};

}  // namespace viewsmith::dispatch
