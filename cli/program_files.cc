#include "cli/program_files.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "cli/console.h"
#include "core/spelling.h"
#include "oracle/listing.h"
#include "reference/reference.h"
#include "reports/files.h"
#include "targets/torch/capture.h"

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

template <class Read>
ProgramFile open_with(const std::string& path, Read read) {
  ProgramFile file{.path = path};
  try {
    file.program = read();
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

}  // namespace

ProgramFile open_program(const std::string& path, const ReadOptions& options) {
  return open_with(path, [&] { return load_program(path, options); });
}

std::string capture_text(const std::string& path, const std::string& python,
                         double timeout_seconds) {
  std::string program = pytorch::capture_file(path, python, timeout_seconds);
  if (const size_t note = program.find("# Python read "); note != std::string::npos) {
    print_error(
        text("{}: warning: the code takes values out of tensors, as item() and `if` do. Its "
             "program, and any proof of it, covers only this run's path:\n  {}\n",
             printable(path), program.substr(note, program.find('\n', note) - note)));
  }
  return program;
}

ProgramFile capture_program(const std::string& path, const TargetOptions& options) {
  return open_with(path, [&] {
    return parse_program(capture_text(path, options.python, 0), text("the capture of {}", path));
  });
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

void refuse_to_overwrite(const std::string& input_path, const std::string& output_path) {
  if (std::error_code missing; std::filesystem::equivalent(input_path, output_path, missing)) {
    fail<InputError>("{} is the input, which is never overwritten; choose another -o",
                     printable(output_path));
  }
}

void write_output(const std::string& path, const std::string& contents) {
  // A rename would put a file in the place of a link, a pipe or a device such as /dev/stdout.
  std::error_code missing;
  const std::filesystem::file_status found = std::filesystem::symlink_status(path, missing);
  if (std::filesystem::exists(found) && !std::filesystem::is_regular_file(found)) {
    if (std::ofstream file(path); !(file << contents << std::flush)) {
      fail<InputError>("cannot write {}: {}", printable(path), std::strerror(errno));
    }
    return;
  }
  try {
    write_whole_file(path, contents);
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
}

}  // namespace viewsmith::cli
