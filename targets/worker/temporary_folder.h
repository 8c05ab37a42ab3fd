#pragma once

#include <sys/types.h>

#include <string>

namespace viewsmith {

// If this variable is set, temporary folders are made there, and not in TMPDIR.
constexpr const char* kScratchVariable = "VIEWSMITH_SCRATCH";

// A folder of our own, removed with all that is in it. It is locked for as long as this process or
// a fork of it lives, and marked as one that may go once the lock has. The Python package's
// scratch.py makes its folders in the same way.
class TemporaryFolder {
 public:
  // Throws TargetError.
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  // It is absolute, since a child may change its working directory.
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  int lock_ = -1;
  pid_t owner_;
};

// Removes those that this user's killed processes have left.
void clear_abandoned_folders();

}  // namespace viewsmith
