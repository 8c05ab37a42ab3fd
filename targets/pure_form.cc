#include "targets/pure_form.h"

#include <exception>
#include <string>

#include "targets/isolation/forked_server.h"
#include "targets/isolation/wire.h"
#include "targets/pure_graphs.h"
#include "targets/target.h"

namespace viewsmith {
namespace {

std::optional<Program> functionalize_in_child(const Program& program) {
  constexpr double kMostSeconds = 5;
  ForkedServer server([&] {
    return [&](const std::string& /*request*/) {
      try {
        return encode(PureGraphs(program, functional::Remove::Mutations).as_printed());
      } catch (const std::exception&) {
        return std::string();
      }
    };
  });
  server.send("go");
  while (!server.wait_until_readable(kMostSeconds / 4)) {
    if (server.has_spent(kMostSeconds)) {
      return std::nullopt;
    }
  }
  const std::string answer = server.receive().value_or("");
  return answer.empty() ? std::nullopt : std::optional(decode<Program>(answer));
}

}  // namespace

std::optional<Program> pure_form(const Program& program) {
  try {
    return functionalize_in_child(program);
  } catch (const ResourceError&) {
    return std::nullopt;  // a finding is shown without it
  }
}

}  // namespace viewsmith
