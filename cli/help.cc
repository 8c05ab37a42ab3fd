#include "cli/help.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "core/text.h"

namespace viewsmith::cli {
namespace {

constexpr size_t kWidestLabel = 26;
constexpr size_t kNarrowestText = 36;

struct HelpRow {
  std::string label;
  std::string help;
};

HelpRow help_flag_row() { return {"-h,--help", "Print this help and exit"}; }

// Of a command line, in which a space between quotes parts no words; or of prose.
std::vector<std::string> split_words(std::string_view line, bool is_command) {
  std::vector<std::string> words(1);
  bool is_quoted = false;
  for (const char letter : line) {
    is_quoted = is_quoted != (is_command && (letter == '\'' || letter == '"'));
    if (letter == ' ' && !is_quoted) {
      words.emplace_back();
    } else {
      words.back() += letter;
    }
  }
  return words;
}

// Goes on from `line`. A word that is too long for any line is left whole.
std::string fill_lines(std::string line, const std::vector<std::string>& words, size_t indent,
                       size_t width, std::string_view line_break = "\n") {
  std::string lines;
  for (const std::string& word : words) {
    if (&word == &words.front()) {
      line += word;
    } else if (line.size() + word.size() + line_break.size() <= width) {
      line += " " + word;
    } else {
      lines += std::exchange(line, std::string(indent, ' ') + word).append(line_break);
    }
  }
  return lines + line + "\n";
}

std::string help_paragraph(std::string_view prose, size_t width) {
  return fill_lines("", split_words(prose, false), 0, width);
}

// A label that leaves no room for its help has that on the next line.
std::string help_section(std::string_view title, const std::vector<HelpRow>& rows, size_t width) {
  size_t widest = 0;
  for (const HelpRow& row : rows) {
    widest = std::max(widest, row.label.size() <= kWidestLabel ? row.label.size() : 0);
  }
  const size_t column = widest > 0 && widest + 4 + kNarrowestText <= width ? widest + 4 : 6;
  std::string lines = rows.empty() ? "" : text("\n{}:\n", title);
  for (const HelpRow& row : rows) {
    std::string start = "  " + row.label;
    if (start.size() + 2 > column) {
      lines += std::exchange(start, "") + "\n";
    }
    start.resize(column, ' ');
    lines += fill_lines(start, split_words(row.help, false), column, width);
  }
  return lines;
}

}  // namespace

std::string overview_help(const std::vector<std::unique_ptr<Command>>& commands, size_t width) {
  std::vector<HelpRow> rows;
  rows.reserve(commands.size());
  for (const std::unique_ptr<Command>& command : commands) {
    rows.push_back({command->help().name, command->help().summary});
  }
  return help_paragraph(
             "Finds, explains and shrinks bugs in how tensor systems handle views and mutation.",
             width) +
         "Usage: viewsmith [OPTIONS] [COMMAND]\n" +
         help_section("Options", {help_flag_row(), {"--version", "Print the version and exit"}},
                      width) +
         help_section("Commands", rows, width) + "\n" +
         help_paragraph("`viewsmith COMMAND --help` shows a command's options and an example.",
                        width);
}

std::string command_help(Command& command, size_t width) {
  const CommandHelp help = command.help();
  Options options;
  command.declare(options);
  std::vector<std::string> usage{"Usage:", "viewsmith", help.name, "[OPTIONS]"};
  std::vector<HelpRow> arguments;
  std::vector<HelpRow> named{help_flag_row()};
  for (const Option& option : options.all()) {
    if (option.is_hidden) {
      continue;
    }
    if (option.names.starts_with('-')) {
      const std::string value = option.value_name.empty() ? "" : " " + option.value_name;
      named.push_back({option.names + value, option.help});
    } else {
      const std::string word = option.names + (option.repeatable ? "..." : "");
      usage.push_back(option.required ? word : text("[{}]", word));
      arguments.push_back({option.value_name, option.help});
    }
  }
  std::string page = help_paragraph(help.summary, width) + fill_lines("", usage, 4, width) +
                     help_section("Arguments", arguments, width) +
                     help_section("Options", named, width) +
                     (help.examples.size() == 1 ? "\nExample:\n" : "\nExamples:\n");
  for (const std::string& example : help.examples) {
    page += fill_lines("  ", split_words(example, true), 6, width, " \\\n");
  }
  return page;
}

}  // namespace viewsmith::cli
