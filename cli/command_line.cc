#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <span>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/help.h"
#include "core/errors.h"
#include "core/spelling.h"

namespace viewsmith::cli {
namespace {

void add_option(CLI::App& app, const Option& option) {
  if (option.value_name.empty()) {
    app.add_flag_callback(option.names, [take = option.take] { take(""); });
    return;
  }
  const auto take_all = [option](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) {
        option.take(value);
      }
    } catch (const InputError& error) {
      throw CLI::ValidationError(option.names, error.what());
    }
    return true;
  };
  CLI::Option* added = app.add_option(option.names, CLI::callback_t(take_all));
  added->required(option.required);
  const bool positional = added->get_positional();
  if (option.repeatable) {
    // `--fault A FILE` must leave FILE alone, so only a positional argument takes several values.
    added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    if (positional) {
      added->expected(1, -1)->allow_extra_args();
    }
  }
}

void add_command(CLI::App& app, Command& command) {
  CLI::App* added = app.add_subcommand(command.help().name);
  Options options;
  command.declare(options);
  for (const Option& option : options.all()) {
    add_option(*added, option);
  }
}

Command* find_command(const std::vector<std::unique_ptr<Command>>& commands,
                      const std::string& name) {
  for (const std::unique_ptr<Command>& command : commands) {
    if (command->help().name == name) {
      return command.get();
    }
  }
  return nullptr;
}

std::string unknown_command(const CLI::App& app, const std::string& typed) {
  std::vector<std::string_view> names;
  for (const CLI::App* command : app.get_subcommands(nullptr)) {
    names.push_back(command->get_name());
  }
  return text("unknown command {}{}", quote(typed), did_you_mean(typed, names));
}

// Hands another program's command line to its option unread, and gives how many words come before.
int give_away_the_rest(Command& command, int argc, const char* const* argv) {
  Options options;
  command.declare(options);
  const auto rest = std::ranges::find_if(options.all(), &Option::takes_the_rest);
  if (rest == options.all().end()) {
    return argc;
  }
  int end = 2;
  for (; end < argc; ++end) {
    const std::string_view word = argv[end];
    if (!word.starts_with('-') || word == "-m" || word == "--") {
      break;
    }
    const auto named = std::ranges::find(options.all(), word, &Option::names);
    end += named != options.all().end() && !named->value_name.empty() ? 1 : 0;
  }
  const bool is_marked = end < argc && std::string_view(argv[end]) == "--";
  for (int position = end + (is_marked ? 1 : 0); position < argc; ++position) {
    rest->take(argv[position]);
  }
  return std::min(end, argc);
}

// CLI11 would take the next word for the value of `--option=`, as an unset variable leaves it.
std::vector<std::string> reversed_words(int argc, const char* const* argv) {
  std::vector<std::string> words;
  bool are_options = true;
  for (const std::string_view word : std::span(argv, argc).subspan(1)) {
    are_options = are_options && word != "--";
    if (are_options && word.starts_with("--") && word.find('=') == word.size() - 1) {
      words.emplace_back(word.substr(0, word.size() - 1));
      words.emplace_back();
    } else {
      words.emplace_back(word);
    }
  }
  std::ranges::reverse(words);
  return words;
}

}  // namespace

Command* choose_command(const std::vector<std::unique_ptr<Command>>& commands, int argc,
                        const char* const* argv) {
  CLI::App app("", "viewsmith");
  app.set_version_flag("--version", std::string("viewsmith ") + VIEWSMITH_VERSION);
  app.require_subcommand(0, 1);
  for (const std::unique_ptr<Command>& command : commands) {
    add_command(app, *command);
  }
  const std::string first = argc > 1 ? argv[1] : "";
  Command* chosen = find_command(commands, first);
  if (chosen == nullptr && !first.starts_with('-')) {
    fail<InputError>("{}\n\n{}", first.empty() ? "no command given" : unknown_command(app, first),
                     overview_help(commands, columns(STDERR_FILENO)));
  }
  try {
    app.parse(reversed_words(chosen ? give_away_the_rest(*chosen, argc, argv) : argc, argv));
  } catch (const CLI::CallForHelp&) {
    const size_t width = columns(STDOUT_FILENO);
    print(chosen ? command_help(*chosen, width) : overview_help(commands, width));
    return nullptr;
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    fail<InputError>("{}\nSee `viewsmith {}--help`.", error.what(), chosen ? first + " " : "");
  }
  if (chosen == nullptr) {
    fail<InputError>("the command comes first\nSee `viewsmith --help`.");
  }
  return chosen;
}

}  // namespace viewsmith::cli
