// Scopes from end to end. Programs are held against them by their printed text and by plain runs,
// without the code that the generator and the minimizer ask.

#include "oracle/scope.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "core/program/printer.h"
#include "core/program/test_programs.h"
#include "fuzz/generator/dice.h"
#include "fuzz/generator/generator.h"
#include "fuzz/minimizer/minimizer.h"
#include "oracle/profile.h"
#include "oracle/traits/traits.h"
#include "reference/reference.h"

namespace viewsmith::scope_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;
using testing::ThrowsMessage;

using Names = std::set<std::string>;

// What follows each `prefix` in the functions that a target compiles.
Names words_after(const std::string& prefix, const Program& program) {
  Names words;
  std::istringstream lines(print_program(program));
  bool counts = false;
  bool is_fake = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("def ")) {
      counts = !std::exchange(is_fake, false) && !line.starts_with("def inputs(");
    }
    is_fake = is_fake || (line.starts_with('@') && line.find("fake") != std::string::npos);
    if (const size_t at = line.find(prefix); counts && line.starts_with(' ') && at < line.size()) {
      const size_t start = at + prefix.size();
      words.insert(line.substr(start, line.find_first_of("(),", start) - start));
    }
  }
  return words;
}

void expect_plain(const Program& program) {
  Program idle = program;
  idle.forward().body.clear();
  idle.forward().returns.clear();
  const Observation before = reference::run(idle);
  ASSERT_EQ(before.storages.size(), before.inputs.size());
  for (const ObservedTensor& input : before.inputs) {
    EXPECT_TRUE(is_contiguous(input.layout) && input.layout.offset == 0);
    EXPECT_EQ(input.elements, before.storages[input.storage]);
  }
}

void expect_inside(const Scope& scope, const Program& program) {
  const std::string source = print_program(program);
  SCOPED_TRACE(source);
  for (const std::string& name : words_after("aten.", program)) {
    EXPECT_FALSE((OperatorSet::named({name}) & scope.operators).empty()) << name;
  }
  EXPECT_TRUE(scope.operators.has_custom() || source.find("custom_op") == std::string::npos);
  const Observation seen = reference::run_recorded(program);
  ASSERT_EQ(seen.status, Status::Ok);
  for (const std::vector<ObservedTensor>* tensors : {&seen.inputs, &seen.outputs}) {
    for (const ObservedTensor& tensor : *tensors) {
      EXPECT_TRUE(scope.dtypes.has(tensor.layout.dtype));
    }
  }
  for (const Event& event : std::span(seen.record->events).subspan(seen.record->set_up_events)) {
    const Call* call =
        program.functions[event.statement.function].body[event.statement.statement].call();
    const DType dtype = event.tensor.layout.dtype;
    const bool may_select = dtype == DType::Int64 || dtype == DType::Bool;
    if (call == nullptr || !call->op->in_table() ||
        (may_select && (event.kind == Event::Kind::Read || call->op == &literal_operator()))) {
      continue;
    }
    EXPECT_TRUE(scope.dtypes.has(dtype)) << call->op->full_name;
    const bool is_operand = event.kind == Event::Kind::Read ||
                            (event.kind == Event::Kind::Write && call->op->form != Form::Pure);
    EXPECT_FALSE(is_operand && scope.excluded.has(*call->op, dtype)) << call->op->full_name;
  }
  EXPECT_FALSE(find_traits(program, seen, scope.barred).traits.has_any(scope.barred));
  if (scope.plain_inputs) {
    expect_plain(program);
  }
}

Scope random_scope(uint64_t number) {
  SeededChoices choices(7, number);
  generator::Dice dice(choices);
  Scope scope{.operators = only_operators({dice.pick({"add_", "mul_", "copy_"}), "select"}),
              .dtypes = {dice.pick(kDTypes)},
              .plain_inputs = dice.chance(50)};
  const int percent = dice.pick({2, 10, 50, 90});
  for (const Operator* op : OperatorSet::all().members()) {
    if (dice.chance(op->in_table() ? percent : 60) && !scope.operators.has(*op)) {
      scope.operators.add(*op);
      scope.excluded.add(*op, {dice.pick(kDTypes)});
    }
  }
  for (int more = dice.pick({0, 1, 3, 30}); more > 0; --more) {
    scope.dtypes.add(dice.pick(kDTypes));
  }
  for (const Trait trait : {Trait::SeesInputMemory, Trait::ChangesInputMetadata, Trait::NoGrad,
                            Trait::WritesSharedInput, Trait::StridedOrResizedOut}) {
    if (dice.chance(30)) {
      scope.barred.add(trait);
    }
  }
  return scope;
}

