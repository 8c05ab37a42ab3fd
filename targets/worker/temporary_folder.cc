#include "targets/worker/temporary_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <vector>

#include "core/errors.h"
#include "targets/target.h"

namespace viewsmith {
namespace {

namespace fs = std::filesystem;

std::string temporary_root() {
  for (const char* name : {kScratchVariable, "TMPDIR", "TEMP", "TMP"}) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') {
      return value;
    }
  }
  return "/tmp";
}

// Machines that share a file system may not see each other's locks, so the mark names the running
// kernel. It is empty if that is unknown.
std::string mark_name() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return boot.empty() ? "" : ".viewsmith-" + boot;
}

int open_folder(const fs::path& folder) {
  return open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

std::vector<fs::path> entries_of(const fs::path& folder, std::string_view prefix = "") {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with(prefix)) {
      paths.push_back(entry->path());
    }
  }
  return paths;
}

// A worker's folder, which may lie in a campaign's, links to the caches that it keeps elsewhere.
void remove_linked_caches(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& entry : entries_of(folder, "viewsmith-")) {
    if (!fs::is_symlink(entry, ignored)) {
      remove_linked_caches(entry);
    } else if (const fs::path cache = fs::read_symlink(entry, ignored);
               cache.is_absolute() && cache.filename() == entry.filename()) {
      fs::remove_all(cache, ignored);
    }
  }
}

// The mark goes last, so that a later run finishes what is cut short here. A killed worker's guard
// may be removing its part at the same time, and remove_all() gives up at a file that has vanished.
void remove_marked_folder(const fs::path& folder, const std::string& mark) {
  constexpr int kMostTries = 100;
  constexpr useconds_t kMicrosecondsBetweenTries = 10'000;
  remove_linked_caches(folder);
  std::error_code error;
  for (int tries = 0; tries < kMostTries; ++tries) {
    std::vector<fs::path> entries = entries_of(folder);
    std::erase(entries, folder / mark);
    if (entries.empty()) {
      fs::remove_all(folder, error);
      return;
    }
    for (const fs::path& entry : entries) {
      fs::remove_all(entry, error);
      if (error == std::errc::no_such_file_or_directory) {
        usleep(kMicrosecondsBetweenTries);
      }
    }
  }
}

}  // namespace

TemporaryFolder::TemporaryFolder()
    : path_(fs::absolute(temporary_root()) / "viewsmith-XXXXXX"), owner_(getpid()) {
  if (mkdtemp(path_.data()) == nullptr) {
    const int cause = errno;
    fail<TargetError>("cannot make a folder in {}: {}; set TMPDIR to another place",
                      temporary_root(), std::strerror(cause));
  }
  // Locked first: a marked folder without a lock is anyone's to remove.
  lock_ = open_folder(path_);
  if (const std::string mark = mark_name(); !mark.empty() && flock(lock_, LOCK_EX | LOCK_NB) == 0) {
    const std::ofstream file(fs::path(path_) / mark);
  }
}

TemporaryFolder::~TemporaryFolder() {
  if (owner_ == getpid()) {
    remove_marked_folder(path_, mark_name());
  }
  close(lock_);
}

void clear_abandoned_folders() {
  const std::string mark = mark_name();
  if (mark.empty()) {
    return;
  }
  for (const fs::path& folder : entries_of(temporary_root(), "viewsmith-")) {
    const int descriptor = open_folder(folder);
    if (descriptor < 0) {
      continue;
    }
    struct stat status{};
    if (fstat(descriptor, &status) == 0 && status.st_uid == geteuid() &&
        faccessat(descriptor, mark.c_str(), F_OK, 0) == 0 &&
        flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
      remove_marked_folder(folder, mark);
    }
    close(descriptor);
  }
}

}  // namespace viewsmith
