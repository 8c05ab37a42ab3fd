#include "cli/program_files.h"

#include <algorithm>
#include <filesystem>

#include "core/program/parser.h"
#include "core/spelling.h"
#include "oracle/listing.h"
#include "reference/reference.h"

namespace viewsmith::cli {
namespace {

std::vector<std::string> programs_below(const std::string& folder) {
  std::vector<std::string> found;
  std::error_code error;
  std::filesystem::recursive_directory_iterator entry(folder, error);
  for (; !error && entry != std::filesystem::end(entry); entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (name.ends_with(".py") && name != "repro.py") {
      found.push_back(entry->path().string());
    }
  }
  if (error) {
    fail<InputError>("{}: cannot read the folder: {}", printable(folder), error.message());
  }
  if (found.empty()) {
    fail<InputError>("{}: the folder holds no *.py file", printable(folder));
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

ProgramFile open_program(const std::string& path) {
  ProgramFile file{.path = path};
  try {
    file.program = load_program(path);
  } catch (const InputError& error) {
    file.expected = {.status = Status::Invalid, .message = error.what()};
    return file;
  }
  file.expected = reference::run(file.program);
  if (file.expected.status != Status::Ok) {
    file.expected.message = describe_failure(file.program, file.expected, path);
  }
  return file;
}

std::vector<std::string> expand_folders(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::error_code unreadable;  // open_program() will say why
    if (std::filesystem::is_directory(path, unreadable)) {
      const std::vector<std::string> below = programs_below(path);
      files.insert(files.end(), below.begin(), below.end());
    } else {
      files.push_back(path);
    }
  }
  return files;
}

}  // namespace viewsmith::cli