bool writes_through_view(const Program& program) {
  return find_traits(program, {Trait::WriteThroughView}).traits.has(Trait::WriteThroughView);
}

std::optional<std::string> why_outside(const Scope& scope, const std::string& source) {
  const Program program = parse_program(source);
  const Observation expected = reference::run(program);
  EXPECT_EQ(expected.status, Status::Ok) << expected.message;
  return scope.why_outside(program, expected);
}

TEST(Scope, NamesMeanWhatTheyDoInPyTorch) {
  const OperatorSet add = OperatorSet::named({"aten.add"});
  EXPECT_TRUE(add.has(aten<"add.Tensor">()) && add.has(aten<"add.out">()));
  EXPECT_FALSE(add.has(aten<"add_.Tensor">()));
  EXPECT_THAT(OperatorSet::named({"add.Tensor", "sel?ct"}).names(),
              ElementsAre("add.Tensor", "select"));
  EXPECT_FALSE(OperatorSet::named({"*t"}).has(aten<"neg.default">()));
  EXPECT_THAT(OperatorSet::named({"tensor.default", "torch.cond"}).names(),
              ElementsAre("cond", "torch.tensor"));
  EXPECT_EQ(only_operators({"*"}), OperatorSet::all());
  EXPECT_THAT(DTypeSet::named({"torch.half", "*64"}).names(),
              ElementsAre("int64", "float16", "float64"));
  for (uint64_t number = 0; number < 4; ++number) {
    const OperatorSet some = random_scope(number).operators;
    EXPECT_EQ(OperatorSet::named(some.names()), some);
  }
}

TEST(Scope, AProfileIsHeldToItsNames) {
  using List = std::vector<std::string>;
  EXPECT_TRUE(make_contract(Profile{.operators = List{"*"}}).scope.is_everything());
  EXPECT_THAT([] { make_contract(Profile{.skip_operators = {"unfodl"}}); },
              ThrowsMessage<InputError>(HasSubstr("`unfodl`; did you mean `unfold`?")));
  const Program program = parse_program(
      program_text("p = torch.tensor([1.0, 2.0]); x = aten.slice(p, 0, 1); return (x,)", "x",
                   "aten.neg_(x); return (x,)"));
  const auto why = [&](const Profile& profile) {
    return make_contract(profile).why_unsupported(program, reference::run(program));
  };
  EXPECT_EQ(why({.operators = List{"neg_"}}), std::nullopt);
  EXPECT_THAT(why({.operators = List{"neg"}}), Optional(HasSubstr("aten.neg_.default")));
  EXPECT_THAT(why({.dtypes = std::vector{DType::Int32}}), Optional(HasSubstr("float32")));
  EXPECT_THAT(why({.plain_inputs = true}), Optional(HasSubstr("has an input")));
}

TEST(Scope, AnIndexIsExemptOnlyAsALiteral) {
  const auto why = [](const char* body) {
    return why_outside({.dtypes = {DType::Float32}},
                       program_text("x = torch.tensor([1.0, 2.0]); return (x,)", "x", body));
  };
  EXPECT_EQ(why("i = torch.tensor([1]); y = aten.gather(x, 0, i); return (y,)"), std::nullopt);
  for (const char* body : {"i = torch.tensor([1]); y = aten.gather(x, 0, i); return y, i",
                           "i = torch.tensor([1]); y = aten.add(x, i); return (y,)",
                           "i = aten.arange(2); y = aten.gather(x, 0, i); return (y,)"}) {
    EXPECT_THAT(why(body), Optional(HasSubstr("int64"))) << body;
  }
}

