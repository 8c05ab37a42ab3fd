#include "cli/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cli/console.h"
#include "targets/isolation/forked_server.h"

namespace viewsmith::cli {
namespace {

constexpr double kSecondsBetweenRedraws = 0.1;
constexpr double kSecondsToFirstLine = 2;
constexpr double kMostSecondsBetweenLines = 60;

volatile std::sig_atomic_t interrupted = 0;
volatile std::sig_atomic_t pipe_is_closed = 0;

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int signal) {
    interrupted = 1;
    if (signal == SIGPIPE) {
      pipe_is_closed = 1;
    }
  };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction before{};
    sigaction(signal, &action, &before);
    if ((signal == SIGHUP || signal == SIGPIPE) && before.sa_handler == SIG_IGN) {
      sigaction(signal, &before, nullptr);  // as under nohup
    }
  }
}

bool is_interrupted() { return interrupted != 0; }

void die_if_pipe_is_closed() {
  if (pipe_is_closed != 0) {
    std::signal(SIGPIPE, SIG_DFL);
    std::raise(SIGPIPE);
  }
}

ProgressLine::ProgressLine()
    : on_terminal_(is_terminal(STDERR_FILENO)),
      started_(monotonic_seconds()),
      due_(started_ + (on_terminal_ ? kSecondsBetweenRedraws : kSecondsToFirstLine)) {}

bool ProgressLine::is_due() const { return monotonic_seconds() >= due_; }

void ProgressLine::show(const std::string& line) {
  const double now = monotonic_seconds();
  if (on_terminal_) {
    // A line that wraps cannot be redrawn.
    print_error("\r" + line.substr(0, columns(STDERR_FILENO) - 1) + "\033[K");
    is_drawn_ = true;
    due_ = now + kSecondsBetweenRedraws;
  } else {
    print_error(line + "\n");
    due_ = now + std::min(now - started_, kMostSecondsBetweenLines);
  }
}

void ProgressLine::clear() {
  if (is_drawn_) {
    print_error("\r\033[K");
    is_drawn_ = false;
  }
}

}  // namespace viewsmith::cli
