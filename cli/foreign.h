#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/program_files.h"
#include "targets/registry.h"

// Programs whose calls or dtypes the reference does not know. The embedded Python package checks
// and shrinks them, with PyTorch eager as the oracle. See docs/capture.md.
namespace viewsmith::cli {

struct ForeignProgram {
  std::string path;    // as the user named it
  std::string beside;  // a path in the folder that holds its tensors
  std::string text;

  // It is opaque to the reference, or viewsmith wrote it. Otherwise it may just have a mistake.
  bool is_sure = false;
  bool lacks_an_operator = false;  // it calls a custom one that it does not define

  // Why the reference leaves a capture's result open, if it does. Then only a pass counts.
  std::string undefined;
};

// Nothing if the reference runs the file, or if nothing in it is foreign.
std::optional<ForeignProgram> find_foreign(const ProgramFile& file, const ReadOptions& read);

struct ForeignOptions {
  TargetOptions target;
  bool strict = false;
  std::vector<std::string> imports;
};

// --import
void declare_imports(Options& options, std::vector<std::string>& imports);

// Nothing if the target takes foreign calls.
std::optional<std::string> why_no_foreign_calls(const TargetOptions& target);

// Prints the verdict, and gives its name.
std::string check_foreign(const ForeignProgram& program, const ForeignOptions& options, bool json);

// `words` are further options of python/viewsmith/foreign/command.py.
Exit minimize_foreign(const ForeignProgram& program, const ForeignOptions& options,
                      const std::vector<std::string>& words);

}  // namespace viewsmith::cli
