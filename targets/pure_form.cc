#include "targets/pure_form.h"

#include <exception>
#include <memory>
#include <string>

#include "targets/isolation/forked_server.h"
#include "targets/isolation/wire.h"
#include "targets/pure_graphs.h"
#include "targets/target.h"

namespace viewsmith {
namespace {

std::string encoded_pure_form(const std::string& request) {
  try {
    const auto program = decode<Program>(request);
    return encode(PureGraphs(program, functional::Remove::Mutations).as_printed());
  } catch (const std::exception&) {
    return "";
  }
}

std::optional<Program> ask_for_pure_form(std::optional<ForkedServer>& server,
                                         const Program& program) {
  constexpr double kMostSeconds = 5;
  if (!server || server->is_finished()) {
    server.emplace([] { return encoded_pure_form; });
  }
  server->send(encode(program));
  while (!server->wait_until_readable(kMostSeconds / 4)) {
    if (server->has_spent(kMostSeconds)) {
      server.reset();
      return std::nullopt;
    }
  }
  const std::string answer = server->receive().value_or("");
  return answer.empty() ? std::nullopt : std::optional(decode<Program>(answer));
}

}  // namespace

std::function<std::optional<Program>(const Program&)> make_pure_former() {
  return [server = std::make_shared<std::optional<ForkedServer>>()](const Program& program) {
    try {
      return ask_for_pure_form(*server, program);
    } catch (const ResourceError&) {
      server->reset();
      return std::optional<Program>();  // a finding is shown without it
    }
  };
}

}  // namespace viewsmith
