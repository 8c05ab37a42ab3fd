#include "oracle/rewrite.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "core/program/parser.h"

namespace viewsmith {
namespace {

using testing::HasSubstr;

// Statements are parted by "; ". `z` lies at offset 1 of its storage.
Program stage(std::string body, const std::string& functions = "") {
  for (size_t at = body.find("; "); at != std::string::npos; at = body.find("; ")) {
    body.replace(at, 2, "\n    ");
  }
  return parse_program("import torch\naten = torch.ops.aten\n" + functions + R"(
def inputs():
    x = torch.tensor([1.0, 2.0, 3.0])
    y = torch.tensor([10.0, 20.0, 30.0])
    i = torch.tensor([2, 0, 1])
    pool = torch.tensor([4.0, 5.0, 6.0, 7.0])
    z = aten.slice(pool, 0, 1)
    return (x, y, i, z)
def forward(x, y, i, z):
    )" + body + "\n");
}

std::optional<Rewrite> judged(const std::string& before, const std::string& after,
                              const MismatchFilter& counts = {}) {
  return find_wrong_rewrite(stage(before), stage(after), counts);
}

std::string defect_of(const std::string& before, const std::string& after,
                      const MismatchFilter& counts = {}) {
  const std::optional<Rewrite> found = judged(before, after, counts);
  return found ? found->defect : "(right)";
}

MismatchFilter only(MismatchKind kind) {
  return [kind](const Mismatch& each) { return each.kind == kind; };
}

TEST(Rewrite, RightRewritesAreNotBlamed) {
  EXPECT_EQ(defect_of("p = aten.index_put(x, [i], y); c = aten.copy_(x, p); return []",
                      "p = aten.index_put_(x, [i], y); return []"),
            "(right)");
  EXPECT_EQ(
      defect_of("c = aten.clone(x); s = aten.neg(c); return [s]", "s = aten.neg(x); return [s]"),
      "(right)");
}

TEST(Rewrite, StridesAndRoundingAreNoise) {
  const std::string square = "e = aten.expand(x, [3, 3]); a = aten.neg(e); t = aten.t(a); ";
  const std::string copied = square + "c = aten.contiguous(t); ";
  EXPECT_EQ(defect_of(copied + "v = aten.view(c, [9]); return [v]",
                      square + "v = aten.view(t, [9]); return [v]"),
            "(right)");
  EXPECT_EQ(defect_of(copied + "return [c]", square + "return [t]"), "(right)");
  EXPECT_EQ(defect_of(copied + "return [c]", square + "return [t]", only(MismatchKind::Layout)),
            "");
  EXPECT_EQ(defect_of("d = aten.div(y, 7); return [d]", "d = aten.mul(y, 0.1428572); return [d]"),
            "(right)");
}

TEST(Rewrite, NothingIsSaidIfTheReferenceCannotTell) {
  EXPECT_EQ(defect_of("e = aten.empty([2]); return [e]", "return [x]"), "(right)");
  EXPECT_EQ(defect_of("s = aten.neg(x); return [s]", "s = aten.sin(x); return [s]"), "(right)");
}

TEST(Rewrite, OneBugHasOneDefectWhateverShowsIt) {
  const std::string start = "a = aten.neg(x); v = aten.alias(a); ";
  const std::string put = start + "p = aten.index_put(a, [i], y); ";
  const std::string put_in_place = start + "p = aten.index_put_(a, [i], y); ";
  const std::string scatter = start + "p = aten.slice_scatter(a, y, 0); ";
  const std::string scatter_in_place = start + "s = aten.slice(a, 0); w = aten.copy_(s, y); ";
  const std::string read = "r = aten.sum(v); return [r, p]";
  const std::string expected = "in-place overwrites live value";
  const Rewrite found = judged(put + read, put_in_place + read).value();
  EXPECT_EQ(found.defect, expected);
  EXPECT_EQ(found.sentence,
            "made `p` write `a` in place, though `v` is still needed: `r` reads it afterwards");
  ASSERT_EQ(found.mismatches.size(), 1U);
  EXPECT_EQ(found.mismatches[0].place, (Place{Place::Part::Output, 0}));
  EXPECT_EQ(defect_of(scatter + read, scatter_in_place + "r = aten.sum(v); return [r, a]"),
            expected);
  for (const MismatchKind kind : {MismatchKind::Value, MismatchKind::Alias}) {
    EXPECT_EQ(defect_of(put + "return [v, p]", put_in_place + "return [v, p]", only(kind)),
              expected);
  }
  // The reader is itself rewritten.
  EXPECT_EQ(defect_of(put + "b = aten.neg(y); q = aten.slice_scatter(b, a, 0); return [p, q]",
                      put_in_place + "b = aten.neg(y); s = aten.slice(b, 0); w = aten.copy_(s, a); "
                                     "return [p, b]"),
            expected);
}

TEST(Rewrite, BugsOfReinplacingAreToldApart) {
  const std::string pure = "p = aten.index_put(x, [i], y); ";
  const std::string in_place = "p = aten.index_put_(x, [i], y); ";
  const auto both = [&](const std::string& rest, const MismatchFilter& counts = {}) {
    return defect_of(pure + rest, in_place + rest, counts);
  };
  for (const MismatchKind kind : {MismatchKind::Input, MismatchKind::Alias}) {
    EXPECT_EQ(both("return [p]", only(kind)), "in-place on unwritten input");
    EXPECT_EQ(both("c = aten.copy_(x, x); return [p]", only(kind)),
              "in-place outlasts the write-back");
  }
  for (const MismatchKind kind : {MismatchKind::Value, MismatchKind::Alias}) {
    EXPECT_EQ(both("c = aten.copy_(x, y); return [p]", only(kind)),
              "write-back overwrites in-place result");
  }
  EXPECT_EQ(both("e = aten.clone(p); c = aten.copy_(x, e); return [p]"),
            "write-back overwrites in-place result");
  EXPECT_EQ(both("c = aten.copy_(x, p); return [p]"), "in-place result is returned");
  EXPECT_EQ(defect_of(pure + "c = aten.copy_(x, p); return [p]", in_place + "return [p]"),
            "in-place result is returned");
  EXPECT_EQ(defect_of(pure + "n = aten.neg(p); c = aten.copy_(x, n); return []",
                      in_place + "n = aten.neg(p); return []"),
            "in-place misses the write-back");
}

TEST(Rewrite, AnOverlapCountsOnlyBehindAValueThatCounts) {
  const std::string before = "a = aten.neg(x); p = aten.index_put(a, [i], a); return [y, p]";
  const std::string after = "a = aten.neg(x); p = aten.index_put_(a, [i], a); return [y, p]";
  const Rewrite found = judged(before, after).value();
  EXPECT_EQ(found.defect, "in-place overwrites own operand");
  EXPECT_TRUE(found.mismatches.empty());
  EXPECT_EQ(defect_of(before, after, only(MismatchKind::Alias)), "(right)");
  EXPECT_EQ(
      defect_of(before, after,
                [](const Mismatch& each) { return each.place == Place{Place::Part::Output, 0}; }),
      "(right)");
  EXPECT_EQ(defect_of(after, after), "(right)");
  EXPECT_EQ(defect_of("c = aten.clone(x); p = aten.index_put_(x, [i], c); return []",
                      "p = aten.index_put_(x, [i], x); return []"),
            "dropped copy overlaps a write");
}

TEST(Rewrite, BugsOfDroppingCopiesAreToldApart) {
  EXPECT_EQ(defect_of("c = aten.clone(x); return [c]", "return [x]"), "returns an input's memory");
  EXPECT_EQ(defect_of("c = aten.clone(x); w = aten.copy_(x, y); return [c]",
                      "w = aten.copy_(x, y); return [x]"),
            "returns an input's memory");
  EXPECT_EQ(defect_of("a = aten.neg(x); c = aten.clone(a); return [a, c]",
                      "a = aten.neg(x); return [a, a]"),
            "merges two outputs");
  EXPECT_EQ(defect_of("c = aten.clone(x); v = aten.copy_(x, y); w = aten.copy_(y, c); return []",
                      "v = aten.copy_(x, y); w = aten.copy_(y, x); return []"),
            "dropped copy's source is overwritten");
  EXPECT_EQ(defect_of("c = aten.clone(z); s = aten.as_strided(c, [1], [1], 0); r = aten.neg(s); "
                      "return [r]",
                      "s = aten.as_strided(z, [1], [1], 0); r = aten.neg(s); return [r]"),
            "changes storage under as_strided");
}

TEST(Rewrite, ALostStorageIsOneBugWhetherOrNotItRaises) {
  for (const std::string place : {"[3], [1], 0", "[3], [1], 1"}) {
    EXPECT_EQ(defect_of("p = aten.as_strided_scatter(z, y, " + place + "); return [p]",
                        "c = aten.clone(z); s = aten.as_strided(c, " + place +
                            "); w = aten.copy_(s, y); return [c]"),
              "changes storage under as_strided");
  }
}

TEST(Rewrite, TheGuiltyEditIsFoundAmongOthers) {
  const std::string rest = "d = aten.neg(y); f = aten.flip(x, [0]); s = aten.sum(d); ";
  const std::string before = "c = aten.clone(y); " + rest + "m = aten.mul(f, c); return [s, m]";
  EXPECT_EQ(defect_of(before, rest + "m = aten.mul(f, y); return [s, m]"), "(right)");
  const std::string unflipped =
      "d = aten.neg(y); s = aten.sum(d); m = aten.mul(x, y); return [s, m]";
  EXPECT_EQ(defect_of(before, unflipped), "miscomputes flip");
  EXPECT_THAT(judged(before, unflipped)->sentence, HasSubstr("`f`"));
  EXPECT_EQ(defect_of(before, "d = aten.abs(y); s = aten.sum(d); m = aten.mul(x, y); return [s, m]",
                      [](const Mismatch& each) { return each.place.index == 1; }),
            "miscomputes flip");
}

TEST(Rewrite, OtherChangesHaveTheirDefects) {
  EXPECT_EQ(defect_of("a = aten.add(x, y, alpha=2); return [a]", "a = aten.add(x, y); return [a]"),
            "miscomputes add");
  EXPECT_EQ(defect_of("a = aten.sub(x, y); return [a]", "a = aten.sub(y, x); return [a]"),
            "passes another value");
  EXPECT_EQ(defect_of("a = aten.neg(x); return [a]", "f = aten.full([3], -1.0); return [f]"),
            "folds to a wrong constant");
  EXPECT_EQ(defect_of("w = aten.copy_(x, y); return []", "return []"), "drops a write");
  const std::string negates = "a = aten.neg_(x); t = aten.t(x); ";
  EXPECT_EQ(defect_of(negates + "b = aten.neg_(t); return []", negates + "return []"),
            "drops a write");
  const std::string fills_part = "s = aten.select(x, 0, 0); f = aten.fill_(s, 9); return []";
  EXPECT_EQ(defect_of("a = aten.neg_(x); " + fills_part, fills_part), "drops a write");
  EXPECT_NE(defect_of("a = aten.neg_(x); " + fills_part, "b = aten.zero_(x); " + fills_part),
            "drops a write");
  const std::string read = "a = aten.neg(x); ";
  const std::string write = "w = aten.copy_(x, y); ";
  EXPECT_EQ(defect_of(read + write + "return [a]", write + read + "return [a]"),
            "reorders dependent accesses");
  EXPECT_EQ(defect_of(write + read + "return [a]", read + write + "return [a]"),
            "reorders dependent accesses");
  EXPECT_EQ(defect_of("v = aten.alias(x); return [v]", "v = aten.clone(x); return [v]"),
            "separates two aliases");
  const std::string prints = R"(aten._print("a"); aten._print("b"); return [])";
  EXPECT_EQ(defect_of(prints, R"(aten._print("b"); aten._print("a"); return [])"),
            "reorders prints");
  EXPECT_EQ(defect_of(prints, R"(aten._print("b"); return [])"), "drops a print");
  EXPECT_EQ(defect_of("return [x]", "return []"), "");
}

TEST(Rewrite, ABranchIsLookedInto) {
  const auto with = [](const std::string& copy) {
    return stage("s = aten.sum(x); r = torch.cond(s, swap, swap, [x, y]); return []",
                 "def swap(a, b):\n    c = " + copy +
                     "\n    v = aten.copy_(a, b)\n    w = aten.copy_(b, c)\n    n = aten.neg(a)\n"
                     "    return (n,)\n");
  };
  const Rewrite found = find_wrong_rewrite(with("aten.clone(a)"), with("a")).value();
  EXPECT_EQ(found.defect, "dropped copy's source is overwritten");
  EXPECT_THAT(found.sentence, HasSubstr("`swap.c`"));
}

}  // namespace
}  // namespace viewsmith
