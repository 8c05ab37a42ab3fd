#include "fuzz/campaign/output.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <set>
#include <system_error>
#include <utility>

#include "core/program/parser.h"
#include "core/program/printer.h"
#include "core/spelling.h"
#include "reference/reference.h"
#include "reports/campaign_json.h"
#include "reports/campaign_report.h"
#include "reports/files.h"
#include "reports/known_file.h"
#include "reports/report_files.h"
#include "targets/isolation/forked_server.h"
#include "targets/pure_form.h"

namespace viewsmith::campaign {
namespace {

namespace fs = std::filesystem;

// A flaky target could leave any number.
constexpr int kMostUnsorted = 1000;

constexpr double kSecondsBetweenReports = 30;

// The jobs of a campaign that was just killed hold its lock a moment longer.
constexpr int kLockTriesOnResume = 40;
constexpr useconds_t kMicrosecondsBetweenTries = 50'000;

bool holds_results(const std::string& folder) {
  constexpr std::array kOurs{"summary.json", "known.toml", "report.html", "junit.xml",
                             "summary.md",   "findings",   "unsorted"};
  std::error_code ignored;
  return std::ranges::any_of(
      kOurs, [&](const char* name) { return fs::exists(fs::path(folder) / name, ignored); });
}

// A descriptor that holds the folder's lock, or -1 if a running campaign does.
int lock_folder(const std::string& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) {
    throw std::system_error(errno, std::generic_category());
  }
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(descriptor);
    return -1;
  }
  return descriptor;
}

// Made here, so that no other campaign takes the same.
std::string make_numbered_folder(const std::string& stem) {
  for (int number = 1;; ++number) {
    std::string name = text("{}.{}", stem, number);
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

// What a kill left on its way into place.
void remove_staged(const std::string& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with(kStagedPrefix)) {
      fs::remove_all(entry.path(), ignored);
    }
  }
}

}  // namespace

Output::Output(std::string folder, IfTaken if_taken) : folder_(std::move(folder)) {
  while (folder_.size() > 1 && folder_.ends_with('/')) {
    folder_.pop_back();
  }
  try {
    if (if_taken == IfTaken::MoveAside && holds_results(folder_)) {
      move_aside();
    }
    claim(if_taken);
  } catch (const std::system_error& error) {
    fail<InputError>("cannot write results to {}: {}; choose another folder with --out",
                     quote(folder_), error.code().message());
  }
}

void Output::move_aside() {
  const int finished = lock_folder(folder_);
  if (finished < 0) {
    folder_ = make_numbered_folder(folder_);
    return;
  }
  moved_to_ = make_numbered_folder(folder_);
  std::error_code error;
  fs::rename(folder_, moved_to_, error);
  close(finished);
  if (error) {
    fs::remove(moved_to_);
    throw std::system_error(error);
  }
}

void Output::claim(IfTaken if_taken) {
  const bool resumes = if_taken == IfTaken::Resume;
  fs::create_directories(folder_);
  lock_ = lock_folder(folder_);
  for (int tries = 0; lock_ < 0 && resumes && tries < kLockTriesOnResume; ++tries) {
    usleep(kMicrosecondsBetweenTries);
    lock_ = lock_folder(folder_);
  }
  if (lock_ < 0) {
    fail<InputError>("another campaign is running in {}; choose another --out", printable(folder_));
  }
  has_earlier_campaign_ = resumes && fs::exists(folder_ + "/summary.json");
  if (!has_earlier_campaign_ && holds_results(folder_)) {
    close(lock_);
    fail<InputError>(
        "{} holds another campaign's results, which are never overwritten. Choose another --out, "
        "or give `fuzz` {}--move-aside to start afresh",
        printable(folder_), resumes ? "" : "--resume to go on with it, or ");
  }
  remove_staged(folder_);
}

Output::~Output() {
  std::error_code ignored;
  fs::remove_all(staging_folder(), ignored);
  rmdir((folder_ + "/unsorted").c_str());  // only if it is empty
  close(lock_);
}

