#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "targets/worker/worker.h"

namespace viewsmith::pytorch {

// What every plug-in is held to, besides the reference. Each worker can run it.
inline constexpr const char* kEagerLayer = "torch-eager";

struct Settings {
  enum class Kind : uint8_t { Pytorch, Backend, Plugin };

  std::string target;
  Kind kind = Kind::Plugin;
  std::vector<std::string> options;  // each as KEY=VALUE
  std::string python;
  std::string device;
  bool dynamic = false;
  bool on_copies = false;  // it lies below a pure target, and must get the same modules
  bool prefers_own_packages = false;
  double timeout_seconds = 0;  // 0 takes the profile's
};

// One Python worker. It runs programs at a layer: its target, or one that a profile names.
class Session {
 public:
  enum class Calls : uint8_t { First, Both };
  enum class Route : uint8_t { Full, Shortcut };  // see Target::shortcut()

  explicit Session(Settings settings);

  const Settings& settings() const { return settings_; }
  const std::string& versions() { return worker_.hello().versions; }

  // Starts the worker, unless describe() has had the profiles from a process that ends at once.
  const Profile& profile(const std::string& layer);
  void describe();
  double timeout_seconds();

  // An option or a device may change the very part that a shortcut skips.
  bool has_shortcut(const std::string& layer) {
    return profile(layer).has_shortcut && settings_.options.empty() && settings_.device == "cpu";
  }

  // For the layers below the target, in a worker that never imports it.
  std::shared_ptr<Session> without_target();

  // A `spelling` is run in place of the printed text, and with one call. A `main` makes its own.
  Outcome run(const Program& program, const std::string& layer, Calls calls = Calls::Both,
              const std::string& spelling = "", Route route = Route::Full);

  // The outcome of each program, or of the one function that they were packed into.
  struct PackResult {
    std::vector<Outcome> outcomes;  // empty if the pack failed
    Outcome failure;
    std::optional<size_t> blamed;
  };
  PackResult run_pack(std::span<const Program* const> programs, const std::string& layer,
                      Route route = Route::Full, Calls calls = Calls::Both,
                      const std::string& spelling = "");

  // What the layer makes of the program, as make_fx traces it.
  Graph trace(const Program& program, const std::string& layer);

  // Any answer but a Finished one says only that the layer's stages or switches did not work.
  Answer inquire(const Program& program, const std::string& layer, Inquiry inquiry,
                 Route route = Route::Full);

  // A run with switches off, and the parts that each of them turned off.
  struct SwitchedRun {
    Outcome outcome;
    std::vector<std::vector<std::string>> parts;
  };
  SwitchedRun run_switched(const Program& program, const std::string& layer, Inquiry inquiry,
                           Route route);

  // An answer with the reproducer and the report of a failure, or with a spelling to try first.
  Answer reproduce(const std::string& layer, std::string source, std::string evidence);

  // The next program runs in a new process with empty caches.
  void refresh();

 private:
  // Throws TargetError if the machine, and not the target, is why memory or disk ran out.
  Answer ask(Request request, double seconds);
  bool adds_a_call(const Program& program, const std::string& layer);
  Outcome unless_device_lacks_it(const Program& program, Outcome raised);

  Settings settings_;
  Worker worker_;
  std::map<std::string, Profile> profiles_;  // kept, so that judging a crash starts no process
};

}  // namespace viewsmith::pytorch
