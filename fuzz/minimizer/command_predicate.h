#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "fuzz/minimizer/minimizer.h"
#include "targets/worker/temporary_folder.h"

namespace viewsmith {

// Asks a shell command, which gets a candidate's path and exits 0 while the candidate still fails.
class CommandPredicate : public Predicate {
 public:
  struct Options {
    std::string command;
    std::string file_name = "program.py";  // that candidates have
    double timeout_seconds = 60;           // a command that takes longer is killed, and says no
    size_t jobs = 1;
    std::function<bool()> is_interrupted;  // then running commands are killed, and say no
  };

  explicit CommandPredicate(Options options) : options_(std::move(options)) {}

  std::vector<std::optional<Sighting>> test(std::span<const Candidate> candidates) override;
  size_t parallelism() const override { return options_.jobs; }

  // How the last command to say no ended, and the end of what it printed.
  const std::string& last_refusal() const { return last_refusal_; }

 private:
  Options options_;
  TemporaryFolder folder_;
  std::string last_refusal_;
};

}  // namespace viewsmith
