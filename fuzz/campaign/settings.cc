#include "fuzz/campaign/settings.h"

#include <algorithm>
#include <vector>

#include "core/program/printer.h"
#include "core/spelling.h"
#include "fuzz/campaign/coverage.h"
#include "reports/files.h"
#include "targets/isolation/processors.h"

namespace viewsmith::campaign {
namespace {

constexpr double kDefaultSeconds = 10;

// One spelling for all the flags that choose this scope.
std::vector<std::string> scope_flags(const Scope& scope) {
  std::vector<std::string> flags;
  const auto add = [&](const char* flag, const std::vector<std::string>& names) {
    std::string list;
    for (const std::string& name : names) {
      list += (list.empty() ? "" : ",") + name;
    }
    flags.insert(flags.end(), {flag, list});
  };
  const OperatorSet skipped = OperatorSet::all() - scope.operators;
  if (skipped.size() > scope.operators.size()) {
    add("--only-ops", (scope.operators - OperatorSet{&literal_operator()}).names());
    if (skipped.has(literal_operator())) {
      add("--skip-ops", {member_name(literal_operator())});
    }
  } else if (!skipped.empty()) {
    add("--skip-ops", skipped.names());
  }
  if (scope.dtypes != DTypeSet::all()) {
    add("--dtypes", scope.dtypes.names());
  }
  if (scope.plain_inputs) {
    flags.emplace_back("--plain-inputs");
  }
  return flags;
}

// With the seed and the shard, these make a campaign what it is.
std::vector<std::string> setting_flags(const Summary& summary) {
  std::vector<std::string> flags = summary.target_flags;
  flags.insert(flags.end(),
               {"--ops", text("{}", summary.ops), "--mechanisms", text("{}", summary.mechanisms),
                "--candidates", text("{}", summary.candidates)});
  if (summary.max_elements > kUsualMaxElements) {
    flags.insert(flags.end(), {"--max-elements", text("{}", summary.max_elements)});
  }
  flags.insert(flags.end(), summary.scope_flags.begin(), summary.scope_flags.end());
  return flags;
}

std::string settings_text(const Summary& summary, const std::vector<std::string>& further = {}) {
  std::vector<std::string> words = setting_flags(summary);
  if (summary.requires_gradients) {
    words.insert(words.end(), {"--gradients", text("{}", summary.gradients)});
  }
  if (summary.requires_calls) {
    words.insert(words.end(), {"--calls", text("{}", summary.calls)});
  }
  words.insert(words.end(), further.begin(), further.end());
  return printable(shell_command(words));
}

// One campaign may run on several machines.
std::vector<std::string> without_local_flags(std::vector<std::string> flags) {
  for (const char* local : {"--python", "--timeout"}) {
    const auto found = std::ranges::find(flags, local);
    flags.erase(found, found + std::min<ptrdiff_t>(flags.end() - found, 2));
  }
  if (const auto found = std::ranges::find(flags, "--baseline-python"); flags.end() - found > 1) {
    flags.erase(found + 1);  // that there is one still counts
  }
  return flags;
}

bool have_same_settings(const Summary& a, const Summary& b) {
  return a.target == b.target &&
         without_local_flags(setting_flags(a)) == without_local_flags(setting_flags(b));
}

// A campaign that is resumed keeps its shares, which an earlier release had at 0.
void choose_callers(CampaignOptions& options, const Target& target,
                    const std::optional<Summary>& earlier) {
  Scope scope = target.contract().scope & options.scope;
  for (const Contract::Exclusion& exclusion : target.contract().unsupported) {
    if (!options.strict) {
      scope.barred.add(exclusion.trait);
    }
  }
  // --strict sets the contract aside, but cannot make a worker run what it does not know.
  const Profile* profile = target.profile();
  if (profile != nullptr && !profile->callers) {
    scope.barred.add(Trait::Main);
  }
  const bool shows_gradients = profile == nullptr || profile->shows.gradients;
  const bool has_gradients = shows_gradients && admits_gradients(scope);
  if (options.gradients > 0 && !has_gradients) {
    fail<InputError>("--gradients: {}; leave the option out, or give it 0",
                     admits_gradients(options.scope)
                         ? text("the profile of {} has no gradients", printable(target.name()))
                         : "only a float tensor has a gradient, and --dtypes allows none");
  }
  if (options.calls > 0 && !admits_calls(scope)) {
    fail<InputError>(
        "--calls: the profile of {} has no second call; leave the option out, or give it 0",
        printable(target.name()));
  }
  if (earlier) {
    options.usual_callers = {earlier->gradients, earlier->calls};
  } else if (!options.prove) {
    const CallerShares usual = target.is_external() ? kExternalCallers : kUsualCallers;
    options.usual_callers = {has_gradients ? usual.gradients : 0,
                             admits_calls(scope) ? usual.calls : 0};
  }
}

std::string fingerprint_of(const GeneratorOptions& options) {
  constexpr uint64_t kSamples = 32;
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a, since std::hash differs between libraries
  for (uint64_t index = 0; index < kSamples; ++index) {
    for (const char letter : print_program(generate(0, index, options).program)) {
      hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001b3;
    }
  }
  return text("{:016x}", hash);
}

}  // namespace

CampaignOptions with_defaults(CampaignOptions options, const Target& target,
                              const std::optional<Summary>& earlier) {
  const bool is_slow = target.is_external();
  const auto choose = [](auto& option, auto value) { option = option > 0 ? option : value; };
  choose(options.ops, is_slow ? 8 : GeneratorOptions{}.ops);
  options.mechanisms = options.mechanisms.value_or(is_slow ? 0 : GeneratorOptions{}.mechanisms);
  choose_callers(options, target, earlier);
  choose(options.candidates, target.batch_size() > 1 ? 16 : 2);
  choose(options.pack, target.batch_size());
  options.pack = target.batch_size() > 1 ? options.pack : 1;
  // Each worker of a framework takes hundreds of megabytes.
  choose(options.jobs, is_slow ? std::min(count_processors(), 4) : count_processors());
  choose(options.timeout_seconds, 1 + 1e-3 * options.ops * options.statement_cost());
  if (!options.runs && !options.seconds) {
    options.runs = earlier ? earlier->runs : std::nullopt;
    options.seconds = earlier ? earlier->time_limit : kDefaultSeconds;
    options.awaits_first_answer = !earlier;
    options.only_minimizes =
        earlier && earlier->ending == Summary::Ending::Finished && earlier->unsorted > 0;
  }
  return options;
}

Summary empty_summary(const CampaignOptions& options, const std::string& target,
                      const std::string& folder) {
  return {.target = target,
          .target_flags = options.target_flags,
          .scope_flags = scope_flags(options.scope),
          .seed = options.seed,
          .ops = options.ops,
          .mechanisms = options.generator().mechanisms,
          .gradients = options.generator().gradients,
          .calls = options.generator().calls,
          .max_elements = options.max_elements,
          .candidates = options.candidates,
          .shard = options.shard,
          .shards = options.shards,
          .runs = options.runs,
          .time_limit = options.seconds,
          .min_passed = options.min_passed,
          .requires_gradients = options.gradients > 0,
          .requires_calls = options.calls > 0,
          .folder = folder,
          .coverage = empty_coverage()};
}

const std::string& generator_fingerprint(const Summary& summary) {
  if (summary.gradients == 0 && summary.calls == 0) {
    static const std::string plain = fingerprint_of({});
    return plain;
  }
  static const std::string with_callers = fingerprint_of({.gradients = 30, .calls = 30});
  return with_callers;
}

// The shares of callers count only if they were asked for, since releases differ in their defaults.
void require_same_settings(const Summary& a, const Summary& b) {
  const bool gradients_differ =
      (a.requires_gradients || b.requires_gradients) && a.gradients != b.gradients;
  const bool calls_differ = (a.requires_calls || b.requires_calls) && a.calls != b.calls;
  if (!have_same_settings(a, b) || gradients_differ || calls_differ) {
    fail<InputError>("these campaigns differ in more than seed and shard:\n  {}: {}\n  {}: {}",
                     printable(a.folder), settings_text(a), printable(b.folder), settings_text(b));
  }
}

// The command is shown and not run: a folder may have come from anyone, and a target can be any
// command.
void require_same_programs(const Summary& earlier, const Summary& now) {
  if (!earlier.parts.empty()) {
    fail<InputError>("{} was made by `merge`; resume its parts, and merge them again",
                     printable(earlier.folder));
  }
  if (have_same_settings(earlier, now) && earlier.seed == now.seed && earlier.shard == now.shard &&
      earlier.shards == now.shards && earlier.gradients == now.gradients &&
      earlier.calls == now.calls) {
    return;
  }
  const std::vector<std::string> part{"--seed",  text("{}", earlier.seed),
                                      "--shard", text("{}/{}", earlier.shard, earlier.shards),
                                      "--out",   earlier.folder};
  fail<InputError>(
      "{} holds a campaign with other options. To go on with it:\n  viewsmith fuzz {} --resume",
      printable(earlier.folder), settings_text(earlier, part));
}

}  // namespace viewsmith::campaign
