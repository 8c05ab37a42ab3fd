#include "fuzz/campaign/place_index.h"

#include <gtest/gtest.h>

#include <vector>

#include "fuzz/campaign/forms.h"

namespace viewsmith::campaign {
namespace {

TEST(PlaceIndex, LeavesOutOnlyWhatCannotMatch) {
  std::vector<Symptom> all;
  for (const MismatchKind kind : {MismatchKind::Value, MismatchKind::Exception}) {
    for (const char* frame : {"", "f", "g"}) {
      for (const char* pass : {"", "unknown", "p", "q"}) {
        for (const char* defect : {"", "d", "e"}) {
          all.push_back({.kind = kind, .cause = {.frame = frame, .pass = pass, .defect = defect}});
        }
      }
    }
  }
  PlaceIndex index;
  for (size_t i = 0; i < all.size(); ++i) {
    index.add(i, all[i]);
  }
  size_t left_out = 0;
  for (const Symptom& one : all) {
    const std::set<size_t> near = index.near(one);
    for (size_t i = 0; i < all.size(); ++i) {
      if (!near.contains(i)) {
        ++left_out;
        EXPECT_FALSE(one.may_share_place(all[i]) || all[i].may_share_place(one) ||
                     one.has_same_cause(all[i]) || is_case_of({one}, {}, {all[i]}) ||
                     is_case_of({all[i]}, {}, {one}));
      }
    }
  }
  EXPECT_GT(left_out, all.size() * all.size() / 4);
}

}  // namespace
}  // namespace viewsmith::campaign
