#include "functional/functionalize.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "core/program/parser.h"
#include "core/program/printer.h"
#include "dispatch/run.h"
#include "functional/layer.h"
#include "functional/wrapper.h"
#include "oracle/compare.h"
#include "oracle/purity.h"
#include "reference/reference.h"

namespace viewsmith::functional {
namespace {

std::vector<std::filesystem::path> programs_in(const std::string& folder) {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator("functional/testdata/" + folder)) {
    if (entry.path().extension() == ".py") {
      paths.push_back(entry.path());
    }
  }
  EXPECT_FALSE(paths.empty());
  return paths;
}

Program on_a_line_of_eight(const std::string& body) {
  return parse_program(
      "import torch\naten = torch.ops.aten\n"
      "def inputs():\n x = aten.arange.default(8)\n return x\n"
      "def forward(x):\n" +
      body);
}

// Both forms are run by the reference, so that a fault in the kernels cannot hide one in the pass.
void expect_indistinguishable(const Program& program) {
  const Observation expected = reference::run(program);
  ASSERT_EQ(expected.status, Status::Ok) << expected.message;
  for (const Remove remove : {Remove::Mutations, Remove::MutationsAndViews}) {
    const Program pure = functionalize(program, remove);
    SCOPED_TRACE(print_function(pure.forward()));
    EXPECT_EQ(find_impurity(pure.forward(), remove == Remove::Mutations), std::nullopt);
    const Observation actual = reference::run(pure);
    ASSERT_EQ(actual.status, Status::Ok) << actual.message;
    for (const Mismatch& mismatch : compare(expected, actual)) {
      ADD_FAILURE() << kind_name(mismatch.kind) << ": " << mismatch.actual << ", not "
                    << mismatch.expected;
    }
  }
}

TEST(Functionalize, TakesTheHardCases) {
  for (const char* folder : {"total", "golden"}) {
    for (const std::filesystem::path& path : programs_in(folder)) {
      SCOPED_TRACE(path);
      expect_indistinguishable(load_program(path));
    }
  }
}

// NAME.expected holds `forward` with mutations removed, an empty line, then with views removed too.
TEST(Functionalize, MatchesTheGoldenFiles) {
  for (std::filesystem::path path : programs_in("golden")) {
    const Program program = load_program(path);
    std::ostringstream expected;
    expected << std::ifstream(path.replace_extension(".expected")).rdbuf();
    EXPECT_EQ(print_function(functionalize(program, Remove::Mutations).forward()) + "\n" +
                  print_function(functionalize(program, Remove::MutationsAndViews).forward()),
              expected.str())
        << path;
  }
}

TEST(Functionalize, GrowsLinearlyWithAChainThatIsWrittenAtEveryStep) {
  constexpr size_t kDepth = 200;
  std::string body;
  for (size_t i = 0; i < kDepth; ++i) {
    body += " x = aten.slice.Tensor(x, 0, 0, 6)\n aten.add_.Tensor(x, 1)\n";
  }
  const Program program = on_a_line_of_eight(body + " return x\n");
  expect_indistinguishable(program);
  EXPECT_LT(functionalize(program, Remove::Mutations).forward().body.size(),
            kDepth * (kMaxChainDepth + 2));
}

TEST(Functionalize, RaisesForADeadStatementToo) {
  const Program program = on_a_line_of_eight(
      " far = torch.tensor([8])\n unused = aten.index_select.default(x, 0, far)\n return x\n");
  EXPECT_THROW(functionalize(program, Remove::Mutations), EagerError);
}

TEST(Layer, SyncsOnlyWhatIsRead) {
  int scatters = 0;
  const Operator& slice = aten<"slice.Tensor">();
  const dispatch::Registration counting = register_inverse(
      slice, [&, real = inverse_of(slice)](const ViewStep& step, const Tensor& parent,
                                           const Tensor& edited) {
        ++scatters;
        return real(step, parent, edited);
      });
  const auto function = [&](TensorSpan arguments) {
    const Tensor head = invoke<"slice.Tensor">(arguments[0], 0, 0, 2);
    invoke<"mul_.Tensor">(invoke<"add_.Tensor">(head, 1), 3);
    EXPECT_EQ(as_wrapper(head).shared().generation(), 2U);
    EXPECT_EQ(scatters, 0);
    return std::vector{invoke<"sum.default">(arguments[0])};
  };
  const Tensor x = invoke<"arange.default">(4);
  const Tensor total = call_functionalized(function, {&x, 1}, Remove::Mutations).front();
  EXPECT_EQ(scatters, 1);
  EXPECT_EQ(dispatch::observe_tensor(total).value(0), Scalar(3 + 6 + 2 + 3));
  EXPECT_EQ(dispatch::observe_tensor(x).value(1), Scalar(6));
}

TEST(Layer, WorksOnMetaTensors) {
  const dispatch::IncludeKey meta(dispatch::Key::Meta);
  const Tensor x = invoke<"ones.default">(Dims{2, 3});
  const auto function = [](TensorSpan arguments) {
    return std::vector{invoke<"zero_.default">(invoke<"select.int">(arguments[0], 1, 2))};
  };
  const Tensor column = call_functionalized(function, {&x, 1}, Remove::MutationsAndViews).front();
  EXPECT_EQ(column.layout(), (Layout{DType::Float32, {2}, {3}, 2}));
  EXPECT_EQ(&column.storage(), &x.storage());
}

TEST(Layer, RefusesATensorFromOutside) {
  const Tensor captured = invoke<"ones.default">(Dims{2});
  const auto function = [&](TensorSpan) { return std::vector{invoke<"neg_.default">(captured)}; };
  EXPECT_THROW(call_functionalized(function, {}, Remove::Mutations), InputError);
}

}  // namespace
}  // namespace viewsmith::functional
