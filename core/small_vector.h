#pragma once

#include <algorithm>
#include <cassert>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <new>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace viewsmith {

// A std::vector whose first kInline items need no allocation.
//
// Layouts are copied several times in every call, so a short list of plain items is copied as one
// block of fixed size. Boost's small_vector goes through its general `assign` for that.
template <class T, size_t kInline>
class SmallVector {
 public:
  using value_type = T;
  using size_type = size_t;
  using iterator = T*;
  using const_iterator = const T*;

  // Not defaulted, or `{}` would zero the inline bytes.
  SmallVector() noexcept {}  // NOLINT(modernize-use-equals-default)
  explicit SmallVector(size_t count) : SmallVector() { resize(count); }
  SmallVector(size_t count, const T& item) : SmallVector() { append_copies(count, item); }
  SmallVector(std::initializer_list<T> items) : SmallVector(items.begin(), items.end()) {}

  template <std::input_iterator Iterator>
  SmallVector(Iterator first, Iterator last) : SmallVector() {
    append(first, last);
  }

  SmallVector(const SmallVector& other) : SmallVector() { copy_from(other); }
  SmallVector(SmallVector&& other) noexcept { take_from(other); }
  ~SmallVector() { release(); }

  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) {
      clear();
      copy_from(other);
    }
    return *this;
  }

  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this != &other) {
      release();
      data_ = inline_items();
      capacity_ = kInline;
      take_from(other);
    }
    return *this;
  }

  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }

  T* data() { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  auto rbegin() { return std::reverse_iterator(end()); }
  auto rend() { return std::reverse_iterator(begin()); }
  T& operator[](size_t i) { return data_[asserted(i)]; }
  T& at(size_t i) { return data_[checked(i)]; }
  T& front() { return (*this)[0]; }
  T& back() { return (*this)[size() - 1]; }

  const T* data() const { return data_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  auto rbegin() const { return std::reverse_iterator(end()); }
  auto rend() const { return std::reverse_iterator(begin()); }
  const T& operator[](size_t i) const { return data_[asserted(i)]; }
  const T& at(size_t i) const { return data_[checked(i)]; }
  const T& front() const { return (*this)[0]; }
  const T& back() const { return (*this)[size() - 1]; }

  void reserve(size_t count) {
    if (count > capacity_) [[unlikely]] {
      grow(count);
    }
  }

  template <class... Args>
  T& emplace_back(Args&&... arguments) {
    if (size_ == capacity_) [[unlikely]] {
      return grow_and_add(std::forward<Args>(arguments)...);
    }
    T* const item = ::new (static_cast<void*>(end())) T(std::forward<Args>(arguments)...);
    ++size_;
    return *item;
  }
  void push_back(const T& item) { emplace_back(item); }
  void push_back(T&& item) { emplace_back(std::move(item)); }
  void pop_back() { truncate(asserted(size() - 1)); }
  void clear() { truncate(0); }

  void resize(size_t count) {
    reserve(count);
    while (size_ < count) {
      emplace_back();
    }
    truncate(count);
  }

  void resize(size_t count, T item) {
    append_copies(count - std::min(count, size()), item);
    truncate(count);
  }

  void assign(size_t count, T item) {
    clear();
    append_copies(count, item);
  }

  template <std::input_iterator Iterator>
  void assign(Iterator first, Iterator last) {
    clear();
    append(first, last);
  }

  T* insert(const T* place, T item) {
    return add_at(place, [&] { push_back(std::move(item)); });
  }

  T* insert(const T* place, size_t count, T item) {
    return add_at(place, [&] { append_copies(count, item); });
  }

  template <std::input_iterator Iterator>
  T* insert(const T* place, Iterator first, Iterator last) {
    return add_at(place, [&] { append(first, last); });
  }

  T* erase(const T* place) { return erase(place, place + 1); }

  T* erase(const T* first, const T* last) {
    T* const gap = begin() + (first - begin());
    if (first != last) {
      truncate(static_cast<size_t>(std::move(gap + (last - first), end(), gap) - begin()));
    }
    return gap;
  }

  void swap(SmallVector& other) noexcept { std::swap(*this, other); }

  // A predicate keeps std::equal from calling memcmp, which costs more than a few items do.
  bool operator==(const SmallVector& other) const {
    return size_ == other.size_ &&
           std::equal(begin(), end(), other.begin(), [](const T& a, const T& b) { return a == b; });
  }

  auto operator<=>(const SmallVector& other) const
    requires std::three_way_comparable<T>
  {
    return std::lexicographical_compare_three_way(begin(), end(), other.begin(), other.end());
  }

 private:
  // NOLINTNEXTLINE(bugprone-sizeof-expression): items may be pointers
  static constexpr size_t kInlineBytes = kInline * sizeof(T);

  static constexpr bool copies_as_block() {
    return std::is_trivially_copyable_v<T> && kInlineBytes <= 128;
  }

  T* inline_items() { return reinterpret_cast<T*>(inline_bytes_); }
  bool is_inline() const { return capacity_ == kInline; }

  size_t asserted(size_t i) const {
    assert(i < size_);
    return i;
  }

  size_t checked(size_t i) const {
    if (i >= size_) {
      throw std::out_of_range("a position is past the end of a list");
    }
    return i;
  }

  void truncate(size_t count) {
    std::destroy(begin() + count, end());
    size_ = static_cast<uint32_t>(count);
  }

  void release() {
    std::destroy(begin(), end());
    if (!is_inline()) [[unlikely]] {
      std::allocator<T>().deallocate(data_, capacity_);
    }
  }

  [[gnu::noinline]] void grow(size_t least) {
    if (least > UINT32_MAX / 2) {
      throw std::bad_alloc();
    }
    const size_t capacity = std::max(least, 2 * size());
    T* const items = std::allocator<T>().allocate(capacity);
    std::uninitialized_move(begin(), end(), items);
    release();
    data_ = items;
    capacity_ = static_cast<uint32_t>(capacity);
  }

  template <class... Args>
  [[gnu::noinline]] T& grow_and_add(Args&&... arguments) {
    // The arguments may be items of this vector, which growing moves.
    T item(std::forward<Args>(arguments)...);
    grow(size() + 1);
    return *::new (static_cast<void*>(data_ + size_++)) T(std::move(item));
  }

  void append_copies(size_t count, const T& item) {
    reserve(size() + count);
    for (; count > 0; --count, ++size_) {
      ::new (static_cast<void*>(end())) T(item);
    }
  }

  template <class Iterator>
  void append(Iterator first, Iterator last) {
    for (; first != last; ++first) {
      emplace_back(*first);
    }
  }

  template <class Append>
  T* add_at(const T* place, Append append_items) {
    const auto position = place - begin();
    const size_t old_size = size_;
    append_items();
    std::rotate(begin() + position, begin() + old_size, end());
    return begin() + position;
  }

  // This vector is empty in these three. Either side's buffer holds kInline items or more.

  void copy_from(const SmallVector& other) {
    if constexpr (copies_as_block()) {
      if (other.size_ <= kInline) [[likely]] {
        std::memcpy(static_cast<void*>(data_), static_cast<const void*>(other.data_), kInlineBytes);
        size_ = other.size_;
        return;
      }
    }
    copy_each(other);
  }

  [[gnu::noinline]] void copy_each(const SmallVector& other) {
    reserve(other.size_);
    append(other.begin(), other.end());
  }

  void take_from(SmallVector& other) noexcept {
    size_ = other.size_;
    if (!other.is_inline()) [[unlikely]] {
      data_ = std::exchange(other.data_, other.inline_items());
      capacity_ = std::exchange(other.capacity_, static_cast<uint32_t>(kInline));
    } else if constexpr (copies_as_block()) {
      std::memcpy(inline_bytes_, other.inline_bytes_, kInlineBytes);
    } else {
      std::uninitialized_move(other.begin(), other.end(), data_);
      std::destroy(other.begin(), other.end());
    }
    other.size_ = 0;
  }

  T* data_ = inline_items();
  uint32_t size_ = 0;
  uint32_t capacity_ = kInline;
  alignas(T) std::byte inline_bytes_[kInlineBytes];  // NOLINT(*-avoid-c-arrays)
};

template <class T, size_t kInline>
std::span<const T> span_of(const SmallVector<T, kInline>& items) {
  return {items.data(), items.size()};
}

}  // namespace viewsmith
