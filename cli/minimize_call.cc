#include "cli/minimize_call.h"

#include <filesystem>
#include <string_view>
#include <vector>

#include "cli/console.h"
#include "cli/program_files.h"
#include "cli/python_child.h"
#include "core/spelling.h"
#include "reports/files.h"

namespace viewsmith::cli {

std::optional<std::string> backend_of(const TargetOptions& target) {
  constexpr std::string_view kPrefix = "torch-compile:";
  if (target.name.starts_with(kPrefix)) {
    return target.name.substr(kPrefix.size());
  }
  if (target.name == "torch-inductor" || target.name == "torch-aot-eager") {
    return target.name == "torch-inductor" ? "inductor" : "aot_eager";
  }
  return std::nullopt;
}

Exit minimize_call(const CallToMinimize& call, const TargetOptions& target) {
  read_whole_file(call.path);  // which says why it cannot, before Python starts
  std::vector<std::string> words{"--path=" + call.path,
                                 "--backend=" + backend_of(target).value_or("")};
  for (const std::string& option : target.backend_options) {
    words.push_back("--option=" + option);
  }
  words.insert(words.end(), target.dynamic ? 1 : 0, "--dynamic");
  words.insert(words.end(), call.out.empty() ? 0 : 1, "--out=" + call.out);
  words.insert(words.end(), call.seconds > 0 ? 1 : 0, text("--seconds={}", call.seconds));
  std::string program;
  const int status = run_python(
      target.python, "viewsmith.watching.captured", words, [&](const std::string& folder) {
        const std::string answer = folder + "/program";
        program = std::filesystem::exists(answer) ? read_whole_file(answer) : "";
      });
  if (program.empty() && status == static_cast<int>(Exit::BadInput)) {
    return Exit::BadInput;
  }
  if (program.empty()) {
    fail<TargetError>("{} was not minimized: Python ended with status {}", printable(call.path),
                      status);
  }
  call.output_path.empty() ? print(program) : write_output(call.output_path, program);
  return Exit::Clean;
}

}  // namespace viewsmith::cli
