#include "fuzz/generator/generator.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "core/program/parser.h"
#include "core/program/printer.h"
#include "fuzz/generator/statistics.h"
#include "oracle/traits/traits.h"
#include "reference/reference.h"

namespace viewsmith::generator_test {
namespace {

bool look_alike(const ObservedTensor& a, const ObservedTensor& b) {
  return a.layout == b.layout && a.storage == b.storage && a.elements == b.elements;
}

bool look_alike(const Observation& a, const Observation& b) {
  const auto same = [](const auto& one, const auto& other) { return look_alike(one, other); };
  return a.status == b.status && a.storages == b.storages &&
         std::ranges::equal(a.inputs, b.inputs, same) &&
         std::ranges::equal(a.outputs, b.outputs, same);
}

// The program's text, run afresh, gives what the generator says it does.
void expect_sound(const Generated& generated, int ops) {
  const std::string source = print_program(generated.program);
  const Observation again = reference::run(parse_program(source));
  EXPECT_EQ(again.status, Status::Ok) << again.message << "\n" << source;
  EXPECT_FALSE(again.inexact) << source;
  EXPECT_TRUE(look_alike(again, generated.expected)) << source;
  EXPECT_LE(std::ssize(generated.program.forward().body), ops + 4) << source;
  EXPECT_FALSE(again.outputs.empty()) << source;
}

std::vector<uint32_t> draws(Choices& choices, const std::vector<uint32_t>& bounds) {
  std::vector<uint32_t> numbers(bounds.size());
  std::ranges::transform(bounds, numbers.begin(), [&](uint32_t n) { return choices.below(n); });
  return numbers;
}

TEST(Choices, ASeedGivesTheSameNumbersEverywhere) {
  SeededChoices choices(1, 2);
  EXPECT_THAT(draws(choices, {1000, 1000, 1, 4'000'000'000}),
              testing::ElementsAre(824, 898, 0, 3675453377));
}

TEST(Choices, BytesAreSpentSparinglyAndThenGiveZero) {
  const std::vector<uint8_t> bytes{7, 255, 1, 2, 9};
  ByteChoices choices(bytes);
  EXPECT_THAT(draws(choices, {5, 1, 256, 1000, 70'000, 10}),
              testing::ElementsAre(2, 0, 255, 258, 9, 0));
}

TEST(Generator, MaxElementsMakesEveryOtherProgramLargeAndLeavesTheRest) {
  constexpr int64_t kLimit = 2000;
  int large = 0;
  int near_the_limit = 0;
  for (uint64_t index = 0; index < 60; ++index) {
    const Generated generated = generate(3, index, {.max_elements = kLimit});
    expect_sound(generated, GeneratorOptions{}.ops);
    int64_t most = 0;
    for (const ObservedTensor& input : generated.expected.inputs) {
      most = std::max(most, input.layout.numel());
    }
    EXPECT_LE(most, 2 * kLimit);
    near_the_limit += most > kLimit / 4 ? 1 : 0;
    large += print_program(generated.program) != print_program(generate(3, index, {}).program);
  }
  EXPECT_NEAR(large, 30, 12);
  EXPECT_GE(near_the_limit, 8);
  EXPECT_THROW(generate(3, 0, {.max_elements = 1}), InputError);
}

TEST(Generator, ProgramsAreOkExactAndAboutAsLongAsAsked) {
  for (const int ops : {1, 2, 3, 8, 16, 200}) {
    const int count = std::min(400, 6000 / ops);
    double statements = 0;
    for (int index = 0; index < count && !HasFailure(); ++index) {
      const Generated generated = generate(1, index, {ops});
      expect_sound(generated, ops);
      statements += static_cast<double>(generated.program.forward().body.size());
    }
    EXPECT_NEAR(statements / count, ops, 1 + ops / 10.0);
  }
}

TEST(Generator, AProgramDependsOnlyOnSeedAndIndex) {
  const auto source = [](uint64_t seed, uint64_t index) {
    return print_program(generate(seed, index, {}).program);
  };
  const std::string first = source(3, 5);
  std::set<std::string> distinct;
  for (uint64_t i = 0; i < 100; ++i) {
    distinct.insert(source(i / 10, i % 10));
  }
  EXPECT_EQ(distinct.size(), 100);
  EXPECT_EQ(source(3, 5), first);
}

TEST(Generator, AnyBytesGiveAProgram) {
  SeededChoices random(2, 0);
  for (int byte = 0; byte < 256 && !HasFailure(); ++byte) {
    std::vector<uint8_t> cut_short(static_cast<size_t>(byte) * 2);
    std::ranges::generate(cut_short, [&] { return static_cast<uint8_t>(random.below(256)); });
    for (const std::vector<uint8_t>& bytes : {cut_short, std::vector<uint8_t>(20'000, byte)}) {
      ByteChoices choices(bytes);
      expect_sound(generate(choices, {}), GeneratorOptions{}.ops);
    }
  }
}

TEST(Generator, RefusesALengthOutOfRange) {
  EXPECT_THROW(generate(0, 0, {0}), InputError);
  EXPECT_THROW(generate(0, 0, {kMaxGeneratedOps + 1}), InputError);
}

TEST(Generator, ReachesEveryOverloadAndEveryCountedTrait) {
  ProgramStatistics statistics;
  const auto count = [&](const Generated& generated) {
    const auto& [program, expected] = generated;
    statistics.add(program,
                   find_traits(program, expected, traits_tagged(TraitTag::Counted)).traits);
  };
  for (uint64_t index = 0; index < 500; ++index) {
    count(generate(4, index, {.ops = 6, .records = true, .gradients = 70, .calls = 50}));
  }
  for (uint64_t index = 0; index < 60'000; ++index) {
    count(generate(4, index, {.records = true}));
    if (index % 1000 == 999 && statistics.missing().empty()) {
      break;
    }
  }
  EXPECT_THAT(statistics.missing(), testing::IsEmpty());
  EXPECT_GE(statistics.count("writes one alias, then reads or returns another"),
            statistics.programs() * 80 / 100);
}

// Some writes store what is already there, such as relu_ of positive numbers, on purpose or not.
TEST(Generator, DeletingAWriteNearlyAlwaysShows) {
  int writes = 0;
  int shown = 0;
  for (uint64_t index = 0; index < 300; ++index) {
    const Generated generated = generate(5, index, {});
    const std::vector<Statement>& body = generated.program.forward().body;
    for (int64_t position = 0; position < std::ssize(body); ++position) {
      const Call* call = body[position].call();
      if (call != nullptr && call->op->form != Form::Pure && !body[position].result) {
        Program shorter = generated.program;
        shorter.forward().body.erase(shorter.forward().body.begin() + position);
        ++writes;
        shown += look_alike(reference::run(shorter), generated.expected) ? 0 : 1;
      }
    }
  }
  EXPECT_GT(writes, 900);
  EXPECT_GT(shown, writes * 83 / 100);
}

}  // namespace
}  // namespace viewsmith::generator_test
