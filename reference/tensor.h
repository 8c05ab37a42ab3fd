#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/errors.h"
#include "core/machine/tensor.h"
#include "reference/number.h"
#include "reference/reference.h"

namespace viewsmith::reference {

// The id of an operator's temporaries, which a program cannot name.
inline constexpr TensorId kUnnamedTensor{-1};
inline constexpr StorageId kUnnamedStorage{-1};

// Bytes, each of which knows whether it was ever written. Offsets count elements.
class Cells {
 public:
  static constexpr int64_t kWordBytes = 8;

  int64_t size() const { return size_; }

  // New bytes are uninitialised.
  void grow_to(int64_t bytes);

  Number load(DType dtype, int64_t offset) const {
    ensure(offset >= 0 && (offset + 1) * item_size(dtype) <= size_,
           "a plan reads outside a storage");
    const Place at(dtype, offset);
    const Word& word = words_[at.first / kWordBytes];
    return {(word.bits >> (8 * at.byte)) & at.bits, dtype,
            static_cast<uint8_t>((word.unknown >> at.byte) & at.bytes)};
  }

  void store(int64_t offset, const Number& number) {
    ensure(offset >= 0 && (offset + 1) * item_size(number.dtype) <= size_,
           "a plan writes outside a storage");
    const Place at(number.dtype, offset);
    Word& word = words_[at.first / kWordBytes];
    word.bits = (word.bits & ~(at.bits << (8 * at.byte))) | (number.bits & at.bits)
                                                                << (8 * at.byte);
    word.unknown = static_cast<uint8_t>((word.unknown & ~(at.bytes << at.byte)) |
                                        (number.unknown & at.bytes) << at.byte);
  }

 private:
  // Where an element lies in its word: a mask of its bits, and one with a bit for each of its
  // bytes.
  struct Place {
    Place(DType dtype, int64_t offset)
        : first(static_cast<uint64_t>(offset * item_size(dtype))),
          byte(first % kWordBytes),
          bits(~uint64_t{0} >> (8 * (kWordBytes - item_size(dtype)))),
          bytes((1U << item_size(dtype)) - 1) {}

    uint64_t first;
    uint64_t byte;
    uint64_t bits;
    unsigned bytes;
  };

  // An element starts at a multiple of its width, so it lies within one word.
  struct Word {
    uint64_t bits = 0;
    uint8_t unknown = 0xFF;  // as in Number
  };

  std::vector<Word> words_;
  int64_t size_ = 0;
};

class Storage {
 public:
  // `bytes_held` counts all storages of a run against the limit, and must outlive them.
  explicit Storage(int64_t& bytes_held) : bytes_held_(bytes_held) {}
  ~Storage() { bytes_held_ -= size(); }
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  int64_t size() const { return cells_.size(); }
  const Cells& cells() const { return cells_; }

  // These throw LimitError. New bytes are uninitialised.
  void resize(int64_t bytes);
  void assign(const Storage& source, DType copied_as);

  // Takes back earlier contents, which were no longer than the present ones.
  void restore(const Cells& cells);

  // Offsets count elements. A bool other than 0 and 1 loads as uninitialised: PyTorch's loops
  // disagree on what it means, and on whether a copy keeps it.
  Number load(DType dtype, int64_t offset) const {
    return dtype == DType::Bool ? load_bool(offset) : cells_.load(dtype, offset);
  }
  void store(int64_t offset, const Number& number) {
    only_bools_ = only_bools_ && number.dtype == DType::Bool;
    cells_.store(offset, number);
  }

  // For a Fence.
  using Byte = std::optional<uint8_t>;
  static Byte unwritten_byte() { return std::nullopt; }
  Byte byte(int64_t at) const;
  void set_byte(int64_t at, Byte value);

  // Whether a tensor on this storage has an element that matches.
  bool holds_any(const Layout& layout, bool (*matches)(const Number&)) const;

  // Whether a tensor on this storage has a bool element other than 0 and 1.
  bool holds_bad_bool(const Layout& layout) const;

  // The first uninitialised byte before `end`.
  std::optional<int64_t> find_uninitialised(int64_t end) const;

  // Eager may give the very memory of a weight or of another gradient as a gradient.
  bool may_be_shared = false;

  StorageId id = kUnnamedStorage;
  std::optional<StatementRef> origin;  // what made it, or last made it longer

 private:
  Number load_bool(int64_t offset) const;

  int64_t& bytes_held_;
  Cells cells_;
  bool only_bools_ = true;  // nothing else was ever stored, so there is no bad bool to look for
};

struct Variable;

struct Tensor : machine::Tensor<Storage> {
  using machine::Tensor<Storage>::Tensor;

  TensorId id = kUnnamedTensor;
  std::shared_ptr<Variable> variable;  // only in a Differentiator

  Number at(const Dims& position) const;
  bool is_initialised() const;
};

using TensorPtr = std::shared_ptr<Tensor>;

// The bytes in a walk over the tensor, `times` over. Throws LimitError if they are too many.
int64_t check_walk(const Layout& layout, int64_t times = 1);

}  // namespace viewsmith::reference
