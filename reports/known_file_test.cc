#include "reports/known_file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "core/program/printer.h"
#include "core/program/test_programs.h"

namespace viewsmith {
namespace {

std::string known_file_refusal(const std::string& source) {
  try {
    parse_known_file(source, "k.toml");
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(KnownFile, ReadsBackAnyText) {
  const std::string odd = "a \"b\" \\ ''' \n[[finding]]\t\x7f \xc3\xa9";
  const Finding finding{.id = "a",
                        .signatures = {{{MismatchKind::Input}, {Trait::Unfold, Trait::Write}},
                                       {{MismatchKind::Exception, "no \"way\""}, {}, false}},
                        .link = odd,
                        .program = parse_program(on_two_matrices(R"(aten._print("'''\\"))")),
                        .minimized = true};
  const std::vector<KnownEntry> entries =
      parse_known_file(render_known_file({.target = odd, .findings = {finding}}), "k.toml");
  ASSERT_EQ(entries.size(), 1);
  EXPECT_EQ(entries[0].place, "k.toml:3");
  EXPECT_EQ(entries[0].link, odd);
  EXPECT_THAT(entries[0].targets, testing::ElementsAre(odd));
  EXPECT_EQ(print_program(entries[0].program.value()), print_program(finding.program));
  ASSERT_EQ(entries[0].signatures.size(), 2);
  EXPECT_EQ(entries[0].signatures[0].essentials, finding.signatures[0].essentials);
  EXPECT_EQ(entries[0].signatures[1].symptom, finding.signatures[1].symptom);
  EXPECT_FALSE(entries[0].signatures[1].skip);
}

TEST(KnownFile, AWrittenMessageStillMatchesItsException) {
  for (const char* message : {"Could not guard on Eq(u0, 0)", "cast(float32) failed",
                              "a\ttab and \x01 \xff", "f(g(u1), -2) of size [3, 4]"}) {
    const Signature signature{.symptom = {MismatchKind::Exception, message_stem(message)}};
    const Finding finding{.id = "raises", .signatures = {signature}, .minimized = true};
    const std::vector<KnownEntry> entries =
        parse_known_file(render_known_file({.findings = {finding}}), "k.toml");
    EXPECT_EQ(entries.at(0).signatures.at(0).symptom.message, signature.symptom.message);
  }
}

TEST(KnownFile, NamesThePlaceAndTheCause) {
  const std::string entry = "[[finding]]\nkind = \"value\"\n";
  const auto expect = [](const std::string& source, const char* start) {
    EXPECT_THAT(known_file_refusal(source), testing::StartsWith(start));
  };
  expect("", "accepted");
  expect(entry + "essentials = \"write\"", "accepted");
  expect("format = 3\nnew_key = 1", "k.toml:1:10: this viewsmith reads `format = 1` to 2");
  expect(entry + "cause = \"p\"", "k.toml:3:9: `cause` must be a table");
  expect(entry + "cause = { pass = \"p\" }", "k.toml:3:9: a `cause` is worked out from");
  expect("[[finding]", "k.toml:1:");
  expect("[finding]", "k.toml:1:1: `finding` must be a list of tables");
  expect(entry, "k.toml:1:1: an entry needs");
  expect(entry + "lnk = \"\"", "k.toml:3:1: unknown key `lnk`; did you mean `link`?");
  expect(entry + "essentials = [\"unfodl\"]", "k.toml:3:14: unknown essential `unfodl`");
  expect(entry + "essentials = \"inputs overlap\"",
         "k.toml:3:14: unknown essential `inputs overlap`");
  expect(entry + "essentials = [1]", "k.toml:3:15: `essentials` takes text");
  expect(entry + "message = \"m\"", "k.toml:3:11: only an entry of kind \"exception\"");
  expect(entry + "program = \"def\"", "k.toml:1: program:1:");
  expect("[[finding]]\nkind = \"valeu\"", "k.toml:2:8: `kind` must be one of");
}

}  // namespace
}  // namespace viewsmith
