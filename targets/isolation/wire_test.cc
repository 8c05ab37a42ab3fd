#include "targets/isolation/wire.h"

#include <gtest/gtest.h>

#include "core/program/parser.h"
#include "core/program/printer.h"
#include "reference/reference.h"
#include "reference/test_calls.h"

namespace viewsmith {
namespace {

TEST(Wire, CarriesOperatorsBranchesBlocksAndEffects) {
  const std::vector<reference::CallCase> cases = reference::read_call_cases();
  ASSERT_FALSE(cases.empty());
  for (const reference::CallCase& each : cases) {
    SCOPED_TRACE(each.title);
    const Program program = parse_program(each.source);
    const auto carried = decode<Program>(encode(program));
    EXPECT_EQ(print_program(carried), print_program(program));
    const auto seen = decode<Observation>(encode(reference::run(carried)));
    EXPECT_EQ(status_name(seen.status), each.status);
    EXPECT_EQ(seen.effects, reference::run(program).effects);
  }
}

}  // namespace
}  // namespace viewsmith
