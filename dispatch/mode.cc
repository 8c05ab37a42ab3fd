#include "dispatch/mode.h"

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "dispatch/dispatcher.h"

namespace viewsmith::dispatch {
namespace {

thread_local std::array<std::vector<Mode*>, kKeyCount> mode_stacks;
thread_local KeySet keys_with_modes;  // derived from the stacks, since every call reads it

std::vector<Mode*>& stack_of(Key key) { return mode_stacks[static_cast<size_t>(key)]; }

void note_change(Key key) {
  keys_with_modes =
      stack_of(key).empty() ? keys_with_modes - KeySet{key} : keys_with_modes | KeySet{key};
}

// Also drops what was pushed inside a scope and left there, as when an exception skipped its pop.
void cut_stack(Key key, size_t depth) {
  stack_of(key).resize(std::min(depth, stack_of(key).size()));
  note_change(key);
}

}  // namespace

std::optional<Tensors> Mode::handle(const Call& call, TensorSpan tensors) {
  return dispatch::call(call, tensors);
}

void push_mode(Mode& mode, Key key) {
  if (is_infra_slot(key) && !stack_of(key).empty()) {
    fail<InputError>("cannot enter a {} mode: this thread has one already", key_name(key));
  }
  stack_of(key).push_back(&mode);
  note_change(key);
}

Mode& pop_mode(Key key) {
  Mode* mode = top_mode(key);
  if (mode == nullptr) {
    fail<InputError>("cannot pop a mode: the {} stack is empty", key_name(key));
  }
  cut_stack(key, stack_of(key).size() - 1);
  return *mode;
}

Mode* top_mode(Key key) { return stack_of(key).empty() ? nullptr : stack_of(key).back(); }

KeySet mode_keys() { return keys_with_modes; }

EnterMode::EnterMode(Mode& mode, Key key) : key_(key), depth_(stack_of(key).size()) {
  push_mode(mode, key);
}

EnterMode::~EnterMode() { cut_stack(key_, depth_); }

PopMode::PopMode(Key key) : key_(key), mode_(pop_mode(key)), depth_(stack_of(key).size()) {}

PopMode::~PopMode() {
  cut_stack(key_, depth_);
  stack_of(key_).push_back(&mode_);
  note_change(key_);
}

DisableModes::DisableModes() : DisableModes(KeySet::all()) {}

DisableModes::DisableModes(KeySet keys) : keys_(keys) {
  for (size_t i = 0; i < kKeyCount; ++i) {
    if (keys_.has(static_cast<Key>(i))) {
      stacks_[i].swap(mode_stacks[i]);
    }
  }
  keys_with_modes = keys_with_modes - keys_;
}

DisableModes::~DisableModes() {
  for (size_t i = 0; i < kKeyCount; ++i) {
    if (keys_.has(static_cast<Key>(i))) {
      mode_stacks[i] = std::move(stacks_[i]);
      note_change(static_cast<Key>(i));
    }
  }
}

}  // namespace viewsmith::dispatch
