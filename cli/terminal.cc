#include "cli/terminal.h"

#include <sys/ioctl.h>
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

// A line that wraps cannot be redrawn.
size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col - 1 : 79;
}

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = 1; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    sigaction(signal, &action, &before);
    if (signal == SIGHUP && before.sa_handler == SIG_IGN) {
      sigaction(signal, &before, nullptr);  // under nohup
    }
  }
}

bool is_interrupted() { return interrupted != 0; }

ProgressLine::ProgressLine()
    : on_terminal_(is_terminal(STDERR_FILENO)),
      started_(monotonic_seconds()),
      due_(started_ + (on_terminal_ ? kSecondsBetweenRedraws : kSecondsToFirstLine)) {}

bool ProgressLine::is_due() const { return monotonic_seconds() >= due_; }

void ProgressLine::show(const std::string& line) {
  const double now = monotonic_seconds();
  if (on_terminal_) {
    print_error("\r" + line.substr(0, terminal_width()) + "\033[K");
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
