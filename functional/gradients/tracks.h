#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "functional/gradients/lineage.h"
#include "functional/wrapper.h"

namespace viewsmith::functional {

// A copy that has no history.
Tensor without_history(const Tensor& value);

// A storage has one value, but may have several histories. Here each has a **track**: the last
// value that it had as the storage's own. Whichever is followed puts its track under the present
// elements.
class Tracks {
 public:
  // It starts with the history that its value has, which may be null for none.
  Tracks(const Tensor& wrapper, std::shared_ptr<History> followed);

  // For an input: a value of the whole storage that has this history and the present elements.
  void add(const std::shared_ptr<History>& history, const Tensor& whole);

  // From now on, reads have this history and writes extend it. Null is none.
  void follow(const std::shared_ptr<History>& history);

  void note_write() { ++writes_; }
  bool is_written() const { return writes_ > 0; }

  // A wrapper that covers the storage.
  const Tensor& whole() const { return whole_; }

 private:
  struct Track {
    Tensor value;
    uint64_t writes = 0;  // when it was left
  };

  Tensor whole_;
  std::shared_ptr<History> followed_;
  std::unordered_map<std::shared_ptr<History>, Track> tracks_;
  uint64_t writes_ = 0;
};

// A wrapper that covers the storage of this one.
Tensor whole_of(const Tensor& wrapper);

}  // namespace viewsmith::functional
