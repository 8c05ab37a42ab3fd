#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "functional/link_values.h"
#include "functional/view_chain.h"

namespace viewsmith::functional {

// All of a storage's bytes: its base while that covers them, else its flat buffer.
struct WholeValue {
  Tensor tensor;
  bool is_base = false;
};

// What aliases share under the pass: a value for all of the storage's bytes, and the writes that
// have not been folded into it yet.
//
// The value has two forms, each made from the other on demand. The base is shaped like the tensor
// that the storage began with, and view chains start from it. The flat buffer serves absolute reads
// and writes. When there is no base, or it stops covering the storage, every write is absolute.
class FunctionalStorage final : public dispatch::Storage {
 public:
  // `layout` covers the storage.
  FunctionalStorage(const Layout& layout, Tensor base);
  explicit FunctionalStorage(Tensor flat);

  // Counts the writes.
  uint64_t generation() const { return generation_; }

  // The current value of the tensor at the end of a chain.
  Tensor read(const Chain& chain);

  // Queues a write, which leaves every other chain stale until it is read. A queue that has
  // outgrown the storage is applied at once.
  void write(const Chain& chain, const Tensor& edited);

  // The base's layout, for as long as the base stands for all of the storage.
  const Layout* covering_base() const;

  WholeValue whole();
  Tensor flat();

  // The same bytes by absolute writes alone. It leaves the queue and the links as they are.
  Tensor peek() const;

  // From now on a write raises. Reads and new views still work.
  void freeze() { frozen_ = true; }

  // Takes one write to be none of autograd's business, as a buffer's update in a kernel is not.
  void mark_write_hidden() { ++hidden_writes_; }

  // Both hold if there was no write.
  bool all_writes_hidden() const { return generation_ <= hidden_writes_; }
  bool all_writes_without_grad() const {
    return generation_ <= writes_without_grad_ + hidden_writes_;
  }

  std::shared_ptr<FunctionalStorage> clone();

 private:
  struct Update {
    Chain chain;
    Tensor edited;
    uint64_t generation = 0;
    Location source;
  };

  FunctionalStorage(const FunctionalStorage&) = default;

  void extend(int64_t bytes) override;
  void apply_updates();
  void apply(const Update& update);
  const Layout& layout_of(const Update& update) const;

  // These see the updates that have been applied, and none that is queued.
  Tensor replay(const Chain& chain);
  const Tensor& applied_base();
  const Tensor& applied_flat();

  std::optional<Layout> base_layout_;
  Tensor base_;
  Tensor flat_;
  bool base_covers_ = false;

  LinkValues link_values_;
  std::vector<Update> updates_;
  int64_t queued_bytes_ = 0;  // that the updates keep alive
  uint64_t generation_ = 0;
  uint64_t applied_generation_ = 0;
  uint64_t writes_without_grad_ = 0;
  uint64_t hidden_writes_ = 0;
  bool frozen_ = false;
};

}  // namespace viewsmith::functional
