#include "dispatch/trace.h"

#include <gtest/gtest.h>

#include <string>

#include "core/program/printer.h"
#include "dispatch/cond.h"
#include "dispatch/context.h"
#include "dispatch/custom.h"
#include "dispatch/effects.h"
#include "dispatch/meta.h"
#include "dispatch/schema_check.h"
#include "dispatch/test_tensors.h"
#include "dispatch/tracer.h"

namespace viewsmith::dispatch {
namespace {

using testing::AllOf;
using testing::Not;

std::string text_of(const Trace& traced) {
  return print_function(traced.program().forward(), traced.program().functions);
}

TEST(Trace, ReplaysViewsWritesAndOutsOnOtherTensors) {
  const Trace traced = trace(
      [](const Tensor& x, const Tensor& out) {
        const Tensor second = call(BoundCall<Tensor>(aten<"unbind.int">(), x))[1];
        const GradModeScope no_grad(GradMode::NoGrad);
        invoke<"add_.Tensor">(second, x.size()[0]);
        return invoke<"neg.out">(x, out);
      },
      line_of(3), line_of(3));
  EXPECT_THAT(text_of(traced),
              AllOf(HasSubstr("with torch.no_grad():"), HasSubstr(", 3)"), HasSubstr("out=")));
  const Tensor x = invoke<"full.default">(Dims{3}, 5);
  EXPECT_THAT(values_of(traced(x, line_of(3)).front()), ElementsAre(-5, -8, -5));
  EXPECT_THAT(values_of(x), ElementsAre(5, 8, 5));
}

TEST(Trace, GuardsRefuseOtherLayoutsAliasingAndGradModes) {
  const Trace traced = trace([](const Tensor& a, const Tensor& b) { invoke<"add_.Tensor">(a, b); },
                             line_of(2), line_of(2));
  const Tensor x = line_of(2);
  EXPECT_THAT([&] { traced(x, line_of(3)); },
              Raises<InputError>("called for argument 1: int64[3]"));
  EXPECT_THAT([&] { traced(x, x); }, Raises<InputError>("the same object as argument 0"));
  EXPECT_THAT([&] { traced(x, invoke<"alias.default">(x)); },
              Raises<InputError>("on the storage of argument 0"));
  EXPECT_THAT([&] { traced(x, to_meta({&x, 1}).front()); }, Raises<InputError>("keys {Meta}"));
  EXPECT_THAT([&] { traced(x); }, Raises<InputError>("takes 2 arguments"));
  const GradModeScope no_grad(GradMode::NoGrad);
  EXPECT_THAT([&] { traced(x, line_of(2)); }, Raises<InputError>("called for no_grad"));
}

TEST(Trace, LiftsACapturedTensorAndSeesItsLaterValues) {
  const Tensor weight = line_of(2);
  const Trace traced =
      trace([&](const Tensor& x) { return invoke<"mul.Tensor">(x, weight); }, line_of(2));
  EXPECT_EQ(traced.program().forward().parameters.size(), 2U);
  invoke<"fill_.Scalar">(weight, 7);
  EXPECT_THAT(values_of(traced(line_of(2)).front()), ElementsAre(0, 7));
}

TEST(Trace, FoldsConstantsUntilTheyAreWritten) {
  const Trace traced = trace(
      [](const Tensor& x) {
        const Tensor literal = call(BoundCall<Tensor>(literal_operator(), std::vector<Scalar>{1, 2},
                                                      Dims{2}, DType::Int64))
                                   .front();
        const Tensor folded = invoke<"mul.Tensor">(literal, 3);
        invoke<"add_.Tensor">(invoke<"alias.default">(folded), x);
        return invoke<"neg.default">(folded);
      },
      line_of(2));
  EXPECT_THAT(text_of(traced), AllOf(HasSubstr("[3, 6]"), Not(HasSubstr("mul")), HasSubstr("neg")));
  EXPECT_THAT(values_of(traced(invoke<"full.default">(Dims{2}, 10)).front()),
              ElementsAre(-13, -16));
}

TEST(Trace, AHandlerRewritesACallOrFallsThrough) {
  const Tracer::Handler doubling = [](Tracer& tracer, const Call& call, TensorSpan tensors) {
    const BoundCall<Tensor> sum(aten<"add.Tensor">(), tensors[0], tensors[0]);
    return call.at("other") == Argument(Scalar(2))
               ? std::optional(tracer.record(sum.call, span_of(sum.tensors)))
               : std::nullopt;
  };
  const Registration handler = Tracer::register_handler(aten<"mul.Scalar">(), doubling);
  const Trace traced =
      trace([](const Tensor& x) { return invoke<"mul.Scalar">(invoke<"mul.Scalar">(x, 2), 5); },
            line_of(2));
  EXPECT_THAT(text_of(traced), AllOf(HasSubstr("aten.add.Tensor"), HasSubstr(", 5)")));
  EXPECT_THAT(
      [&] { const Registration again = Tracer::register_handler(aten<"mul.Scalar">(), doubling); },
      Raises<InputError>("already"));
}

TEST(Trace, KeepsAnOpaqueFunctionAsOneCall) {
  const CustomOperator negate = opaque_function(
      "negate", [](TensorSpan given) { return std::vector{invoke<"neg.default">(given[0])}; });
  const Trace traced = trace([&](const Tensor& x) { return negate(Tensors{x})[0]; }, line_of(2));
  EXPECT_THAT(text_of(traced), AllOf(HasSubstr("opaque.negate"), Not(HasSubstr("aten.neg"))));
  EXPECT_THAT(values_of(traced(line_of(2)).front()), ElementsAre(0, -1));
}

TEST(Trace, KeepsBothBranchesAndPrintsOnlyOnce) {
  const auto divide_by = [](int64_t divisor) {
    return [divisor](TensorSpan given) {
      print(text("by {}", divisor));
      return std::vector{invoke<"floor_divide.Scalar">(given[0], divisor)};
    };
  };
  const PrintedLines printed;
  const Trace traced =
      trace([&](const Tensor& flag,
                const Tensor& x) { return cond(flag, divide_by(2), divide_by(0), {&x, 1})[0]; },
            invoke<"full.default">(Dims{1}, 1), line_of(4));
  EXPECT_THAT(printed.lines, ElementsAre("by 2"));
  EXPECT_THROW(traced(line_of(1), line_of(4)), EagerError);
  EXPECT_THAT(printed.lines, ElementsAre("by 2", "by 0"));
}

TEST(Cond, RefusesAWidePredicateAndBranchesThatDisagree) {
  const auto line = [](int64_t length) {
    return [length](TensorSpan) { return std::vector{line_of(length)}; };
  };
  EXPECT_THAT([&] { cond(line_of(2), line(1), line(1), {}); }, Raises<EagerError>("one element"));
  const MetaMode meta;
  EXPECT_THAT([&] { cond(line_of(1), line(1), line(2), {}); }, Raises<EagerError>("different"));
}

TEST(SchemaCheck, ReportsWhatASchemaDoesNotDeclare) {
  const Definition writes{.body = [](const Call&, TensorSpan given) {
    given[0].storage().data()[0] = std::byte{9};
    return Tensors{};
  }};
  const Definition aliases{.body = [](const Call&, TensorSpan given) {
    return Tensors{invoke<"alias.default">(given[0])};
  }};
  const Definition reshapes{.body = [](const Call&, TensorSpan given) {
    invoke<"unsqueeze_.default">(given[0], 0);
    return Tensors{};
  }};
  SchemaCheckMode checking;
  const EnterMode entered(checking);
  const Tensor x = line_of(2);
  CustomOperator("test::f(Tensor(a!) x, Tensor y) -> ()", writes)(x, x);
  CustomOperator("test::f(Tensor(a) x) -> Tensor(a)", aliases)(x);
  EXPECT_THAT(values_of(x), ElementsAre(9, 1));
  for (const auto& [schema, definition] : {std::pair("test::f(Tensor x) -> ()", writes),
                                           {"test::f(Tensor x) -> Tensor", aliases},
                                           {"test::f(Tensor(a!) x) -> ()", reshapes}}) {
    const CustomOperator lying(schema, definition);
    EXPECT_THAT([&] { lying(line_of(2)); }, Raises<InputError>("breaks its schema")) << schema;
  }
}

}  // namespace
}  // namespace viewsmith::dispatch
