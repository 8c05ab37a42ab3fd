#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <utility>
#include <vector>

namespace viewsmith::cli {

// One option or positional argument, as plain data: only command_line.cc includes CLI11, which is
// slow to compile.
struct Option {
  std::string names;       // "--seed", "-o,--output", or "FILE" for a positional argument
  std::string value_name;  // empty for a flag
  std::string help;
  bool required = false;
  bool repeatable = false;
  bool is_hidden = false;       // from help, since only viewsmith's own package gives it
  bool takes_the_rest = false;  // the first word that is no option, or -m, and all after it

  // Called with each value, and once with "" for a flag. Throws InputError for a bad one.
  std::function<void(const std::string&)> take;
};

// These throw InputError.
int64_t parse_integer(const std::string& value, int64_t least, int64_t most);
double parse_seconds(const std::string& value);  // "90", "1.5s", "10m", "2h"; above zero
int64_t parse_bytes(const std::string& value);   // "4096", "64K", "512M", "8G"

// What a command takes. Each method binds a variable, which keeps its value unless the option is
// given. The returned Option may be adjusted until the next one is added.
class Options {
 public:
  Option& add(std::string names, std::string value_name, std::string help,
              std::function<void(const std::string&)> take);

  Option& flag(std::string names, std::string help, bool& given);
  Option& string(std::string names, std::string value_name, std::string help, std::string& value);
  Option& strings(std::string names, std::string value_name, std::string help,
                  std::vector<std::string>& values);
  Option& seconds(std::string names, std::string help, double& value);
  Option& choice(std::string names, std::vector<std::string> choices, std::string help,
                 std::string& value);

  template <std::integral T>
  Option& integer(std::string names, std::string value_name, std::string help, T& value,
                  int64_t least = 0, int64_t most = kMost<T>) {
    return add(std::move(names), std::move(value_name), std::move(help),
               [&value, least, most](const std::string& given) {
                 value = static_cast<T>(parse_integer(given, least, most));
               });
  }

  const std::vector<Option>& all() const { return options_; }

 private:
  template <class T>
  static constexpr int64_t kMost =
      sizeof(T) < sizeof(int64_t) ? static_cast<int64_t>(std::numeric_limits<T>::max())
                                  : std::numeric_limits<int64_t>::max();

  std::vector<Option> options_;
};

}  // namespace viewsmith::cli
