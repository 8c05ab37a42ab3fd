// The mode stacks against a model, under random pushes, pops, guards, exceptions and threads.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <optional>
#include <thread>
#include <vector>

#include "core/errors.h"
#include "dispatch/dispatcher.h"
#include "dispatch/mode.h"

namespace viewsmith::dispatch {
namespace {

// In the order in which a call meets them.
constexpr std::array kKeysWithModes{Key::PreDispatch, Key::Mode, Key::Functionalize, Key::Trace};

class Witness : public Mode {
 public:
  explicit Witness(std::vector<const Mode*>& seen) : seen_(seen) {}

  std::optional<Tensors> handle(const Call& call, TensorSpan tensors) override {
    seen_.push_back(this);
    if (throws) {
      throw Thrown{};
    }
    return Mode::handle(call, tensors);
  }

  struct Thrown {};
  bool throws = false;

 private:
  std::vector<const Mode*>& seen_;
};

class StackWalk {
 public:
  // Nests one random guard after another, and ends some of the scopes by an exception.
  void scope(int depth) {
    compare();
    for (int guards = depth == 0 ? 0 : draw(4); guards > 0; --guards) {
      const Model before = model_;
      try {
        guard(kKeysWithModes.at(draw(kKeysWithModes.size())), depth - 1);
      } catch (const Witness::Thrown&) {
        seen_.clear();
      }
      model_ = before;
      compare();
    }
    if (draw(4) == 0) {
      throw_from_a_mode();
    }
  }

 private:
  using Model = std::map<Key, std::vector<Witness*>>;

  static int draw(size_t count) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, static_cast<int>(count)));
  }

  void guard(Key key, int depth) {
    const int choice = draw(7);
    if (choice == 0) {
      const DisableModes disabled;
      model_.clear();
      scope(depth);
    } else if (choice == 1) {
      const DisableModes disabled(KeySet{key});
      model_[key].clear();
      scope(depth);
    } else if (choice == 2) {
      pop(key, depth);
    } else {
      enter(key, depth);
    }
  }

  void pop(Key key, int depth) {
    if (model_[key].empty()) {
      RC_ASSERT_THROWS_AS(PopMode{key}, InputError);
      return;
    }
    const PopMode popped(key);
    RC_ASSERT(&popped.mode() == model_[key].back());
    model_[key].pop_back();
    scope(depth);
  }

  void enter(Key key, int depth) {
    Witness& mode = modes_.emplace_back(seen_);
    if (is_infra_slot(key) && !model_[key].empty()) {
      RC_ASSERT_THROWS_AS(EnterMode(mode, key), InputError);
      return;
    }
    const EnterMode entered(mode, key);
    model_[key].push_back(&mode);
    scope(depth);
  }

  std::vector<Witness*> expected_order() {
    std::vector<Witness*> order;
    for (const Key key : kKeysWithModes) {
      order.insert(order.end(), model_[key].rbegin(), model_[key].rend());
    }
    return order;
  }

  static void make_a_call() { invoke<"zeros.default">(Dims{1}); }

  void compare() {
    for (const Key key : kKeysWithModes) {
      RC_ASSERT(top_mode(key) == (model_[key].empty() ? nullptr : model_[key].back()));
      RC_ASSERT(mode_keys().has(key) == !model_[key].empty());
    }
    seen_.clear();
    if (draw(8) == 0) {
      std::thread(make_a_call).join();  // which no mode of this thread may see
    }
    make_a_call();
    RC_ASSERT(std::ranges::equal(seen_, expected_order()));
  }

  void throw_from_a_mode() {
    const std::vector<Witness*> order = expected_order();
    if (order.empty()) {
      return;
    }
    Witness& thrower = *order.at(draw(order.size()));
    thrower.throws = true;
    RC_ASSERT_THROWS_AS(make_a_call(), Witness::Thrown);
    thrower.throws = false;
    compare();
    throw Witness::Thrown{};
  }

  Model model_;
  std::vector<const Mode*> seen_;
  std::deque<Witness> modes_;
};

RC_GTEST_PROP(ModeStack, FollowsItsModel, ()) { StackWalk().scope(4); }

}  // namespace
}  // namespace viewsmith::dispatch
