#include "fuzz/campaign/waste.h"

#include <gtest/gtest.h>

#include "core/program/printer.h"
#include "fuzz/campaign/steering.h"

namespace viewsmith::campaign {
namespace {

// Of 400 picks after the first 200, those that call `copy_`, if such programs get this verdict.
int picks_with_copy(Verdict::Kind kind, bool is_learning = false) {
  CampaignOptions options;
  options.ops = 8;
  options.candidates = 16;
  Picker picker(options);
  int count = 0;
  for (uint64_t run = 0; run < 600; ++run) {
    const Pick pick = picker.pick(run, {});
    const bool copies =
        print_program(pick.generated.program).find("aten.copy_.") != std::string::npos;
    picker.note(pick.features, {.kind = copies ? kind : Verdict::Kind::Pass}, is_learning);
    count += copies && run >= 200 ? 1 : 0;
  }
  return count;
}

TEST(Waste, MakesProgramsThatFailRareButNeverAbsent) {
  const int usual = picks_with_copy(Verdict::Kind::Pass);
  const int steered = picks_with_copy(Verdict::Kind::Mismatch);
  EXPECT_LT(steered, usual / 3);
  EXPECT_GT(steered, usual / 20);
  EXPECT_EQ(picks_with_copy(Verdict::Kind::Unsupported), usual);
  EXPECT_EQ(picks_with_copy(Verdict::Kind::Refused, /*is_learning=*/true), usual);
}

}  // namespace
}  // namespace viewsmith::campaign
