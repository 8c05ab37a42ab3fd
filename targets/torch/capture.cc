#include "targets/torch/capture.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

#include "core/printable_lines.h"
#include "core/spelling.h"
#include "targets/target.h"
#include "targets/torch/package.h"
#include "targets/worker/process.h"

namespace viewsmith::pytorch {
namespace {

constexpr double kCaptureSeconds = 600;

}  // namespace

Capture capture_file(const std::string& path, const CaptureOptions& options) {
  const std::string& python = options.python;
  if (!std::ifstream(path)) {
    fail<InputError>("{}: cannot read the file: {}", printable(path), std::strerror(errno));
  }
  // The package asks this executable which operators it knows.
  setenv("VIEWSMITH_BINARY", std::filesystem::read_symlink("/proc/self/exe").c_str(), 1);
  std::string folder;
  Process process([&](const std::string& scratch) {
    folder = scratch;
    return std::vector<std::string>{python,
                                    "-u",
                                    unpack_package(scratch, "viewsmith.capturing.command"),
                                    scratch,
                                    path,
                                    options.tensors_path,
                                    options.gradients ? "gradients" : "values",
                                    options.only_to_run ? "run" : "keep"};
  });
  const double seconds = options.timeout_seconds > 0 ? options.timeout_seconds : kCaptureSeconds;
  Deadline deadline(seconds);
  std::string verdict;
  const Process::Result ending = process.exchange({}, verdict, deadline);
  if (ending == Process::Result::TimedOut) {
    fail<InputError>("{}: the file still ran after {} s; --timeout gives it longer",
                     printable(path), seconds);
  }
  if (ending == Process::Result::Ended) {
    const std::string end = process.stop();
    const std::string output = process.take_output();
    if (output.find("No module named 'torch'") != std::string::npos) {
      fail<TargetError>("{} has no torch; name an interpreter that has with --python",
                        printable(python));
    }
    fail<TargetError>("{}: Python {} during the capture\n{}", printable(path), end,
                      printable_lines(output));
  }
  std::ostringstream result;
  result << std::ifstream(folder + "/result").rdbuf();
  if (!verdict.starts_with("captured")) {
    fail<InputError>("{}: {}", printable(path), printable_lines(result.str()));
  }
  Capture capture{.program = std::move(result).str(), .omissions = {}};
  std::ifstream omissions(folder + "/omissions");
  for (std::string line; std::getline(omissions, line);) {
    capture.omissions.push_back(printable(line));
  }
  return capture;
}

}  // namespace viewsmith::pytorch
