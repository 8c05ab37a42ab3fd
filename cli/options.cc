#include "cli/options.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

#include "core/errors.h"

namespace viewsmith::cli {
namespace {

struct Unit {
  std::string_view suffix;
  double factor = 1;
};

// A positive number, directly followed by one of the units.
std::optional<double> parse_quantity(const std::string& value, std::initializer_list<Unit> units) {
  const char* end = value.data() + value.size();
  double number = 0;
  const auto [rest, error] = std::from_chars(value.data(), end, number);
  if (error != std::errc() || !std::isfinite(number) || number <= 0) {
    return std::nullopt;
  }
  for (const Unit& unit : units) {
    if (unit.suffix == std::string_view(rest, end)) {
      return number * unit.factor;
    }
  }
  return std::nullopt;
}

}  // namespace

int64_t parse_integer(const std::string& value, int64_t least, int64_t most) {
  const char* end = value.data() + value.size();
  int64_t number = 0;
  const auto [rest, error] = std::from_chars(value.data(), end, number);
  if (error != std::errc() || rest != end || number < least || number > most) {
    fail<InputError>("expected a whole number from {} to {}, but got `{}`", least, most, value);
  }
  return number;
}

double parse_seconds(const std::string& value) {
  constexpr double kYear = 365 * 86400.0;
  const std::optional<double> seconds =
      parse_quantity(value, {{""}, {"ms", 1e-3}, {"s"}, {"m", 60}, {"min", 60}, {"h", 3600}});
  if (!seconds || *seconds > kYear) {
    fail<InputError>(
        "expected a time above zero and up to a year, such as 90s, 10m or 2h, but got `{}`", value);
  }
  return *seconds;
}

int64_t parse_bytes(const std::string& value) {
  const std::optional<double> bytes =
      parse_quantity(value, {{""}, {"K", 0x1p10}, {"M", 0x1p20}, {"G", 0x1p30}, {"T", 0x1p40}});
  if (!bytes || *bytes < 1 || *bytes > 0x1p50) {
    fail<InputError>("expected a size up to 1024T, such as 4096, 512M or 8G, but got `{}`", value);
  }
  return static_cast<int64_t>(*bytes);
}

Option& Options::add(std::string names, std::string value_name, std::string help,
                     std::function<void(const std::string&)> take) {
  options_.push_back({.names = std::move(names),
                      .value_name = std::move(value_name),
                      .help = std::move(help),
                      .take = std::move(take)});
  return options_.back();
}

Option& Options::flag(std::string names, std::string help, bool& given) {
  return add(std::move(names), "", std::move(help), [&given](const std::string&) { given = true; });
}

Option& Options::string(std::string names, std::string value_name, std::string help,
                        std::string& value) {
  return add(std::move(names), std::move(value_name), std::move(help),
             [&value](const std::string& given) { value = given; });
}

Option& Options::strings(std::string names, std::string value_name, std::string help,
                         std::vector<std::string>& values) {
  Option& option = add(std::move(names), std::move(value_name), std::move(help),
                       [&values](const std::string& given) { values.push_back(given); });
  option.repeatable = true;
  return option;
}

Option& Options::seconds(std::string names, std::string help, double& value) {
  return add(std::move(names), "TIME", std::move(help),
             [&value](const std::string& given) { value = parse_seconds(given); });
}

Option& Options::choice(std::string names, std::vector<std::string> choices, std::string help,
                        std::string& value) {
  std::string listed;
  for (const std::string& each : choices) {
    listed += listed.empty() ? each : "|" + each;
  }
  return add(std::move(names), listed, std::move(help),
             [&value, listed, choices = std::move(choices)](const std::string& given) {
               if (std::ranges::find(choices, given) == choices.end()) {
                 fail<InputError>("expected {}, but got `{}`", listed, given);
               }
               value = given;
             });
}

}  // namespace viewsmith::cli