TEST(Scope, LooksIntoTheBranchThatIsNotTaken) {
  const std::string source = R"(import torch
aten = torch.ops.aten
def taken(x):
    y = aten.clone.default(x)
    return (y,)
def other(x):
    mask = aten.gt.Scalar(x, 1)
    y = aten.mul.Tensor(x, mask)
    return (y,)
def inputs():
    x = torch.tensor([1.0])
    return (x,)
def forward(x):
    results = torch.cond(x, taken, other, (x,))
    y = results[0]
    return (y,)
)";
  EXPECT_THAT(why_outside({.operators = only_operators({"cond", "clone", "gt"})}, source),
              Optional(HasSubstr("aten.mul.Tensor")));
  EXPECT_THAT(why_outside({.dtypes = {DType::Float32}}, source), Optional(HasSubstr("bool")));
  Scope scope;
  scope.excluded.add(OperatorSet::named({"mul"}), DType::Bool);
  EXPECT_THAT(why_outside(scope, source), Optional(HasSubstr("aten.mul.Tensor on bool")));
}

TEST(Scope, NoGeneratedProgramLeavesIt) {
  constexpr int kScopes = 100;
  constexpr int kEach = 6;
  int view_writes = 0;
  int64_t statements = 0;
  for (uint64_t number = 0; number < kScopes; ++number) {
    const GeneratorOptions options{.mechanisms = 40, .scope = random_scope(number)};
    for (uint64_t index = 0; index < kEach; ++index) {
      const Program program = generate(number, index, options).program;
      expect_inside(options.scope, program);
      view_writes += writes_through_view(program) ? 1 : 0;
      statements += std::ssize(program.forward().body);
    }
  }
  EXPECT_GT(view_writes, kScopes * kEach / 2);
  EXPECT_GT(statements, kScopes * kEach * 12);
}

TEST(Scope, EachOfAFewOperatorsGetsItsTurn) {
  const std::vector<std::string> names{"add_",    "as_strided", "baddbmm",    "copy_",
                                       "flip",    "gather",     "index_put_", "masked_fill_",
                                       "resize_", "select",     "t_",         "unfold"};
  const GeneratorOptions options{
      .ops = 8, .scope = {.operators = only_operators(names), .dtypes = {DType::Float64}}};
  Names missing(names.begin(), names.end());
  for (uint64_t index = 0; index < 100; ++index) {
    for (const std::string& name : words_after("aten.", generate(1, index, options).program)) {
      missing.erase(name.substr(0, name.find('.')));
    }
  }
  EXPECT_THAT(missing, IsEmpty());
}

TEST(Scope, AnEmptyOneEndsWithTheCause) {
  const auto fails_with = [](const Scope& scope, const char* words) {
    EXPECT_THAT([&] { generate(0, 0, {.scope = scope}); },
                ThrowsMessage<InputError>(HasSubstr(words)));
  };
  fails_with({.operators = only_operators({"gt.Scalar"}), .dtypes = {DType::Float32}}, "bool too");
  fails_with({.operators = only_operators({"cond"})}, "no ATen operator");
  fails_with({.dtypes = {}}, "no dtype");
}

TEST(Scope, TheMinimizerTriesNothingOutsideItAndStillShrinks) {
  for (uint64_t number = 0; number < 16; ++number) {
    const Scope scope = random_scope(number);
    const Program program = generate(number, 0, {.ops = 10, .scope = scope}).program;
    const auto still_fails = [&](const Program& candidate) {
      expect_inside(scope, candidate);
      return writes_through_view(candidate);
    };
    if (const std::optional<Minimized> small = minimize(program, still_fails, scope)) {
      EXPECT_LE(small->program.forward().body.size(), 4U) << print_program(small->program);
    } else {
      EXPECT_FALSE(writes_through_view(program));
    }
  }
}

TEST(Scope, TheMinimizerShrinksAnIndexThatMustStayALiteral) {
  const Scope scope{.operators = only_operators({"index_fill_"}), .dtypes = {DType::Int16}};
  const Program program = parse_program(
      program_text("x = torch.tensor([9, 4, 7, 3, 8, 5], dtype=torch.int16); return (x,)", "x",
                   "i = torch.tensor([5, 3, 4, 2]); aten.index_fill_(x, 0, i, 7); return (x,)"));
  const auto still_fails = [&](const Program& candidate) {
    expect_inside(scope, candidate);
    return !words_after("aten.", candidate).empty();
  };
  const Program small = minimize(program, still_fails, scope)->program;
  EXPECT_THAT(print_program(small), HasSubstr("torch.tensor([1, 0], dtype=torch.int64)"));
}

}  // namespace
}  // namespace viewsmith::scope_test
