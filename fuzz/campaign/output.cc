#include "fuzz/campaign/output.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "core/program/printer.h"
#include "core/spelling.h"
#include "reports/campaign_report.h"
#include "reports/files.h"
#include "reports/known_file.h"

namespace viewsmith::campaign {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDefaultFolder = "viewsmith-out";

bool holds_results(const std::string& folder) {
  constexpr std::array kOurs{"summary.json", "known.toml", "findings", "unsorted"};
  std::error_code ignored;
  return std::ranges::any_of(
      kOurs, [&](const char* name) { return fs::exists(fs::path(folder) / name, ignored); });
}

// A descriptor that holds the folder's lock, or -1 if a running campaign does.
int lock_folder(const std::string& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(descriptor);
    return -1;
  }
  return descriptor;
}

// Made here, so that no other campaign takes the same.
std::string make_numbered_folder() {
  for (int number = 1;; ++number) {
    std::string name = text("{}.{}", kDefaultFolder, number);
    if (!fs::exists(name) && fs::create_directory(name)) {
      return name;
    }
  }
}

// So that no half of it is ever seen under its name.
void remove_at_once(const std::string& folder, const std::string& trash) {
  std::error_code ignored;
  fs::rename(folder, trash, ignored);
  fs::remove_all(trash, ignored);
}

}  // namespace

Output::Output(const std::string& folder) : folder_(folder.empty() ? kDefaultFolder : folder) {
  while (folder_.size() > 1 && folder_.ends_with('/')) {
    folder_.pop_back();
  }
  try {
    if (folder.empty() && holds_results(folder_)) {
      const int finished = lock_folder(folder_);
      (finished < 0 ? folder_ : moved_to_) = make_numbered_folder();
      if (finished >= 0) {
        fs::rename(folder_, moved_to_);
        close(finished);
      }
    }
    claim();
  } catch (const fs::filesystem_error& error) {
    fail<InputError>("cannot write results to {}: {}; choose another folder with --out",
                     printable(folder_), error.code().message());
  }
}

void Output::claim() {
  fs::create_directories(folder_);
  lock_ = holds_results(folder_) ? -1 : lock_folder(folder_);
  if (lock_ < 0 || !fs::create_directory(folder_ + "/findings")) {
    fail<InputError>("{} holds another campaign's results; remove it, or choose another --out",
                     printable(folder_));
  }
}

Output::~Output() {
  rmdir((folder_ + "/unsorted").c_str());  // only if it is empty
  close(lock_);
}

void Output::keep_unsorted(uint64_t index, const Program& program) {
  fs::create_directory(folder_ + "/unsorted");
  write_whole_file(text("{}/unsorted/{}.py", folder_, index), print_program(program));
}

void Output::drop_unsorted(uint64_t index) {
  fs::remove(text("{}/unsorted/{}.py", folder_, index));
}

void Output::write(const Summary& summary) {
  for (const Finding& finding : summary.findings) {
    write_finding(summary, finding);
  }
  write_whole_file(folder_ + "/known.toml", render_known_file(summary));
  write_whole_file(folder_ + "/summary.json", summary_json(summary));
  std::erase_if(written_, [&](const auto& written) {
    const bool is_gone = std::ranges::count(summary.findings, written.first, &Finding::id) == 0;
    if (is_gone) {
      remove_at_once(text("{}/findings/{}", folder_, written.first), folder_ + "/.partial");
    }
    return is_gone;
  });
}

void Output::write_finding(const Summary& summary, const Finding& finding) {
  const std::string record = finding_json(summary, finding);
  const auto [entry, is_new] = written_.try_emplace(finding.id);
  if (entry->second == record) {
    return;
  }
  const std::string folder = is_new ? folder_ + "/.partial" : finding_folder(summary, finding);
  fs::create_directory(folder);
  const auto put = [&](std::string_view name, const std::string& contents) {
    if (!contents.empty()) {
      write_whole_file(text("{}/{}", folder, name), contents);
    }
  };
  put("program.py", print_program(finding.program));
  put("original.py", print_program(finding.original));
  put("repro.py", finding.diagnosis.reproducer);
  put("report.md", finding.diagnosis.draft_report);
  put("finding.json", record);
  if (is_new) {
    fs::rename(folder, finding_folder(summary, finding));
  }
  entry->second = record;
}

}  // namespace viewsmith::campaign
