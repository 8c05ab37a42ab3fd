#include "dispatch/keys.h"

#include <array>
#include <utility>

namespace viewsmith::dispatch {
namespace {

thread_local ThreadKeys current_keys;

}  // namespace

std::string_view key_name(Key key) {
  constexpr std::array<std::string_view, kKeyCount> kNames{"CPU",   "CUDA",          "Meta",
                                                           "Trace", "Functionalize", "Subclass",
                                                           "Mode",  "Inference",     "PreDispatch"};
  return kNames[static_cast<size_t>(key)];
}

ThreadKeys thread_keys() { return current_keys; }

ForceKeys::ForceKeys(ThreadKeys keys) : previous_(std::exchange(current_keys, keys)) {}

ForceKeys::~ForceKeys() { current_keys = previous_; }

}  // namespace viewsmith::dispatch
