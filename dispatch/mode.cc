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

void note_depth(Key key, size_t depth) {
  keys_with_modes = depth == 0 ? keys_with_modes - KeySet{key} : keys_with_modes | KeySet{key};
}

// Also drops what was pushed inside a scope and left there, as when an exception skipped its pop.
void cut_stack(std::vector<Mode*>& stack, size_t depth) {
  while (stack.size() > depth) {
    stack.pop_back();
  }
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
  note_depth(key, stack_of(key).size());
}

Mode& pop_mode(Key key) {
  std::vector<Mode*>& stack = stack_of(key);
  if (stack.empty()) {
    fail<InputError>("cannot pop a mode: the {} stack is empty", key_name(key));
  }
  Mode& mode = *stack.back();
  stack.pop_back();
  note_depth(key, stack.size());
  return mode;
}

Mode* top_mode(Key key) { return stack_of(key).empty() ? nullptr : stack_of(key).back(); }

KeySet mode_keys() { return keys_with_modes; }

EnterMode::EnterMode(Mode& mode, Key key) : key_(key), depth_(stack_of(key).size()) {
  push_mode(mode, key);
}

EnterMode::~EnterMode() {
  std::vector<Mode*>& stack = stack_of(key_);
  cut_stack(stack, depth_);
  note_depth(key_, stack.size());
}

PopMode::PopMode(Key key) : key_(key), mode_(pop_mode(key)), depth_(stack_of(key).size()) {}

PopMode::~PopMode() {
  std::vector<Mode*>& stack = stack_of(key_);
  cut_stack(stack, depth_);
  stack.push_back(&mode_);
  note_depth(key_, stack.size());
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
      note_depth(static_cast<Key>(i), mode_stacks[i].size());
    }
  }
}

}  // namespace viewsmith::dispatch
