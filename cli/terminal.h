#pragma once

#include <string>

// What the commands that run for long have in common.
namespace viewsmith::cli {

// From now on Ctrl-C, SIGTERM, SIGHUP and a closed pipe only set the flag, so that the command can
// end cleanly.
void catch_interrupts();
bool is_interrupted();

// Once all is saved and cleared, ends the process as the closed pipe would have. An exit code of
// our own could pass a campaign that was cut short.
void die_if_pipe_is_closed();

// Progress on standard error: one line that is redrawn on a terminal, and elsewhere a plain line
// now and then.
class ProgressLine {
 public:
  ProgressLine();
  ~ProgressLine() { clear(); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  // Whether show() is due. Saves making a line that nobody would see.
  bool is_due() const;
  void show(const std::string& line);

  // Before printing anything else.
  void clear();

 private:
  bool on_terminal_;
  bool is_drawn_ = false;
  double started_;
  double due_;
};

}  // namespace viewsmith::cli
