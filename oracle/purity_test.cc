#include "oracle/purity.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/program/test_programs.h"

namespace viewsmith {
namespace {

TEST(Purity, HoldsAFunctionToItsThreeParts) {
  struct Case {
    std::string forward;
    std::string fault_with_views;
    std::string fault_without_views;
  };
  for (const Case& each : std::vector<Case>{
           {"a = aten.as_strided(x, [4], [1]); b = aten.view(a, torch.int32); c = aten.neg(b); "
            "aten.copy_(b, c); aten.resize_(x, [1]); aten.set_(y, c); return aten.alias(x)",
            "pure", "pure"},
           {"n = aten.neg(y); r = aten.unbind(x); aten.copy_(r[0], n)", "pure", "pure"},
           {"t = aten.t(x); return aten.neg(t)", "pure", "computes after a view"},
           {"return aten.reshape(x, [4])", "pure", "may return an alias"},
           {"aten.neg_(x)", "`aten.neg_.default(x)` mutates", "mutates"},
           {"aten.neg(x, out=y)", "mutates", "mutates"},
           {"n = aten.neg(x); aten.copy_(n, x)", "not a write-back", "not a write-back"},
           {"c = aten.contiguous(x); aten.copy_(c, y)", "not a write-back", "may return an alias"},
           {"aten.copy_(x, y); torch.tensor(1)", "computes after", "computes after"},
           {"aten.copy_(x, y); aten.copy_(x, y); aten.copy_(x, y)", "more write-backs",
            "more write-backs"},
       }) {
    const Program program = parse_program(on_two_matrices(each.forward));
    EXPECT_THAT(find_impurity(program, true).value_or("pure"),
                ::testing::HasSubstr(each.fault_with_views))
        << each.forward;
    EXPECT_THAT(find_impurity(program, false).value_or("pure"),
                ::testing::HasSubstr(each.fault_without_views))
        << each.forward;
  }
}

}  // namespace
}  // namespace viewsmith
