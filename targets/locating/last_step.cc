#include "targets/locating/last_step.h"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "dispatch/dispatcher.h"
#include "functional/layer.h"
#include "functional/wrapper.h"
#include "targets/isolation/forked_server.h"
#include "targets/locating/step_names.h"

namespace viewsmith::locating {
namespace {

struct Whereabouts {
  const char* pass = nullptr;  // a literal, whose address the fork shares
  std::array<char, 64> subject{};
};

// The fork writes it, and its parent reads it.
struct Trail {
  std::atomic<uint64_t> steps = 0;
  Whereabouts open;
};

std::shared_ptr<Trail> make_shared_trail() {
  void* memory =
      mmap(nullptr, sizeof(Trail), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw std::bad_alloc();
  }
  return {new (memory) Trail(), [](Trail* trail) { munmap(trail, sizeof(Trail)); }};
}

// Gives a function that does as `step`, and is on the trail meanwhile.
template <class Function, class Name>
Function on_trail(Trail& trail, const char* pass, Function step, Name subject_of) {
  return [&trail, pass, step = std::move(step), subject_of](auto&&... arguments) {
    Whereabouts here{pass};
    std::string(subject_of(arguments...)).copy(here.subject.data(), here.subject.size() - 1);
    const dispatch::Registration entered(trail.open, here);
    ++trail.steps;
    return step(arguments...);
  };
}

std::vector<dispatch::Registration> leave_trail(Trail& trail) {
  using dispatch::Key;
  const auto by_operator = [](const Call& call, auto&&...) { return operator_name(*call.op); };
  const auto by_group = [](const Call& call, auto&&...) { return group_name(*call.op); };
  const auto by_link = [](const functional::Wrapper& wrapper, auto&&...) {
    return link_name(wrapper.chain.get());
  };
  functional::register_pass();
  std::vector<dispatch::Registration> all;
  const auto wrap = [&](const Operator& op, Key key, const char* pass, auto subject_of) {
    all.push_back(dispatch::register_kernel(
        op, key, on_trail(trail, pass, dispatch::current_kernel(op, key), subject_of)));
  };
  for (const Operator& op : operators()) {
    wrap(op, Key::CPU, "kernel", by_operator);
    wrap(op, Key::Functionalize, "handler", by_group);
    wrap(op, Key::Subclass, "subclass", by_group);
    if (const functional::Inverse& inverse = functional::inverse_of(op)) {
      all.push_back(
          functional::register_inverse(op, on_trail(trail, "inverse", inverse, by_operator)));
    }
  }
  const functional::SyncSteps usual = functional::current_sync_steps();
  all.push_back(functional::register_sync_steps(
      {.sync = on_trail(trail, "sync", usual.sync, by_link),
       .commit = on_trail(trail, "commit", usual.commit, by_link)}));
  return all;
}

// "hangs", "crashes", or null if it answers.
const char* watch(ForkedServer& server, const Trail& trail, double patience) {
  for (uint64_t steps = 0; !server.wait_until_readable(patience / 4);) {
    if (const uint64_t now = trail.steps; std::exchange(steps, now) != now) {
      server.restart_clock();
    } else if (server.has_spent(patience)) {
      return "hangs";
    }
  }
  return server.receive() ? nullptr : "crashes";
}

}  // namespace

Cause find_last_step(const std::function<void()>& run, double patience) {
  const std::shared_ptr<Trail> trail = make_shared_trail();
  ForkedServer server([&] {
    return [&](const std::string& /*request*/) {
      const std::vector<dispatch::Registration> registrations = leave_trail(*trail);
      run();
      return std::string();
    };
  });
  server.send("go");
  const char* ending = watch(server, *trail, patience);
  server.finish();
  if (ending == nullptr || trail->open.pass == nullptr) {
    return {.pass = std::string(kUnknownPass)};
  }
  const std::string subject = trail->open.subject.data();
  return {.pass = trail->open.pass,
          .defect = text("{} on {}", ending, subject),
          .rewrite = text("never came back from its step for `{}`", subject)};
}

}  // namespace viewsmith::locating