std::string Output::staging_folder() const { return text("{}/{}finding", folder_, kStagedPrefix); }

std::string Output::unsorted_file(uint64_t index) const {
  return text("{}/unsorted/{}.py", folder_, index);
}

void Output::begin(const Summary& summary) {
  write_whole_file(folder_ + "/summary.json", summary_json(summary));
}

void Output::take_over(const Summary& earlier) {
  remove_staged(folder_ + "/unsorted");
  for (const uint64_t index : earlier.bookmark.unsorted) {
    unsorted_ += fs::exists(unsorted_file(index)) ? 1 : 0;
  }
  for (const Finding& finding : earlier.findings) {
    remove_staged(finding_folder(earlier, finding));
    written_[finding.id] = "";
  }
}

void Output::keep_unsorted(uint64_t index, const Program& program) {
  if (unsorted_ < kMostUnsorted) {
    fs::create_directory(folder_ + "/unsorted");
    write_whole_file(unsorted_file(index), print_program(program));
    ++unsorted_;
  }
}

std::optional<Program> Output::read_unsorted(uint64_t index) const {
  const std::string file = unsorted_file(index);
  if (!fs::exists(file)) {
    return std::nullopt;
  }
  Program program = load_program(file);
  if (const Observation expected = reference::run(program); expected.status != Status::Ok) {
    fail<InputError>("{} is no longer an ok program: {}", printable(file), expected.message);
  }
  return program;
}

void Output::drop_unsorted(uint64_t index) {
  unsorted_ -= fs::remove(unsorted_file(index)) ? 1 : 0;
}

void Output::copy_unsorted(const std::string& other_folder, uint64_t its_seed) {
  std::error_code ignored;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(other_folder + "/unsorted", ignored)) {
    if (entry.path().extension() == ".py") {
      fs::create_directory(folder_ + "/unsorted");
      write_whole_file(
          text("{}/unsorted/{}-{}", folder_, its_seed, entry.path().filename().string()),
          read_whole_file(entry.path().string()));
    }
  }
}

void Output::write(const Summary& summary) {
  fs::create_directory(folder_ + "/findings");
  std::set<std::string_view> ids;
  for (const Finding& finding : summary.findings) {
    write_finding(summary, finding);
    ids.insert(finding.id);
  }
  write_whole_file(folder_ + "/known.toml", render_known_file(summary));
  write_whole_file(folder_ + "/summary.json", summary_json(summary));
  std::erase_if(written_, [&](const auto& written) {
    const bool is_gone = !ids.contains(written.first);
    if (is_gone) {
      remove_at_once(text("{}/findings/{}", folder_, written.first), staging_folder());
    }
    return is_gone;
  });
  if (summary.ending != Summary::Ending::Running || monotonic_seconds() >= reports_due_) {
    write_reports(summary, make_pure_former());
    reports_due_ = monotonic_seconds() + kSecondsBetweenReports;
  }
}

void Output::write_finding(const Summary& summary, const Finding& finding) {
  const std::string record = finding_json(summary, finding);
  const auto entry = written_.find(finding.id);
  const bool is_new = entry == written_.end();
  if (!is_new && entry->second == record) {
    return;
  }
  const std::string folder = is_new ? staging_folder() : finding_folder(summary, finding);
  fs::remove_all(staging_folder());
  fs::create_directory(folder);
  const auto put = [&](std::string_view name, const std::string& contents) {
    if (!contents.empty()) {
      write_whole_file(text("{}/{}", folder, name), contents);
    }
  };
  const std::optional<ForeignText>& foreign = finding.users_code.foreign;
  put("program.py", foreign ? foreign->program : print_program(finding.program));
  put("original.py", foreign ? "" : print_program(finding.original));
  put("repro.py", finding.diagnosis.reproducer);
  put("report.md", finding.diagnosis.draft_report);
  put("finding.json", record);
  if (is_new) {
    fs::rename(folder, finding_folder(summary, finding));
  }
  written_[finding.id] = record;
}

}  // namespace viewsmith::campaign
