#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "core/overlap.h"
#include "core/program/parser.h"
#include "core/program/printer.h"
#include "dispatch/observe.h"
#include "functional/flat_buffer.h"
#include "functional/functionalize.h"
#include "functional/view_step.h"
#include "fuzz/minimizer/minimizer.h"
#include "fuzz/rapidcheck/programs.h"
#include "oracle/compare.h"
#include "oracle/purity.h"
#include "reference/reference.h"
#include "targets/registry.h"

namespace viewsmith {
namespace {

using dispatch::invoke;
using dispatch::Tensor;
using functional::Remove;

// RapidCheck takes its settings from the environment. A caller's own RC_PARAMS wins.
const int kSeeded = setenv("RC_PARAMS", "seed=1 max_success=200", /*overwrite=*/0);

rc::Gen<Remove> removals() {
  return rc::gen::element(Remove::Mutations, Remove::MutationsAndViews);
}

// In the reference, so that no kernel is on trial.
bool behave_alike(const Program& original, const Program& other) {
  const Observation actual = reference::run(other);
  return actual.status == Status::Ok && compare(reference::run(original), actual).empty();
}

RC_GTEST_PROP(Functionalize, EqualsEager, (const Program& program)) {
  for (const char* name : {"functional", "functional-copy"}) {
    assert_agrees(*make_target({.name = name}), program);
  }
  RC_ASSERT(behave_alike(program, functional::functionalize(program, *removals())));
}

RC_GTEST_PROP(Functionalize, ServesCallers, ()) {
  const Program program = *programs({.ops = 4, .gradients = 60, .calls = 40});
  assert_agrees(*make_target({.name = "functional"}), program);
}

RC_GTEST_PROP(Functionalize, LeavesAPureBody, (const Program& program)) {
  const Remove remove = *removals();
  const Program pure = functional::functionalize(program, remove);
  RC_ASSERT(find_impurity(pure, remove == Remove::Mutations).value_or("") == "");
}

// In meaning and in form. The text may differ where a second pass lowers a scatter or a dtype view
// anew.
RC_GTEST_PROP(Functionalize, IsIdempotent, (const Program& program)) {
  const Remove remove = *removals();
  const Program once = functional::functionalize(program, remove);
  const Program twice = functional::functionalize(once, remove);
  RC_LOG() << print_program(once) << print_program(twice);
  RC_ASSERT(behave_alike(once, twice));
  RC_ASSERT(find_impurity(twice, remove == Remove::Mutations).value_or("") == "");
}

RC_GTEST_PROP(CpuKernels, EqualEager, (const Program& program)) {
  assert_agrees(*make_target({.name = "cpu"}), program);
}

// Each program has its own object for a custom operator, so operators go by name.
bool do_the_same(const Statement& a, const Statement& b) {
  if (a.call() == nullptr || b.call() == nullptr) {
    return a.action == b.action && a.mode == b.mode;
  }
  return a.call()->op->full_name == b.call()->op->full_name &&
         a.call()->arguments == b.call()->arguments && a.mode == b.mode;
}

RC_GTEST_PROP(ProgramText, ParsesBackToTheSameProgram, (const Program& program)) {
  const Program parsed = parse_program(print_program(program));
  RC_ASSERT(parsed.functions.size() == program.functions.size());
  for (size_t f = 0; f < program.functions.size(); ++f) {
    RC_ASSERT(std::ranges::equal(program.functions[f].body, parsed.functions[f].body, do_the_same));
  }
  RC_ASSERT(print_program(parsed) == print_program(program));
  RC_ASSERT(behave_alike(program, parsed));
}

// Random bytes hold NaNs and infinities, which an inverse that computes would spoil.
Tensor random_value(DType dtype, const Dims& size) {
  const Tensor value = functional::zeros_value(dtype, size);
  SeededChoices bytes(*rc::gen::noShrink(rc::gen::arbitrary<uint64_t>()), 0);
  std::generate_n(value.storage().data(), value.storage().bytes(), [&] {
    return static_cast<std::byte>(bytes.below(dtype == DType::Bool ? 2 : 256));
  });
  return value;
}

bool hold_same_bits(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.size() == b.size() &&
         dispatch::observe_tensor(a).elements == dispatch::observe_tensor(b).elements;
}

void assert_inverse_laws(const functional::ViewStep& step, const Layout& parent_layout) {
  const functional::Inverse& write_back = functional::inverse_of(*step.op);
  const Tensor parent = random_value(parent_layout.dtype, parent_layout.size);
  const Tensor view = functional::read_through(step, parent);
  RC_ASSERT(hold_same_bits(write_back(step, parent, view), parent));
  const Tensor edited = random_value(view.dtype(), view.size());
  RC_ASSERT(
      hold_same_bits(functional::read_through(step, write_back(step, parent, edited)), edited));
}

// The views come from programs, so their arguments are as odd as the generator's.
TEST(ViewInverses, RoundTrip) {
  std::set<const Operator*> tested;
  rc::detail::checkGTest([&] {
    const Program program = *programs({.mechanisms = 0});
    const functional::RemoveScope scope(*removals());
    const Observation seen = reference::run_recorded(program);
    for (size_t i = 0; i < program.forward().body.size(); ++i) {
      const Call* call = program.forward().body[i].call();
      if (call != nullptr && functional::inverse_of(*call->op)) {
        assert_inverse_laws(*call, seen.record->statements[i].operands[0].layout);
        tested.insert(call->op);
      }
    }
  });
  for (const Operator& op : operators()) {
    EXPECT_TRUE(!functional::inverse_of(op) || tested.contains(&op)) << op.full_name;
  }
}

Layout draw_layout() {
  const auto up_to = [](int64_t most) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<int64_t>(0, most + 1));
  };
  Layout layout{.dtype = *rc::gen::elementOf(kDTypes), .offset = up_to(12)};
  for (int64_t rank = up_to(3); rank > 0; --rank) {
    layout.size.push_back(up_to(4));
    layout.stride.push_back(up_to(9));
  }
  RC_LOG() << to_string(layout) << '\n';
  return layout;
}

