#include "fuzz/generator/features.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "core/program/parser.h"
#include "fuzz/generator/novelty.h"
#include "fuzz/generator/statistics.h"

namespace viewsmith::features_test {
namespace {

// Statements are separated by "; ". `inputs` may use `p`, and must name `x` and `y`.
Program program_of(const std::string& inputs, const std::string& forward) {
  std::string source = text(
      "import torch\naten = torch.ops.aten\n"
      "def inputs():; p = torch.tensor([[1, 2, 3], [4, 5, 6]], dtype=torch.float32); {}; "
      "return (x, y)\ndef forward(x, y):; {}\n",
      inputs, forward);
  for (size_t at = source.find("; "); at != std::string::npos; at = source.find("; ", at)) {
    source.replace(at, 2, "\n    ");
  }
  return parse_program(source);
}

const std::string kSeparate = "x = aten.clone(p); y = aten.neg(p)";
const std::string kSeen = "writes one alias, then reads or returns another";

struct Case {
  std::string inputs;
  std::string forward;
  std::vector<std::string> present;
  std::vector<std::string> absent;
};

const std::vector<Case> kCases{
    {kSeparate,
     "r = aten.select(x, 0, 1); aten.add_(r, 1); return (x,)",
     {kSeen, "arithmetic through select", "returns an input", "write to float32"},
     {"inputs overlap", "input with gaps", "write to int64"}},
    {kSeparate, "r = aten.select(x, 0, 1); aten.add_(r, 1); return (r, y)", {}, {kSeen}},
    {kSeparate,
     "r = aten.select(x, 0, 1); s = aten.select(x, 0, 0); aten.add_(r, 1); return (s,)",
     {"returns select of a written storage"},
     {kSeen}},
    {kSeparate,
     "r = aten.t(x); s = aten.neg(r); aten.zero_(x); return (s,)",
     {"fill_ overwrites the source of pointwise"},
     {kSeen, "fill_ is read by pointwise"}},
    {kSeparate,
     "i = aten.arange(1); aten.index_fill_(x, 0, i, 9); r = aten.select(x, 0, 1); return (r,)",
     {},
     {kSeen}},
    {kSeparate,
     "r = aten.t(x); aten.zero_(x); s = aten.sum(r); return (s,)",
     {kSeen, "fill_ is read by reduction"},
     {}},
    {kSeparate,
     "f = aten.flip(x, [0]); g = aten.neg(f); aten.copy_(x, g); aten.add_(x, y); return (y,)",
     {"copy_ writes back its own flip or roll", "arithmetic after copy_"},
     {"arithmetic writes back its own flip or roll"}},
    {kSeparate,
     "c = aten.clone(x); aten.mul_(c, 2); return (c, c)",
     {"arithmetic writes the result of clone", "returns one object twice"},
     {"returns two tensors on one storage"}},
    {"x = aten.select(p, 1, 1); y = aten.select(p, 1, 0)",
     "s = aten.as_strided(x, [2], [1], 0); return (s,)",
     {"inputs share a storage but no byte", "input with gaps", "input at an offset",
      "as_strided reaches outside an input"},
     {"inputs overlap", "as_strided of a view"}},
    {"x = aten.t(p); y = aten.view.dtype(p, torch.int32)",
     "c = aten.contiguous(x); d = aten.contiguous(y); return (c, d)",
     {"inputs overlap", "inputs share a storage under two dtypes", "input with permuted dimensions",
      "composite copies", "composite returns its argument"},
     {"composite aliases", "one object is two inputs"}},
    {kSeparate,
     "v = aten.alias(x); aten.resize_(x, [8]); aten.zero_(x); return (v,)",
     {"resize_ grows a base", "resize_ of a base that has views", "resize_ of an input"},
     {"resize_ shrinks a base", "resize_ grows a view", "in-place view"}},
    {kSeparate,
     "v = aten.alias(x); aten.set_(x, y); aten.zero_(v); return (x,)",
     {"set_ on an input", "write to an old alias after set_"},
     {kSeen}},
    {kSeparate,
     "o = aten.slice(x, 0, 0, 0); aten.zero_(o); aten.neg.out(y, out=o); return (x,)",
     {"out= is resized", "out= through slice", "write to an empty tensor"},
     {"out= is strided", "out= is one of several"}},
};

TEST(AliasFeatures, NameWhatAProgramDoes) {
  const std::span<const std::string> all = feature_names();
  for (const Case& each : kCases) {
    SCOPED_TRACE(each.forward);
    std::vector<std::string> names;
    for (const FeatureId id : alias_features(program_of(each.inputs, each.forward))) {
      names.push_back(all[id]);
    }
    EXPECT_THAT(names, testing::IsSupersetOf(each.present));
    for (const std::string& name : each.absent) {
      EXPECT_EQ(std::ranges::count(all, name), 1) << name;
      EXPECT_EQ(std::ranges::count(names, name), 0) << name;
    }
  }
}

TEST(AliasFeatures, HaveDistinctNames) {
  const std::span<const std::string> all = feature_names();
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), all.size());
}

TEST(ProgramStatistics, CountsProgramsAndMerges) {
  ProgramStatistics one;
  ProgramStatistics other;
  one.add(program_of(kSeparate, "aten.zero_(x); aten.zero_(y); return (x,)"));
  other.add(program_of(kSeparate, "aten.zero_(x); a = aten.abs(y); return (a,)"));
  one.merge(other.counters());
  EXPECT_EQ(one.programs(), 2);
  EXPECT_EQ(one.count("zero_.default"), 2);
  EXPECT_EQ(one.count("returns an input"), 1);
  EXPECT_THAT(one.missing(), testing::Contains("clone.default"));  // only `inputs` calls it
  EXPECT_THAT(one.missing(), testing::Not(testing::Contains("abs.default")));
  EXPECT_THAT(one.render(), testing::HasSubstr(" 1  50.00%  abs.default\n"));
}

TEST(NoveltyPicker, PrefersSmallProgramsAndNewCombinations) {
  using Candidates = std::vector<NoveltyCandidate>;
  const auto a = static_cast<FeatureId>(item_feature_count());
  const FeatureId b = a + 1;
  const FeatureId c = a + 2;
  const FeatureId d = a + 3;
  NoveltyPicker picker;
  EXPECT_EQ(picker.pick(Candidates{{{a, b}, 9}, {{a, b}, 4}, {{}, 1}}), 1);
  EXPECT_EQ(picker.pick(Candidates{{{a, b}, 4}, {{c, d}, 4}}), 1);
  EXPECT_EQ(picker.pick(Candidates{{{a, b}, 4}, {{c, d}, 4}, {{a, d}, 4}}), 2);

  // The fourth pick goes to an exotic feature, however new the others are.
  const std::span<const std::string> all = feature_names();
  const auto exotic =
      static_cast<FeatureId>(std::ranges::find(all, "copy_ through unfold") - all.begin());
  const Candidates mixed{{{b, c, static_cast<FeatureId>(d + 1)}, 4}, {{exotic}, 9}};
  EXPECT_EQ(picker.pick(mixed), 1);
  EXPECT_EQ(picker.pick(mixed), 0);
}

}  // namespace
}  // namespace viewsmith::features_test
