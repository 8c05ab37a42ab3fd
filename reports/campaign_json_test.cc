#include "reports/campaign_json.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "core/program/printer.h"
#include "core/program/test_programs.h"
#include "reports/files.h"
#include "reports/known_file.h"

namespace viewsmith {
namespace {

using testing::HasSubstr;

class CampaignJson : public testing::Test {
 protected:
  void SetUp() override {
    std::string folder = testing::TempDir() + "viewsmith-XXXXXX";
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    const Program program = parse_program(on_two_matrices("aten.fill_.Scalar(x, 3); return x"));
    const Mismatch mismatch{MismatchKind::Input, {Place::Part::Input, 0}, 1, {}, "3", "2"};
    summary_ = {
        .target = "exec:a \"b\"",
        .seed = ~uint64_t{0},
        .shard = 1,
        .shards = 3,
        .runs = 90,
        .folder = folder,
        .ending = Summary::Ending::Interrupted,
        .tally = {.passed = 20, .failed = 4},
        .reasons = {{"no <dtype>", 2}},
        .coverage = {5, {"copy_"}, {"slice", "select"}, {3, 1}},
        .bookmark = {61, {{7, 19}}, {4}},
        .findings = {{.id = "input-fill",
                      .signatures = {{{MismatchKind::Input, "", {}, 1}, {Trait::Fill}, false}},
                      .count = 3,
                      .program = program,
                      .verdict = {Verdict::Kind::Mismatch, Status::Ok, {mismatch}},
                      .minimized = true,
                      .inner_kinds = {MismatchKind::Alias},
                      .original = program,
                      .seconds = 1.5}},
        .known = {{.id = "old", .place = "k.toml:3", .program = program, .link = "L"}}};
    write_finding(summary_.findings[0]);
    write_whole_file(path("known.toml"), render_known_file(summary_));
    write_whole_file(path("summary.json"), summary_json(summary_));
  }

  void TearDown() override { std::filesystem::remove_all(summary_.folder); }

  std::string path(const std::string& name) const { return summary_.folder + "/" + name; }

  void write_finding(const Finding& finding) const {
    std::filesystem::create_directories(path("findings/" + finding.id));
    write_whole_file(path("findings/" + finding.id + "/finding.json"),
                     finding_json(summary_, finding));
  }

  // The refusal of the folder, with one of its files edited.
  std::string refusal(const std::string& name, const std::string& from, const std::string& to) {
    const std::string before = read_whole_file(path(name));
    std::string after = before;
    write_whole_file(path(name), after.replace(before.find(from), from.size(), to));
    std::string message = "accepted";
    try {
      load_campaign(summary_.folder);
    } catch (const InputError& error) {
      message = error.what();
    }
    write_whole_file(path(name), before);
    return message;
  }

  Summary summary_;
};

TEST_F(CampaignJson, ReadsBackWhatWasWritten) {
  write_whole_file(path("findings/input-fill/repro.py"), "import torch\n");
  const Summary loaded = load_campaign(summary_.folder + "/");
  EXPECT_EQ(summary_json(loaded), summary_json(summary_));
  EXPECT_EQ(finding_json(loaded, loaded.findings.at(0)),
            finding_json(summary_, summary_.findings[0]));
  EXPECT_EQ(render_known_file(loaded), render_known_file(summary_));
  EXPECT_EQ(loaded.seed, ~uint64_t{0});
  EXPECT_EQ(loaded.coverage.count(0, 1), 1);
  EXPECT_EQ(loaded.findings[0].diagnosis.reproducer, "import torch\n");
}

TEST_F(CampaignJson, KeepsAFindingThatTheSummaryDoesNotListYet) {
  Finding late = summary_.findings[0];
  late.id = "late";
  write_finding(late);
  const Summary loaded = load_campaign(summary_.folder);
  ASSERT_EQ(loaded.findings.size(), 2);
  EXPECT_EQ(print_program(loaded.findings[1].program), print_program(late.program));
}

TEST_F(CampaignJson, RefusesALaterFormat) {
  for (const char* name : {"summary.json", "findings/input-fill/finding.json"}) {
    EXPECT_THAT(refusal(name, "\"format\": 1", "\"format\": 2"),
                HasSubstr(std::string(name) + ": it has format 2, and this viewsmith reads only"));
  }
}

TEST_F(CampaignJson, NamesWhatIsDamaged) {
  const std::string summary = "summary.json";
  EXPECT_THAT(refusal(summary, "\"passed\": 20", "\"passed\": -1"), HasSubstr(".passed must be"));
  EXPECT_THAT(refusal(summary, "\"seed\"", "\"sead\""), HasSubstr(".seed is missing"));
  EXPECT_THAT(refusal(summary, "\"shards\": 3", "\"shards\": 0"), HasSubstr("out of range"));
  EXPECT_THAT(refusal(summary, "\"input-fill\"", "\"../x\""), HasSubstr(".findings[0] has an id"));
  EXPECT_THAT(refusal(summary, "\"input-fill\"", "\"gone\""), HasSubstr("gone/finding.json"));
  EXPECT_THAT(refusal(summary, "\"slice\",", ""), HasSubstr(".coverage must have a count"));
  EXPECT_THAT(refusal(summary, "{", "{,"), HasSubstr("line 1, column 2"));
  EXPECT_THAT(refusal(summary, "{", std::string(100'000, '[')), HasSubstr("nests deeper"));
  EXPECT_THAT(refusal("findings/input-fill/finding.json", "aten.fill_", "aten.fil_"),
              HasSubstr("finding.json: .program:"));
}

}  // namespace
}  // namespace viewsmith
