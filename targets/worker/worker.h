#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "targets/worker/process.h"
#include "targets/worker/protocol.h"

namespace viewsmith {

// A long-lived process that answers requests. It starts on first use, and again after a crash, a
// hang or its lifetime. One that cannot start, or that breaks the protocol, is a TargetError.
class Worker {
 public:
  Worker(Process::Command command, double start_seconds);

  // A crash or a hang is an answer too. An `exhausted` one has come twice, the second time from a
  // new process.
  Answer ask(const Request& request, double seconds);

  // Throws InputError if the worker answers with `usage`.
  const Hello& hello();

  // The next request goes to a new process.
  void stop() { process_.reset(); }

 private:
  void start();
  Answer ask_once(const Request& request, double seconds);
  Answer await(std::string request, const Profile* profile, double seconds);

  Process::Command command_;
  double start_seconds_;
  std::unique_ptr<Process> process_;
  Hello hello_;
  int64_t requests_ = 0;  // to this process
};

// From now on, each worker that this process starts calls this when it has greeted.
void listen_for_greetings(std::function<void()> listener);

}  // namespace viewsmith
