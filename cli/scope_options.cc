#include "cli/scope_options.h"

#include <algorithm>

#include "cli/console.h"
#include "core/errors.h"
#include "core/spelling.h"

namespace viewsmith::cli {
namespace {

std::vector<std::string> split_names(const std::string& list) {
  std::vector<std::string> names;
  for (size_t start = 0; start <= list.size();) {
    const size_t end = std::min(list.find(',', start), list.size());
    std::string name = list.substr(start, end - start);
    name.erase(name.find_last_not_of(' ') + 1);
    name.erase(0, name.find_first_not_of(' '));
    if (name.empty()) {
      fail<InputError>("{} has an empty name; give names with commas between them", quote(list));
    }
    names.push_back(std::move(name));
    start = end + 1;
  }
  return names;
}

// Each name is looked up as its option is met, so that the error names the option.
template <class Set>
auto into_names(std::vector<std::string>& names) {
  return [&names](const std::string& list) {
    const std::vector<std::string> given = split_names(list);
    Set::named(given);
    names.insert(names.end(), given.begin(), given.end());
  };
}

OperatorSet generated_set() {
  OperatorSet generated =
      OperatorSet::named({"custom", "cond", "while_loop", "autograd_function", "_print"});
  for (const Operator& op : generated_operators()) {
    generated.add(op);
  }
  return generated;
}

std::string first_names(const std::vector<std::string>& names) {
  constexpr size_t kMost = 12;
  std::string listed;
  for (size_t i = 0; i < std::min(names.size(), kMost); ++i) {
    listed += (i == 0 ? "" : ", ") + names[i];
  }
  return names.size() > kMost ? text("{} and {} more", listed, names.size() - kMost) : listed;
}

}  // namespace

void ScopeOptions::declare(Options& options) {
  options
      .add("--only-ops", "NAMES", "Call only these, such as add_,select,'slice*',mul.Tensor",
           into_names<OperatorSet>(only_ops_))
      .repeatable = true;
  options
      .add("--skip-ops", "NAMES", "Never call these, such as '_foreach_*,*.out'",
           into_names<OperatorSet>(skip_ops_))
      .repeatable = true;
  options
      .add("--dtypes", "NAMES", "Use only these, such as float32,'int*', beside constant indices",
           into_names<DTypeSet>(dtypes_))
      .repeatable = true;
  options.flag("--plain-inputs", "Make each input contiguous, and alone in its storage",
               plain_inputs_);
}

std::vector<std::string> ScopeOptions::flags() const {
  std::vector<std::string> flags(plain_inputs_ ? 1 : 0, "--plain-inputs");
  const auto add = [&](std::string_view flag, const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      flags.push_back(text("{}={}", flag, value));
    }
  };
  add("--only-ops", only_ops_);
  add("--skip-ops", skip_ops_);
  add("--dtypes", dtypes_);
  return flags;
}

Scope ScopeOptions::scope() const {
  return {.operators = (only_ops_.empty() ? OperatorSet::all() : only_operators(only_ops_)) -
                       OperatorSet::named(skip_ops_),
          .dtypes = dtypes_.empty() ? DTypeSet::all() : DTypeSet::named(dtypes_),
          .plain_inputs = plain_inputs_};
}

void ScopeOptions::check(GeneratorOptions generator, const Contract& contract) const {
  check_names(contract.scope);
  if (scope().is_everything()) {
    return;
  }
  generator.scope = contract.scope_within(scope());
  require_programs(generator);
  warn_of_unused_names(generator);
}

void ScopeOptions::check_names(const Scope& declared) const {
  const OperatorSet generated = generated_set() - OperatorSet{&literal_operator()};
  for (const std::string& name : only_ops_) {
    const OperatorSet named = OperatorSet::named({name});
    const OperatorSet wanted = named & generated;
    if (wanted.empty() && !named.has(literal_operator())) {
      fail<InputError>("--only-ops: the generator never calls {}; leave it out", quote(name));
    }
    if (!wanted.empty() && (wanted & declared.operators).empty()) {
      fail<InputError>("--only-ops: the target's profile leaves out {}; it takes {}", quote(name),
                       first_names((declared.operators & generated).names()));
    }
  }
  if (!skip_ops_.empty() && (scope().operators & generated).empty()) {
    fail<InputError>("--skip-ops leaves no operator{}; skip fewer",
                     only_ops_.empty() ? "" : " of --only-ops");
  }
  for (const std::string& name : dtypes_) {
    if ((DTypeSet::named({name}) & declared.dtypes).empty()) {
      fail<InputError>("--dtypes: the target's profile leaves out {}; it takes {}", quote(name),
                       first_names(declared.dtypes.names()));
    }
  }
}

// Otherwise `--only-ops add_,bitwise_and --dtypes float32` would pass, and seem to cover both.
void ScopeOptions::warn_of_unused_names(GeneratorOptions generator) const {
  constexpr size_t kMostNames = 32;  // of more, a sample would miss some by chance
  constexpr uint64_t kSamples = 400;
  if (only_ops_.size() > kMostNames) {
    return;
  }
  generator.ops = std::min(generator.ops, GeneratorOptions{}.ops);
  generator.max_elements = kUsualMaxElements;
  generator.records = true;
  std::vector<std::pair<std::string, OperatorSet>> unused;
  unused.reserve(only_ops_.size());
  for (const std::string& name : only_ops_) {
    unused.emplace_back(name, OperatorSet::named({name}));
  }
  for (uint64_t index = 0; index < kSamples && !unused.empty(); ++index) {
    const Generated sample = generate(0, index, generator);
    const OperatorSet called = usage_of(sample.program, sample.expected).operators;
    std::erase_if(unused, [&](const auto& each) { return !(each.second & called).empty(); });
  }
  for (const auto& [name, operators] : unused) {
    print_error(
        text("viewsmith: warning: none of {} sample programs calls {}; it may need other dtypes, "
             "other operators or --mechanisms\n",
             kSamples, quote(name)));
  }
}

}  // namespace viewsmith::cli
