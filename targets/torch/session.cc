#include "targets/torch/session.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

#include "core/program/parser.h"
#include "core/spelling.h"
#include "oracle/compare.h"
#include "reference/reference.h"
#include "targets/torch/fresh_values.h"
#include "targets/torch/package.h"
#include "targets/torch/source.h"

namespace viewsmith::pytorch {
namespace {

// Inductor's very first start precompiles its headers.
constexpr double kStartSeconds = 600;

// Of one program's time, the share that each further program in a pack is given.
constexpr double kPackShare = 0.25;

Worker make_worker(const Settings& settings, bool only_describes) {
  std::vector<std::string> flags{"--target=" + settings.target, "--device=" + settings.device};
  const auto add = [&](bool applies, std::string flag) {
    if (applies) {
      flags.push_back(std::move(flag));
    }
  };
  const char* inherited = std::getenv("PYTHONPATH");
  add(settings.prefers_own_packages,
      text("--search-last={}", inherited != nullptr ? inherited : ""));
  add(settings.dynamic, "--dynamic");
  add(settings.on_copies, "--on-copies");
  add(only_describes, "--describe");
  for (const std::string& option : settings.options) {
    flags.push_back("--option=" + option);
  }
  return {[python = settings.python, flags](const std::string& scratch) {
            std::vector<std::string> command{python, "-u",
                                             unpack_package(scratch, "viewsmith.worker.main"),
                                             "--scratch=" + scratch};
            command.insert(command.end(), flags.begin(), flags.end());
            return command;
          },
          kStartSeconds};
}

std::vector<Mismatch> compare_second_call(const Observation& expected, const Observation& actual) {
  if (expected.status != Status::Ok) {
    return {};
  }
  std::vector<Mismatch> mismatches = compare(expected, actual, std::numeric_limits<size_t>::max());
  for (Mismatch& mismatch : mismatches) {
    mismatch.actual += " (in a second call, on fresh values)";
    mismatch.on_fresh_values = true;
  }
  return mismatches;
}

bool ends_with_wrong_values(const Program& program, const Outcome& outcome) {
  return std::ranges::any_of(
      program.has_main() ? compare(reference::run(program), outcome.observation)
                         : outcome.second_call,
      [](const Mismatch& each) { return each.kind <= MismatchKind::Gradient; });
}

}  // namespace

Session::Session(Settings settings)
    : settings_(std::move(settings)), worker_(make_worker(settings_, false)) {}

void Session::describe() {
  if (profiles_.empty()) {
    profiles_ = make_worker(settings_, true).hello().layers;
  }
}

const Profile& Session::profile(const std::string& layer) {
  if (profiles_.empty()) {
    profiles_ = worker_.hello().layers;
  }
  const auto found = profiles_.find(layer);
  if (found == profiles_.end()) {
    fail<TargetError>("the worker's greeting has no profile of {}", printable(layer));
  }
  return found->second;
}

std::shared_ptr<Session> Session::without_target() {
  const Profile& own = profile(settings_.target);
  Settings settings = settings_;
  settings.target = own.below;
  settings.options.clear();
  settings.kind = Settings::Kind::Pytorch;
  settings.on_copies = own.is_pure;
  settings.timeout_seconds = timeout_seconds();
  auto session = std::make_shared<Session>(std::move(settings));
  session->profiles_ = profiles_;
  return session;
}

double Session::timeout_seconds() {
  return settings_.timeout_seconds > 0 ? settings_.timeout_seconds
                                       : profile(settings_.target).timeout_seconds;
}

Outcome Session::run(const Program& program, const std::string& layer, Calls calls,
                     const std::string& spelling, Route route) {
  const Program* const alone = &program;
  PackResult result = run_pack({&alone, 1}, layer, route, calls, spelling);
  return std::move(result.outcomes.empty() ? result.failure : result.outcomes.front());
}

Session::PackResult Session::run_pack(std::span<const Program* const> programs,
                                      const std::string& layer, Route route, Calls calls,
                                      const std::string& spelling) {
  const bool twice =
      adds_a_call(*programs.front(), layer) && spelling.empty() && calls == Calls::Both;
  Request request{.layer = layer, .takes_shortcut = route == Route::Shortcut};
  std::vector<FreshValues> fresh;
  for (const Program* program : programs) {
    const Program* second =
        twice ? &fresh.emplace_back(with_fresh_values(*program)).program : nullptr;
    request.programs.push_back(spelling.empty() ? print_source(*program, second, settings_.device)
                                                : spelling);
  }
  const double share = 1 + kPackShare * static_cast<double>(programs.size() - 1);
  Answer answer = ask(request, timeout_seconds() * share);

  PackResult result;
  if (answer.kind != Outcome::Kind::Finished) {
    result.failure = take_outcome(answer, 0);
    result.blamed = answer.blamed;
    if (answer.kind == Outcome::Kind::Raised && programs.size() == 1 && layer != kEagerLayer) {
      result.failure = unless_device_lacks_it(*programs.front(), std::move(result.failure));
    }
    return result;
  }
  if (answer.calls.size() != (twice ? 2 : 1) ||
      std::ranges::any_of(answer.calls,
                          [&](const auto& call) { return call.size() != programs.size(); })) {
    fail<TargetError>("the worker's answer does not hold each call of each program");
  }
  for (size_t i = 0; i < programs.size(); ++i) {
    Outcome& outcome = result.outcomes.emplace_back(take_outcome(answer, i));
    if (twice) {
      outcome.second_call = compare_second_call(fresh[i].expected, answer.calls[1][i]);
    }
  }
  // Whatever gave wrong values may have stayed in the backend, or in the device.
  const bool is_backend = settings_.kind == Settings::Kind::Backend && layer == settings_.target;
  for (size_t i = 0; (is_backend || settings_.device != "cpu") && i < programs.size(); ++i) {
    if (ends_with_wrong_values(*programs[i], result.outcomes[i])) {
      refresh();
      break;
    }
  }
  return result;
}

bool Session::adds_a_call(const Program& program, const std::string& layer) {
  return profile(layer).calls_twice && !program.has_main();
}

Answer Session::ask(Request request, double seconds) {
  Answer answer = worker_.ask(request, seconds);
  if (!answer.exhausted) {
    return answer;
  }
  // It is the target's bug only if the machine has all that the programs can need.
  request.asks_for_room = true;
  std::string lack;
  try {
    const Answer room = worker_.ask(request, seconds + kStartSeconds);
    if (room.kind == Outcome::Kind::Finished) {
      return answer;
    }
    lack = "in a test of the machine's room, " + room.message;
  } catch (const TargetError& error) {
    lack = error.what();
  }
  fail<TargetError>("this machine lacks the memory or the disk to judge a program: {}\n{}",
                    answer.message, lack);
}

Outcome Session::unless_device_lacks_it(const Program& program, Outcome raised) {
  if (settings_.device == "cpu") {
    return raised;
  }
  const Outcome eager = run(program, kEagerLayer);
  if (eager.kind != Outcome::Kind::Raised && eager.kind != Outcome::Kind::Unsupported) {
    return raised;
  }
  return {.kind = Outcome::Kind::Unsupported,
          .message = text("eager raises on {} too: {}", settings_.device, eager.message)};
}

Graph Session::trace(const Program& program, const std::string& layer) {
  const Request request{
      .programs = {print_source(program, nullptr, "cpu")}, .layer = layer, .wants_graph = true};
  const Answer answer = ask(request, timeout_seconds());
  if (answer.kind != Outcome::Kind::Finished) {
    return {.failure = answer.message};
  }
  try {
    return {parse_program(answer.graph, "<graph>")};
  } catch (const InputError& error) {
    return {.failure = error.what()};
  }
}

Answer Session::inquire(const Program& program, const std::string& layer, Inquiry inquiry,
                        Route route) {
  return worker_.ask({.programs = {print_source(program, nullptr, settings_.device)},
                      .layer = layer,
                      .takes_shortcut = route == Route::Shortcut,
                      .inquiry = std::move(inquiry)},
                     timeout_seconds());
}

Session::SwitchedRun Session::run_switched(const Program& program, const std::string& layer,
                                           Inquiry inquiry, Route route) {
  const size_t switches = inquiry.switches.size();
  const bool twice = adds_a_call(program, layer);
  const FreshValues fresh = twice ? with_fresh_values(program) : FreshValues{};
  inquiry.wants = Inquiry::Wants::SwitchedRun;
  Answer answer = worker_.ask(
      {.programs = {print_source(program, twice ? &fresh.program : nullptr, settings_.device)},
       .layer = layer,
       .takes_shortcut = route == Route::Shortcut,
       .inquiry = std::move(inquiry)},
      timeout_seconds());
  SwitchedRun run{take_outcome(answer, 0), std::move(answer.parts)};
  run.parts.resize(switches);
  if (twice && answer.kind == Outcome::Kind::Finished) {
    run.outcome.second_call = compare_second_call(fresh.expected, answer.calls.at(1).at(0));
  }
  return run;
}

Answer Session::reproduce(const std::string& layer, std::string source, std::string evidence) {
  Answer answer = worker_.ask(
      {.programs = {std::move(source)}, .layer = layer, .evidence = std::move(evidence)},
      kStartSeconds);
  if (answer.kind != Outcome::Kind::Finished) {
    fail<TargetError>("the worker could not write a reproducer: {}", answer.message);
  }
  return answer;
}

void Session::refresh() {
  if (worker_.ask({.retire = true}, kStartSeconds).kind != Outcome::Kind::Finished) {
    worker_.stop();
  }
}

}  // namespace viewsmith::pytorch
