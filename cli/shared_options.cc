#include "cli/shared_options.h"

#include <charconv>

#include "cli/console.h"
#include "core/limits.h"
#include "core/spelling.h"
#include "core/text.h"
#include "fuzz/generator/generator.h"
#include "reports/known_file.h"

namespace viewsmith::cli {

void declare_target(Options& options, TargetOptions& target) {
  options.string("--target", "T",
                 "One of `viewsmith list targets`" +
                     (target.name.empty() ? "" : text(" (default: {})", target.name)),
                 target.name);
  options.strings("--fault", "NAME", "Plant one of `viewsmith list faults`; may be repeated",
                  target.faults);
  options.string("--python", "PATH",
                 text("A Python that has PyTorch, for torch targets (default: {})", target.python),
                 target.python);
  options.string("--device", "DEVICE",
                 text("Where torch targets put their tensors (default: {})", target.device),
                 target.device);
  options.flag("--dynamic", "Torch targets compile with dynamic shapes", target.dynamic);
  options.strings("--backend-option", "KEY=VALUE",
                  "An option of the backend or the plug-in; may be repeated",
                  target.backend_options);
  options.flag("--skip-inherited",
               "Much as --baseline torch-aot-eager, for Inductor and your backend",
               target.skip_inherited);
  options.seconds("--timeout", "How long one program may take before it counts as a hang",
                  target.timeout_seconds);
}

void declare_baseline(Options& options, TargetOptions& target) {
  // An unset variable in a CI script must not turn the gate into something else.
  const auto into = [](std::string& option) {
    return [&option](const std::string& value) {
      if (value.empty()) {
        fail<InputError>("the value is empty");
      }
      option = value;
    };
  };
  options.add("--baseline", "T", "Count only what this target gets right, and ours gets wrong",
              into(target.baseline));
  options.add("--baseline-python", "PATH",
              "The baseline's Python, such as one with the last release of your backend",
              into(target.baseline_python));
}

std::unique_ptr<Target> open_target(const TargetOptions& target) {
  std::unique_ptr<Target> made = make_target(target);
  const bool has_its_name = target.baseline.empty()
                                ? !target.baseline_python.empty() && !target.skip_inherited
                                : target.baseline == target.name;
  if (has_its_name && target.faults.empty() && target.backend_options.empty() &&
      (target.baseline_python.empty() || target.baseline_python == target.python)) {
    print_error("viewsmith: warning: the baseline is the target itself, so nothing can regress\n");
  }
  return made;
}

std::vector<std::string> target_flags(const TargetOptions& target, bool strict) {
  const TargetOptions defaults;
  std::vector<std::string> flags{"--target", target.name};
  const auto add = [&](bool is_given, std::initializer_list<std::string> words) {
    flags.insert(flags.end(), words.begin(), is_given ? words.end() : words.begin());
  };
  for (const std::string& fault : target.faults) {
    add(true, {"--fault", fault});
  }
  add(target.python != defaults.python, {"--python", target.python});
  add(target.device != defaults.device, {"--device", target.device});
  add(target.dynamic, {"--dynamic"});
  for (const std::string& option : target.backend_options) {
    add(true, {"--backend-option", option});
  }
  add(!target.baseline.empty(), {"--baseline", target.baseline});
  add(!target.baseline_python.empty(), {"--baseline-python", target.baseline_python});
  add(target.skip_inherited, {"--skip-inherited"});
  add(target.timeout_seconds > 0, {"--timeout", text("{}", target.timeout_seconds)});
  add(strict, {"--strict"});
  return flags;
}

void declare_min_passed(Options& options, std::optional<double>& percent) {
  const auto take = [&percent](const std::string& value) {
    const char* const end = value.data() + value.size() - (value.ends_with('%') ? 1 : 0);
    double number = -1;
    if (std::from_chars(value.data(), end, number).ptr != end || !(number >= 0 && number <= 100)) {
      fail<InputError>("{} is not a number from 0 to 100", quote(value));
    }
    percent = number;
  };
  options.add("--min-passed", "PERCENT",
              text("Exit 2 if fewer of the programs pass (default: {})", kDefaultMinPassed), take);
}

void declare_graph(Options& options, ReadOptions& read) {
  options.integer("--graph", "N", "Which graph of a log to read, from 1", read.graph, 1);
}

void declare_strict(Options& options, bool& strict) {
  options.flag("--strict", "Hold the target to everything, and not only to its contract", strict);
}

void declare_callers(Options& options, std::optional<int>& gradients, std::optional<int>& calls) {
  const auto into = [](std::optional<int>& percent) {
    return [&percent](const std::string& value) {
      percent = static_cast<int>(parse_integer(value, 0, 100));
    };
  };
  options.add(
      "--gradients", "PERCENT",
      text("Programs with a backward pass (fuzz: {}, or {} on external targets; generate: 0)",
           kUsualCallers.gradients, kExternalCallers.gradients),
      into(gradients));
  options.add(
      "--calls", "PERCENT",
      text("Programs that call forward twice (fuzz: {}, or {} on external targets; generate: 0)",
           kUsualCallers.calls, kExternalCallers.calls),
      into(calls));
}

void declare_max_elements(Options& options, int64_t& max_elements) {
  options.integer("--max-elements", "N",
                  text("Give every other program large tensors, of up to about N elements "
                       "(default: {}, all small)",
                       kUsualMaxElements),
                  max_elements, kUsualMaxElements, kLargestMaxElements);
}

void declare_max_visits(Options& options, int64_t& max_visits) {
  options.integer("--max-visits", "N",
                  text("The elements that one proof may visit (default: {})", max_visits),
                  max_visits, 1);
}

void declare_max_bytes(Options& options) {
  options.add("--max-bytes", "SIZE",
              text("The memory that one run may use (default: {}G)", kDefaultByteLimit >> 30),
              [](const std::string& value) { set_byte_limit(parse_bytes(value)); });
}

void declare_known(Options& options, std::vector<KnownEntry>& entries) {
  const auto take = [&entries](const std::string& path) {
    for (KnownEntry& entry : load_known_file(path)) {
      entries.push_back(std::move(entry));
    }
  };
  options.add("--known", "FILE", "Findings that do not fail the job; may be repeated", take)
      .repeatable = true;
}

}  // namespace viewsmith::cli
