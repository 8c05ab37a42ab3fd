#include "oracle/storage_grid.h"

#include <gtest/gtest.h>

#include <array>

#include "core/program/test_programs.h"
#include "oracle/compare.h"

namespace viewsmith {
namespace {

// A line for each row. `!` marks a wrong cell, `*` a written one, and `.` a blank one.
std::string rows_text(const StorageGrid& grid) {
  constexpr std::array<std::string_view, 4> kSigns{".", "", "*", "!"};
  std::string lines;
  for (const auto* rows : {&grid.expected, &grid.actual, &grid.tensors}) {
    for (const StorageGrid::Row& row : *rows) {
      lines += row.label + ":";
      for (const StorageGrid::Cell& cell : row.cells) {
        lines += text(" {}{}", kSigns[static_cast<size_t>(cell.mark)], cell.text);
      }
      lines += "\n";
    }
  }
  return lines;
}

// The target is played by another `forward`.
std::vector<StorageGrid> grids_of(std::string_view inputs, std::string_view right,
                                  std::string_view wrong, bool on_fresh_values = false) {
  const auto run = run_for_facts(parse_program(program_text(inputs, "x", right)));
  std::vector<Mismatch> mismatches =
      compare(run->observation, reference::run(parse_program(program_text(inputs, "x", wrong))));
  for (Mismatch& mismatch : mismatches) {
    mismatch.on_fresh_values = on_fresh_values;
  }
  return storage_grids(*run, sketch_aliases(*run), mismatches);
}

constexpr std::string_view kSixNumbers = "x = torch.tensor([1, 2, 3, 4, 5, 6]); return (x,)";
constexpr std::string_view kTripleWindows =
    "win = aten.unfold(x, 0, 2, 4); aten.mul_(win, 3); return ()";
constexpr std::string_view kZeroTheGap =
    "win = aten.unfold(x, 0, 2, 4); aten.mul_(win, 3); gap = aten.slice(x, 0, 2, 4); "
    "aten.zero_(gap); return ()";

TEST(StorageGrid, MarksEveryWrongElementAndWhatEachViewCovers) {
  const std::vector<StorageGrid> grids = grids_of(kSixNumbers, kTripleWindows, kZeroTheGap);
  ASSERT_EQ(grids.size(), 1U);
  EXPECT_EQ(rows_text(grids[0]),
            "before the call: 1 2 3 4 5 6\n"
            "eager: 3 6 3 4 15 18\n"
            "x (input 0): 3 6 !0 !0 15 18\n"
            "x: [0] [1] [2] [3] [4] [5]\n"
            "win: *[0,0] *[0,1] . . *[1,0] *[1,1]\n");
}

TEST(StorageGrid, ShowsNoValuesOfASecondCall) {
  const StorageGrid grid = grids_of(kSixNumbers, kTripleWindows, kZeroTheGap, true).at(0);
  EXPECT_NE(rows_text(grid).find("x (input 0):   ! !  \n"), std::string::npos);
}

TEST(StorageGrid, ShowsAnArgumentAsItWasBeforeItsOwnCall) {
  const auto with_factor = [](int factor) {
    return parse_program(
        caller_text("x", text("aten.mul_(x, {}); y = aten.clone(x); return (y,)", factor),
                    "a = torch.tensor([1, 1]); r = forward(a); y = r[0]; aten.zero_(a); "
                    "forward(y); return ()"));
  };
  const auto run = run_for_facts(with_factor(2));
  const std::vector<Mismatch> mismatches =
      compare(run->observation, reference::run(with_factor(3)));
  EXPECT_TRUE(rows_text(storage_grids(*run, sketch_aliases(*run), mismatches).at(0))
                  .starts_with("before the call: 2 2\neager: 4 4\n"));
}

TEST(StorageGrid, ShowsBytesOutsideTheInputs) {
  const StorageGrid grid =
      grids_of("pool = torch.tensor([1, 2, 3, 4]); x = aten.slice(pool, 0, 1, 3); return (x,)",
               "return ()", "last = aten.as_strided(x, [1], [1], 3); aten.zero_(last); return ()")
          .at(0);
  EXPECT_NE(rows_text(grid).find("outside the inputs: 1 . . !0\n"), std::string::npos);
}

TEST(StorageGrid, ReadsANewStorageThroughItsOutputsAndMarksOnlyIndexedWrites) {
  const StorageGrid grid =
      grids_of(kSixNumbers,
               "y = aten.clone(x); at = torch.tensor([4]); aten.index_fill_(y, 0, at, 9); "
               "tail = aten.slice(y, 0, 3); return (tail,)",
               "y = aten.clone(x); tail = aten.slice(y, 0, 3); return (tail,)")
          .at(0);
  EXPECT_EQ(rows_text(grid),
            "eager: . . . 4 9 6\n"
            "tail (output 0): . . . 4 !5 6\n"
            "y: [0] [1] [2] [3] *[4] [5]\n"
            "tail: . . . [0] [1] [2]\n");
}

TEST(StorageGrid, WindowsALongStorageAroundTheFirstWrongElement) {
  const StorageGrid grid = grids_of("x = aten.arange(100000); return (x,)", "return ()",
                                    "tail = aten.slice(x, 0, 70000); aten.zero_(tail); return ()")
                               .at(0);
  EXPECT_EQ(grid.columns, StorageGrid::kMostColumns);
  EXPECT_EQ(grid.actual.at(0).cells.at(70000 - grid.first).mark, StorageGrid::Cell::Mark::Wrong);
  EXPECT_EQ(grid.actual.at(0).cells.at(69999 - grid.first).text, "69999");
}

TEST(StorageGrid, IgnoresPositionsThatTheProgramDoesNotHave) {
  const auto run = run_for_facts(parse_program(program_text(kSixNumbers, "x", kTripleWindows)));
  const std::vector<Mismatch> damaged{
      {.kind = MismatchKind::Input, .place = {Place::Part::Input, 0}, .position = 6},
      {.kind = MismatchKind::Value, .place = {Place::Part::Output, 7}, .position = 0}};
  EXPECT_TRUE(storage_grids(*run, sketch_aliases(*run), damaged).at(0).actual.empty());
}

TEST(AliasSketch, JoinsViewsWritesPlacesAndFlows) {
  const auto run = run_for_facts(parse_program(
      on_two_matrices("row = aten.select(x, 0, 1); aten.t_(y); column = aten.select(y, 0, 0); "
                      "aten.add_(row, column); return (row,)")));
  const AliasSketch sketch = sketch_aliases(*run);
  std::string lines;
  for (const AliasSketch::Storage& storage : sketch.storages) {
    for (const AliasSketch::Tensor& tensor : storage.tensors) {
      lines +=
          text("{} <{} {}> ({}) {}\n", tensor.name,
               tensor.source ? storage.tensors[*tensor.source].name : "",
               steps_text({tensor.origin}), places_text(tensor.places), steps_text(tensor.writes));
    }
  }
  EXPECT_EQ(lines,
            "x < tensor at line 4> (input 0) \n"
            "row <x select at line 8> (output 0) add_ at line 11\n"
            "y < tensor at line 5> () \n"
            "y <y t_ at line 9> (input 1) \n"
            "column <y select at line 10> () \n");
  EXPECT_EQ(sketch.flows, (std::vector<AliasSketch::Flow>{{sketch.storages[1].tensors[2].node,
                                                           sketch.storages[0].tensors[1].node}}));
}

}  // namespace
}  // namespace viewsmith
