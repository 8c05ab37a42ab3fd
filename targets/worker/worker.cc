#include "targets/worker/worker.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "core/errors.h"
#include "core/spelling.h"

namespace viewsmith {
namespace {

std::string with_output(std::string message, Process& process) {
  const std::string output = process.take_output();
  return output.empty() ? std::move(message) : text("{}\nits last output:\n{}", message, output);
}

// A C++ program that aborts for lack of memory tells so only in its last words.
bool tells_of_no_memory(const std::string& output) {
  return output.find("std::bad_alloc") != std::string::npos;
}

// The C library notices a spoiled heap long after, and in code that is not at fault.
bool tells_of_spoiled_heap(const std::string& output) {
  constexpr std::array kWords{"malloc():", "free():", "realloc():", "munmap_chunk():", "corrupt"};
  return std::ranges::any_of(
      kWords, [&](const char* words) { return output.find(words) != std::string::npos; });
}

Answer ended_by(Outcome::Kind kind, std::string message) {
  return {.kind = kind, .message = std::move(message)};
}

const Profile* answering_profile(const Hello& hello, const Request& request) {
  if (const auto layer = hello.layers.find(request.layer); layer != hello.layers.end()) {
    return &layer->second;
  }
  return hello.profile ? &*hello.profile : nullptr;
}

std::function<void()>& greeting_listener() {
  static std::function<void()> listener = [] {};
  return listener;
}

}  // namespace

void listen_for_greetings(std::function<void()> listener) {
  greeting_listener() = std::move(listener);
}

Worker::Worker(Process::Command command, double start_seconds)
    : command_(std::move(command)), start_seconds_(start_seconds) {}

const Hello& Worker::hello() {
  if (!process_ || !process_->is_ours()) {
    start();
  }
  return hello_;
}

void Worker::start() {
  stop();
  auto process = std::make_unique<Process>(command_);
  std::string line;
  std::string cause;
  Deadline deadline(start_seconds_);
  switch (process->exchange({}, line, deadline)) {
    case Process::Result::Ended:
      cause = "it " + process->stop();
      break;
    case Process::Result::TimedOut:
      cause = text("no greeting came on descriptor 3 within {} s", start_seconds_);
      break;
    case Process::Result::Answered:
      try {
        Hello hello = parse_hello(line);
        if (hello.warning != hello_.warning) {
          std::fputs(text("viewsmith: warning: {}\n", printable(hello.warning)).c_str(), stderr);
        }
        hello_ = std::move(hello);
        process_ = std::move(process);
        requests_ = 0;
        greeting_listener()();
        return;
      } catch (const WorkerTrouble&) {
        throw;  // its message says all
      } catch (const TargetError& error) {
        cause = error.what();
      }
  }
  throw TargetError(with_output("the worker did not start: " + cause, *process));
}

Answer Worker::ask(const Request& request, double seconds) {
  Answer answer = ask_once(request, seconds);
  if (answer.exhausted && request.layer.empty()) {
    stop();  // the PyTorch worker replaces its own process
  }
  return answer.exhausted ? ask_once(request, seconds) : answer;
}

Answer Worker::ask_once(const Request& request, double seconds) {
  if (const int64_t lifetime = hello().lifetime; lifetime > 0 && requests_ >= lifetime) {
    start();
  }
  process_->take_output();
  try {
    return await(request_line(++requests_, request), answering_profile(hello_, request), seconds);
  } catch (const TargetError& error) {
    const std::string message = with_output(error.what(), *process_);
    stop();
    throw TargetError(message);
  }
}

Answer Worker::await(std::string request, const Profile* profile, double seconds) {
  Deadline deadline(seconds);
  std::string line;
  Process::Result result{};
  bool unasked = process_->has_spoken();
  while ((result = process_->exchange(request, line, deadline)) == Process::Result::Answered) {
    request.clear();
    Answer answer = parse_answer(line, profile);
    if (std::exchange(unasked, false) && !answer.id && answer.kind != Outcome::Kind::Crashed) {
      fail<TargetError>("the worker sent an answer before it was asked");
    }
    // A notice of a crash between two requests is taken as the answer to the second, whose real
    // answer then comes late.
    if (answer.id && *answer.id < requests_) {
      continue;
    }
    if (answer.id && *answer.id > requests_) {
      fail<TargetError>("the worker answered request {} when asked {}", *answer.id, requests_);
    }
    if (answer.kind == Outcome::Kind::Crashed) {
      answer.message = with_output("the worker " + answer.message, *process_);
      answer.exhausted = answer.exhausted || tells_of_no_memory(answer.message);
      if (tells_of_spoiled_heap(answer.message)) {
        answer.frame.clear();
      }
    }
    return answer;
  }
  const std::unique_ptr<Process> process = std::move(process_);
  if (result == Process::Result::TimedOut) {
    return ended_by(Outcome::Kind::Hung,
                    with_output(text("the worker gave no answer within {} s", seconds), *process));
  }
  const std::string end = process->stop();
  Answer answer = ended_by(Outcome::Kind::Crashed, with_output("the worker " + end, *process));
  // SIGKILL is how the kernel ends a process for which it has no memory.
  answer.exhausted = process->was_killed() || tells_of_no_memory(answer.message);
  return answer;
}

}  // namespace viewsmith
