#include "oracle/compare.h"

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "core/program/test_programs.h"
#include "reference/reference.h"

namespace viewsmith {
namespace {

// `x` shows elements 1 and 2 of a storage of four.
Observation observe_gapped(std::string_view values, std::string_view forward = "return ()") {
  Observation observation = reference::run(parse_program(program_text(
      text("pool = torch.tensor([{}]); x = aten.slice(pool, 0, 1, 3); return x", values), "x",
      forward)));
  EXPECT_EQ(observation.status, Status::Ok) << observation.message;
  observation.inexact = false;
  return observation;
}

Observation observe_matrices(std::string_view forward) {
  return reference::run(parse_program(on_two_matrices(forward)));
}

// "KIND INDEX[@POSITION][~OTHER]" for each mismatch.
std::string differences(const Observation& expected, const Observation& actual) {
  std::string listed;
  for (const Mismatch& each : compare(expected, actual)) {
    listed += text("{}{} {}", listed.empty() ? "" : ", ", kind_name(each.kind), each.place.index);
    listed += each.position ? text("@{}", *each.position) : "";
    listed += each.other ? text("~{}", each.other->index) : "";
  }
  return listed;
}

TEST(Compare, PrintedLinesMustMatchInOrder) {
  const Observation both = observe_matrices("aten._print('a'); aten._print('b')");
  EXPECT_EQ(differences(both, observe_matrices(R"(aten._print('a\nb'))")), "");
  EXPECT_EQ(differences(both, observe_matrices("aten._print('b'); aten._print('a')")),
            "effects 0@0");
  EXPECT_EQ(differences(both, observe_matrices("aten._print('a')")), "effects 0@1");
  EXPECT_EQ(differences(observe_matrices("pass"), both), "effects 0@0");
}

TEST(Compare, NansAreEqualAndSoAreZeros) {
  EXPECT_EQ(differences(observe_gapped("0.0, 0.0, torch.nan, torch.nan"),
                        observe_gapped("-0.0, -0.0, -torch.nan, -torch.nan")),
            "");
  EXPECT_EQ(differences(observe_gapped("0.0, 0.0, torch.nan, 0.0"), observe_gapped("0.0, 0, 0, 0")),
            "input 0@1");
}

TEST(Compare, ListsEachFurtherWrongElementOnce) {
  std::string listed;
  for (const Mismatch& each :
       compare(observe_gapped("1, 2, 3, 4"), observe_gapped("-1, 8, 9, -4"))) {
    for (const WrongElement& element : each.further) {
      listed += text("{} {}={};", kind_name(each.kind), element.position, element.actual);
    }
  }
  EXPECT_EQ(listed, "input 1=9;storage 24=-4;");
  EXPECT_EQ(compare(observe_matrices("return aten.zeros([200])"),
                    observe_matrices("return aten.ones([200])"))
                .front()
                .further.size(),
            Mismatch::kMostFurther);
}

TEST(Compare, StorageMeansOnlyBytesOutsideEveryInput) {
  const Observation expected = observe_gapped("1, 2, 3, 4");
  EXPECT_EQ(differences(expected, observe_gapped("1, 2, 9, 4")), "input 0@1");
  EXPECT_EQ(differences(expected, observe_gapped("1, 2, 3, 260")), "storage 0@25");
  EXPECT_EQ(differences(expected, observe_gapped("9, 9, 3, 4")), "input 0@0, storage 0@0");
  EXPECT_EQ(differences(expected, observe_gapped("1, 2, 3")), "storage 0");
}

TEST(Compare, SeesAWriteThatMissedTheCallersMemory) {
  EXPECT_EQ(differences(observe_matrices("aten.neg_(x)"),
                        observe_matrices("n = aten.neg(x); aten.set_(x, n)")),
            "input 0@0, alias 0~0");
}

TEST(Compare, GivesToleranceOnlyToInexactPrograms) {
  Observation expected = observe_gapped("100.0, 100, 3, torch.inf");
  const Observation close = observe_gapped("100.0001, 100.0001, 3, torch.inf");
  EXPECT_EQ(differences(expected, close), "input 0@0, storage 0@0");
  expected.inexact = true;
  EXPECT_EQ(differences(expected, close), "");
  EXPECT_EQ(differences(expected, observe_gapped("100.0, 100.001, 3, torch.inf")), "input 0@0");
  EXPECT_EQ(differences(expected, observe_gapped("100.0, 100, 3, 1e38")), "storage 0@12");

  Observation integers = observe_gapped("0, 1000000000000000000, 0, 0");
  integers.inexact = true;
  EXPECT_EQ(differences(integers, observe_gapped("0, 1000000000000000001, 0, 0")), "input 0@0");
}

TEST(Compare, MatchesTheCallerVisibleAliasGraph) {
  const Observation views = observe_matrices("a = aten.alias(y); b = aten.alias(y); return a, b");
  const Observation twins = observe_matrices("a = aten.clone(y); b = aten.alias(a); return a, b");
  const Observation apart = observe_matrices("a = aten.clone(y); b = aten.clone(y); return a, b");
  EXPECT_EQ(differences(views, apart), "alias 0~1, alias 1~1");
  EXPECT_EQ(differences(apart, twins), "alias 1~0");

  Observation renumbered = twins;
  renumbered.outputs[0].storage = renumbered.outputs[1].storage = -7;
  EXPECT_EQ(differences(twins, renumbered), "");
}

TEST(Compare, IgnoresLayoutThatPlacesNoElement) {
  EXPECT_EQ(differences(observe_matrices("return aten.slice(x, 0, 2)"),
                        observe_matrices("return aten.zeros([0, 2])")),
            "");
  EXPECT_EQ(differences(observe_matrices("return aten.as_strided(x, [1, 2], [9, 1])"),
                        observe_matrices("return aten.as_strided(x, [1, 2], [2, 1])")),
            "");
}

TEST(Compare, ListsTheWorstFirst) {
  EXPECT_EQ(
      differences(observe_matrices("t = aten.t(x); return t, y"),
                  observe_matrices("c = aten.clone(x); r = aten.select(y, 0, 0); return c, r")),
      "shape 1, value 0@1, alias 0~0, layout 0");
  EXPECT_EQ(differences(observe_matrices("return x"), observe_matrices("return x, y")), "shape 0");
}

}  // namespace
}  // namespace viewsmith