// Each byte of each element.
std::multiset<int64_t> bytes_of(const Layout& layout) {
  std::multiset<int64_t> bytes;
  for (int64_t position = 0; position < layout.numel(); ++position) {
    int64_t element = layout.offset;
    for (int64_t dim = 0, rest = position; dim < layout.rank(); rest /= layout.size[dim++]) {
      element += rest % layout.size[dim] * layout.stride[dim];
    }
    for (int64_t byte = 0; byte < item_size(layout.dtype); ++byte) {
      bytes.insert((element * item_size(layout.dtype)) + byte);
    }
  }
  return bytes;
}

RC_GTEST_PROP(Overlap, AgreesWithBruteForce, ()) {
  const Layout a = draw_layout();
  const Layout b = draw_layout();
  const std::multiset<int64_t> in_a = bytes_of(a);
  const bool repeats = std::ranges::adjacent_find(in_a) != in_a.end();
  const bool shares =
      std::ranges::any_of(bytes_of(b), [&](int64_t at) { return in_a.contains(at); });
  RC_ASSERT(overlaps_itself(a) == repeats);
  RC_ASSERT(share_bytes(a, b) == shares);
}

// The inverse of the views that have none of their own: expand, unfold and as_strided.
RC_GTEST_PROP(ViewInverses, RoundTripByAddress, ()) {
  const functional::RemoveScope scope(*removals());
  const Layout layout = draw_layout();
  const DType dtype = *rc::gen::element(layout.dtype, DType::UInt8, DType::Float64);
  const int64_t bytes = (required_bytes(layout) + 8) / 8 * 8;
  const Tensor flat = random_value(dtype, {bytes / item_size(dtype)});
  const auto bits = [](const Tensor& value) { return dispatch::observe_tensor(value).elements; };
  const Tensor view = functional::read_absolute(flat, layout);
  RC_ASSERT(std::ranges::equal(bits(functional::write_absolute(flat, layout, view)), bits(flat)));
  if (!overlaps_itself(layout)) {
    const Tensor edited = random_value(layout.dtype, layout.size);
    const Tensor written = functional::write_absolute(flat, layout, edited);
    RC_ASSERT(hold_same_bits(functional::read_absolute(written, layout), edited));
  }
}

// The predicate is arbitrary: it holds for the original, and for some others by their hash.
RC_GTEST_PROP(Minimizer, KeepsItsPredicate, ()) {
  const Program program = *programs({.ops = 5});
  const size_t one_in = *rc::gen::element<size_t>(2, 5, 40);
  std::string first;
  const auto fails = [&](const Program& candidate) {
    RC_ASSERT(reference::run(candidate).status == Status::Ok);
    const std::string source = print_program(candidate);
    first = first.empty() ? source : first;
    return source == first || std::hash<std::string>{}(source) % one_in == 0;
  };
  const Minimized result = minimize(program, fails).value();
  RC_ASSERT(fails(result.program));
  RC_ASSERT(result.program.forward().body.size() <= program.forward().body.size());
}

TEST(ProgramGenerator, ShrinksACounterexampleAndPrintsIt) {
  const auto target = make_target({.faults = {"gapped-write-clears-gaps"}});
  const auto result =
      rc::detail::checkTestable([&](const Program& program) { assert_agrees(*target, program); });
  ASSERT_TRUE(result.is<rc::detail::FailureResult>());
  const auto& failure = result.get<rc::detail::FailureResult>();
  EXPECT_THAT(failure.description, testing::HasSubstr("mismatch"));
  EXPECT_THAT(failure.counterExample.at(0).second, testing::HasSubstr("def forward("));
}

}  // namespace
}  // namespace viewsmith
