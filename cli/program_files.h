#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/observation.h"
#include "core/program/parser.h"
#include "fuzz/minimizer/command_predicate.h"
#include "targets/torch/capture.h"

namespace viewsmith::cli {

// A file, and what the reference makes of it.
struct ProgramFile {
  std::string path;
  Program program;       // empty if the file could not be read
  Observation expected;  // unless ok, its message starts with the path and the place

  // For a capture: the folder that holds its text and its large tensors.
  std::shared_ptr<const TemporaryFolder> captured_in;
  std::string captured_path() const { return captured_in->path() + "/program.py"; }
};

// A bad file is Invalid, and no exception, so that the files after it still run.
ProgramFile open_program(const std::string& path, const ReadOptions& options = {});

// Runs a file of ordinary PyTorch code, and gives the text of its program. Warns of whatever that
// leaves out. Throws InputError.
std::string capture_text(const std::string& path, const pytorch::CaptureOptions& options);

// open_program() for ordinary PyTorch code, which is run.
ProgramFile capture_program(const std::string& path, const std::string& python, bool for_proof);

// Replaces each folder by the *.py files in and below it, in order of their paths, following
// links. A finding's repro.py is left out, and so is any other repro.py or hidden file that does
// not look like a program. Throws InputError for a folder that has none.
std::vector<std::string> expand_folders(const std::vector<std::string>& paths);

// For a command's -o. Both throw InputError.
void refuse_to_overwrite(const std::string& input_path, const std::string& output_path);
void write_output(const std::string& path, const std::string& contents);

}  // namespace viewsmith::cli
