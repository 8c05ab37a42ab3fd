#include "cli/foreign.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "cli/console.h"
#include "cli/python_child.h"
#include "core/program/fx/transcript.h"
#include "core/program/opaque_calls.h"
#include "core/program/syntax/names.h"
#include "core/spelling.h"
#include "fuzz/minimizer/command_predicate.h"
#include "reports/files.h"
#include "targets/external.h"

namespace viewsmith::cli {
namespace {

constexpr std::string_view kForeignMark = "# viewsmith: foreign";

constexpr std::array<std::string_view, 11> kForeignSpellings{"torch.complex",
                                                             "torch.cfloat",
                                                             "torch.cdouble",
                                                             "torch.chalf",
                                                             "torch.uint16",
                                                             "torch.uint32",
                                                             "torch.uint64",
                                                             "torch.float8",
                                                             "torch.load",
                                                             "torch.ops.prims.",
                                                             "torch.ops.higher_order.while_loop"};

// Every name in the code, with its dots.
std::vector<std::string> dotted_names(const std::string& source) {
  std::vector<std::string> names;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    line.resize(std::min(line.find('#'), line.size()));
    std::ranges::replace_if(
        line, [](char each) { return each != '.' && !syntax::is_name_character(each); }, ' ');
    std::istringstream words(line);
    for (std::string word; words >> word;) {
      if (word.starts_with("torch.") || word.starts_with("aten.")) {
        names.push_back(word.starts_with("torch.ops.aten.") ? word.substr(word.find("aten."))
                                                            : word);
      }
    }
  }
  return names;
}

bool is_foreign_name(std::string_view name) {
  constexpr std::string_view kAten = "aten.";
  if (name.starts_with(kAten)) {
    name.remove_prefix(kAten.size());
    return !name.starts_with("_print") && find_operator(name) == nullptr &&
           find_overloads(name).empty();
  }
  return std::ranges::any_of(kForeignSpellings,
                             [&](std::string_view each) { return name.starts_with(each); });
}

bool is_undefined_operator(std::string_view name, const std::string& source) {
  constexpr std::string_view kOps = "torch.ops.";
  if (!name.starts_with(kOps)) {
    return false;
  }
  name.remove_prefix(kOps.size());
  const std::string_view space = name.substr(0, name.find('.'));
  name.remove_prefix(std::min(space.size() + 1, name.size()));
  return space != "aten" && space != "higher_order" && space != "prims" &&
         source.find(text("{}::{}", space, name.substr(0, name.find('.')))) == std::string::npos;
}

int run_foreign(std::string_view command, const ForeignProgram& program,
                const ForeignOptions& options, std::vector<std::string> words,
                const TemporaryFolder& folder) {
  const TargetOptions& target = options.target;
  write_whole_file(folder.path() + "/text", program.text);
  words.insert(words.end(),
               {std::string(command), "--path=" + program.path, "--beside=" + program.beside,
                text("--text={}/text", folder.path()), "--target=" + target.name});
  const auto add = [&](bool is_given, const std::string& word) {
    words.insert(words.end(), is_given ? 1 : 0, word);
  };
  add(target.dynamic, "--dynamic");
  add(options.strict, "--strict");
  add(target.timeout_seconds > 0, text("--timeout={}", target.timeout_seconds));
  for (const std::string& option : target.backend_options) {
    add(true, "--option=" + option);
  }
  for (const std::string& module : options.imports) {
    add(true, "--module=" + module);
  }
  const std::string baseline = target.skip_inherited ? "torch-aot-eager" : target.baseline;
  if (target.baseline_python.empty() && is_torch_target(baseline)) {
    add(true, "--baseline=" + baseline);
  } else if (target.has_baseline()) {
    print_error(
        text("viewsmith: warning: {} has foreign calls, so a baseline counts only if it is a "
             "torch target in the same Python\n",
             printable(program.path)));
  }
  return run_python(target.python, "viewsmith.foreign.command", words);
}

}  // namespace

std::optional<ForeignProgram> find_foreign(const ProgramFile& file, const ReadOptions& read) {
  const bool is_opaque = unsupported_as_opaque(file.program, file.expected).has_value();
  const bool is_open = file.captured_in && !is_opaque && file.expected.status == Status::Undefined;
  if (!is_opaque && !is_open && file.expected.status != Status::Invalid) {
    return std::nullopt;
  }
  ForeignProgram program{.path = file.path,
                         .beside = file.captured_in ? file.captured_path() : file.path};
  try {
    if (std::error_code ignored; !std::filesystem::is_regular_file(program.beside, ignored)) {
      return std::nullopt;  // a pipe cannot be read twice
    }
    program.text = fx::transcribe(read_whole_file(program.beside), file.path, read.graph);
  } catch (const InputError&) {
    return std::nullopt;
  }
  const std::vector<std::string> names = dotted_names(program.text);
  program.is_sure = is_opaque || program.text.find(kForeignMark) != std::string::npos;
  program.lacks_an_operator = std::ranges::any_of(
      names, [&](const std::string& name) { return is_undefined_operator(name, program.text); });
  program.undefined = is_open ? file.expected.message : "";
  if (program.is_sure || is_open || program.lacks_an_operator ||
      std::ranges::any_of(names, is_foreign_name)) {
    return program;
  }
  return std::nullopt;
}

void declare_imports(Options& options, std::vector<std::string>& imports) {
  options.strings("--import", "MODULE",
                  "RUN this module or .py file first, for the custom operators that it defines; "
                  "may be repeated",
                  imports);
}

std::optional<std::string> why_no_foreign_calls(const TargetOptions& target) {
  if (!is_torch_target(target.name)) {
    return "only PyTorch knows the values of foreign calls; choose a target such as --target "
           "torch-inductor";
  }
  if (target.device != "cpu") {
    return "a program with foreign calls runs only on the CPU";
  }
  return std::nullopt;
}

std::string check_foreign(const ForeignProgram& program, const ForeignOptions& options, bool json) {
  const TemporaryFolder folder;
  const std::string answer = folder.path() + "/answer";
  std::vector<std::string> words{"--answer=" + answer};
  words.insert(words.end(), json ? 1 : 0, "--json");
  words.push_back("--undefined=" + program.undefined);
  const int status = run_foreign("check", program, options, words, folder);
  if (status == static_cast<int>(Exit::BadInput)) {
    fail<InputError>("{} was not checked", printable(program.path));
  }
  std::string verdict;
  if (status != 0 || !(std::ifstream(answer) >> verdict)) {
    fail<TargetError>("{} was not checked: Python ended with status {}", printable(program.path),
                      status);
  }
  return verdict;
}

Exit minimize_foreign(const ForeignProgram& program, const ForeignOptions& options,
                      const std::vector<std::string>& words) {
  const int status = run_foreign("minimize", program, options, words, TemporaryFolder());
  return status == 0                                  ? Exit::Clean
         : status == static_cast<int>(Exit::BadInput) ? Exit::BadInput
                                                      : Exit::Failure;
}

}  // namespace viewsmith::cli
