#include "oracle/listing.h"

#include <algorithm>
#include <utility>

#include "core/program/printer.h"
#include "core/spelling.h"

namespace viewsmith {
namespace {

bool is_located(const Function& function) {
  return std::ranges::all_of(function.body,
                             [](const Statement& each) { return each.location.line > 0; });
}

}  // namespace

Listing::Listing(Program program) : program_(std::move(program)) {
  const bool was_text = std::ranges::all_of(program_.functions, is_located);
  if (!was_text) {
    locate_as_printed(program_);
  }
  for (const Function& function : program_.functions) {
    std::vector<std::string>& names =
        names_.emplace_back(printed_names(function, program_.functions));
    // A file may bind one name twice, where the printer would make a second one up.
    for (size_t i = 0; was_text && i < names.size(); ++i) {
      names[i] = function.value_names[i].empty() ? names[i] : function.value_names[i];
    }
  }
}

const std::string& Listing::name(int32_t function, ValueId value) const {
  return names_[function][index_of(value)];
}

bool Listing::in_forward(StatementRef place) const {
  return place.function + 2 != std::ssize(program_.functions);
}

const Statement& Listing::at(StatementRef place) const {
  return program_.functions.at(place.function).body.at(place.statement);
}

std::string Listing::statement(StatementRef place) const {
  constexpr size_t kLongest = 160;
  const std::string whole = print_statement(at(place), names_[place.function], program_.functions);
  return whole.size() <= kLongest ? whole : whole.substr(0, kLongest) + "...";
}

std::string describe_failure(const Program& program, const Observation& observation,
                             std::string_view file_name) {
  const std::string cause = text("{}: {}", status_name(observation.status), observation.message);
  const std::optional<StatementRef> place = observation.statement;
  if (!place) {
    return text("{}: {}", printable(file_name), cause);
  }
  const Listing listing(program);
  const Location location = listing.location(*place);
  return text("{}:{}:{}: {}\n  {}", printable(file_name), location.line, location.column, cause,
              listing.statement(*place));
}

}  // namespace viewsmith
