#include "cli/program_files.h"

#include <strings.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <system_error>
#include <tuple>

#include "cli/console.h"
#include "core/spelling.h"
#include "oracle/listing.h"
#include "reference/reference.h"
#include "reports/files.h"

namespace viewsmith::cli {
namespace {

namespace fs = std::filesystem;

bool has_suffix(const fs::path& path, const char* suffix) {
  return strcasecmp(path.extension().c_str(), suffix) == 0;
}

bool has_python_suffix(const fs::path& path) { return has_suffix(path, ".py"); }

// In any encoding and spacing. A file that cannot be read may be one.
bool may_be_program(const fs::path& path) {
  try {
    std::string letters = read_whole_file(path.string());
    std::erase_if(letters, [](char byte) { return byte <= ' ' || byte > '~' || byte == '\\'; });
    const auto has = [&](const char* part) { return letters.find(part) != std::string::npos; };
    return has("defforward(") ? has("definputs(") || has("defmain(") || has("aten.")
                              : has("definputs(") && has("aten.");
  } catch (const InputError&) {
    return true;
  }
}

// Finds the programs in and below a folder. What cannot be read is listed too, so that opening it
// says why.
class FolderSearch {
 public:
  std::vector<std::string> below(const std::string& root) {
    pending_.emplace(false, 0, root);
    while (!pending_.empty()) {
      const auto [hidden, links, folder] = *pending_.begin();
      pending_.erase(pending_.begin());
      search(folder, links, hidden);
    }
    if (found_.empty()) {
      fail<InputError>("{}: the folder holds no *.py file", printable(root));
    }
    std::ranges::sort(found_);
    return std::move(found_);
  }

 private:
  void search(const fs::path& folder, int links, bool hidden) {
    std::error_code error;
    const fs::path real = fs::canonical(folder, error);
    if (!error && !searched_.insert(real).second) {
      return;
    }
    fs::directory_iterator entry(folder, error);
    for (; !error && entry != fs::end(entry); entry.increment(error)) {
      visit(entry->path(), links, hidden || entry->path().filename().string().starts_with('.'));
    }
    if (error) {
      fail<InputError>("{}: cannot read the folder: {}", printable(folder.string()),
                       error.message());
    }
  }

  void visit(const fs::path& path, int links, bool hidden) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    const auto holds = [&](const fs::path& folder, const char* name) {
      return fs::exists(folder / name, error);
    };
    const std::string name = path.filename().string();
    if (fs::is_directory(status)) {
      const bool is_tools = name == ".git" || name.starts_with(kStagedPrefix) ||
                            holds(path, "pyvenv.cfg") || holds(path, "conda-meta");
      if (!hidden || !is_tools) {
        pending_.emplace(hidden, links + (fs::is_symlink(path, error) ? 1 : 0), path);
      }
    } else if (!fs::exists(status)) {
      // A broken link may have led to a folder. Emacs locks a file with one.
      if ((has_python_suffix(path) || !path.has_extension()) && !name.starts_with(".#")) {
        found_.push_back(path.string());
      }
    } else if (has_python_suffix(path) ||
               (fs::is_symlink(path, error) && has_python_suffix(fs::canonical(path, error)))) {
      if (!fs::is_regular_file(status)) {
        fail<InputError>("{}: it is a pipe or a device, and no file", printable(path.string()));
      }
      const bool is_repro = name == "repro.py";
      const bool is_findings = is_repro && holds(path.parent_path(), "finding.json");
      if (!is_findings && (!(hidden || is_repro) || may_be_program(path))) {
        found_.push_back(path.string());
      }
    } else if (has_suffix(path, ".txt") && fs::is_regular_file(status) && may_be_program(path)) {
      found_.push_back(path.string());
    }
  }

  // By whether it is hidden and by the links on its way, so that each goes by its plainest name.
  std::set<std::tuple<bool, int, fs::path>> pending_;
  std::set<fs::path> searched_;
  std::vector<std::string> found_;
};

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

std::string capture_text(const std::string& path, const pytorch::CaptureOptions& options) {
  pytorch::Capture capture = pytorch::capture_file(path, options);
  for (const std::string& omission : capture.omissions) {
    print_error(text("{}: warning: {}\n", printable(path), omission));
  }
  return std::move(capture.program);
}

ProgramFile capture_program(const std::string& path, const std::string& python, bool for_proof) {
  const auto folder = std::make_shared<const TemporaryFolder>();
  // The prover takes neither a `main` nor a file of tensors.
  const pytorch::CaptureOptions options{
      .python = python,
      .tensors_path = for_proof ? "" : folder->path() + "/program.py.tensors",
      .gradients = !for_proof,
      .only_to_run = true};
  ProgramFile file = open_with(path, [&] {
    const std::string program = capture_text(path, options);
    write_whole_file(folder->path() + "/program.py", program);
    return parse_program(program, text("the capture of {}", path));
  });
  file.captured_in = folder;
  return file;
}

std::vector<std::string> expand_folders(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::error_code unreadable;  // open_program() will say why
    if (std::filesystem::is_directory(path, unreadable)) {
      const std::vector<std::string> below = FolderSearch().below(path);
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
