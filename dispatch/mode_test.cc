#include "dispatch/mode.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "dispatch/context.h"
#include "dispatch/meta.h"
#include "dispatch/subclass/wrappers.h"
#include "dispatch/test_tensors.h"

namespace viewsmith::dispatch {
namespace {

class NamedMode : public Mode {
 public:
  NamedMode(std::vector<std::string>& log, std::string name) : log_(log), name_(std::move(name)) {}

  std::optional<Tensors> handle(const Call& call, TensorSpan tensors) override {
    log_.push_back(name_ + " " + call.op->stem);
    return Mode::handle(call, tensors);
  }

 private:
  std::vector<std::string>& log_;
  std::string name_;
};

class DecliningMode : public Mode {
 public:
  std::optional<Tensors> handle(const Call& call, TensorSpan tensors) override {
    if (as_subclass(tensors[0]) != nullptr || declines_all) {
      return std::nullopt;
    }
    ++plain_calls;
    return Mode::handle(call, tensors);
  }

  bool declines_all = false;
  int plain_calls = 0;
};

class Modes : public testing::Test {
 protected:
  std::vector<std::string> log;
  NamedMode a{log, "a"};
  NamedMode b{log, "b"};
  NamedMode c{log, "c"};
};

TEST_F(Modes, RunNewestFirstAndSeeFactories) {
  const EnterMode first(a);
  const EnterMode second(b);
  line_of(2);
  EXPECT_THAT(log, ElementsAre("b arange", "a arange"));
}

TEST_F(Modes, RunByKeyWhateverTheOrderOfEntry) {
  NamedMode early(log, "pre-dispatch");
  const EnterMode pre_dispatch(early, Key::PreDispatch);
  const EnterMode user(a);
  const EnterMode functional(b, Key::Functionalize);
  const MetaMode meta;
  const EnterMode tracing(c, Key::Trace);
  EXPECT_TRUE(line_of(2).keys().has(Key::Meta));
  EXPECT_THAT(log, ElementsAre("pre-dispatch arange", "a arange", "b arange", "c arange"));
}

TEST_F(Modes, ATakenInfraSlotAndAnEmptyStackAreErrors) {
  const EnterMode tracing(a, Key::Trace);
  EXPECT_THAT([&] { push_mode(b, Key::Trace); }, Raises<InputError>("has one already"));
  EXPECT_THAT([] { pop_mode(); }, Raises<InputError>("stack is empty"));
  EXPECT_EQ(top_mode(Key::Trace), &a);
}

TEST_F(Modes, ComeBackInOrderAfterAPopOrDisabling) {
  const EnterMode first(a);
  const EnterMode second(b);
  const EnterMode tracing(c, Key::Trace);
  {
    const PopMode popped;
    EXPECT_EQ(&popped.mode(), &b);
    const DisableModes untraced({Key::Trace, Key::Functionalize});
    invoke<"ones.default">(Dims{1});
    const DisableModes none;
    line_of(1);
  }
  invoke<"zeros.default">(Dims{1});
  EXPECT_THAT(log, ElementsAre("a ones", "b zeros", "a zeros", "c zeros"));
}

TEST_F(Modes, SurviveAnExceptionAndStayOnTheirThread) {
  const EnterMode first(a);
  const auto fail_inside = [&] {
    const EnterMode second(b);
    push_mode(c);
    invoke<"zeros.default">(Dims{-1});
  };
  EXPECT_THROW(fail_inside(), EagerError);
  log.clear();
  std::thread([] { line_of(1); }).join();
  invoke<"ones.default">(Dims{1});
  EXPECT_THAT(log, ElementsAre("a ones"));
}

TEST_F(Modes, ThatDeclineSeeWhatTheSubclassDoes) {
  const Tensor plain = line_of(2);
  const Tensor pair = TwoTensor::make(plain, line_of(2));
  DecliningMode mode;
  const EnterMode entered(mode);
  EXPECT_NE(as_subclass(invoke<"neg.default">(pair)), nullptr);
  EXPECT_EQ(mode.plain_calls, 2);
  mode.declines_all = true;
  EXPECT_THAT([&] { invoke<"neg.default">(plain); }, Raises<InputError>("no subclass is left"));
}

TEST(InferenceMode, MakesTensorsThatOnlyItMayWrite) {
  const Tensor normal = line_of(2);
  Tensor made;
  Tensor view_of_normal;
  {
    const GradModeScope inference(GradMode::Inference);
    const GradModeScope inner(GradMode::NoGrad);
    made = invoke<"add_.Tensor">(line_of(2), 1);
    view_of_normal = invoke<"alias.default">(normal);
  }
  EXPECT_THAT(values_of(invoke<"neg_.default">(view_of_normal)), ElementsAre(0, -1));
  EXPECT_THAT(values_of(invoke<"neg_.default">(invoke<"clone.default">(made))),
              ElementsAre(-1, -2));
  EXPECT_THAT([&] { invoke<"neg_.default">(invoke<"alias.default">(made)); },
              Raises<EagerError>("inference"));
}

}  // namespace
}  // namespace viewsmith::dispatch
