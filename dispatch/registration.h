#pragma once

#include <functional>
#include <utility>

namespace viewsmith::dispatch {

// Puts a value in a slot of some table, and puts the earlier one back when it goes. Registrations
// of one slot must end in reverse order, and none may begin or end while another thread dispatches.
class [[nodiscard]] Registration {
 public:
  template <class T>
  Registration(T& slot, T value)
      : undo_([&slot, earlier = std::exchange(slot, std::move(value))]() mutable {
          slot = std::move(earlier);
        }) {}

  Registration(Registration&& other) noexcept : undo_(std::exchange(other.undo_, nullptr)) {}
  Registration& operator=(Registration&&) = delete;

  ~Registration() {
    if (undo_) {
      undo_();
    }
  }

 private:
  std::function<void()> undo_;
};

}  // namespace viewsmith::dispatch
