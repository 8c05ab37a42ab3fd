// The fuzzing loop on generated programs of 16 statements, as a whole and stage by stage.

#include <benchmark/benchmark.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "dispatch/run.h"
#include "functional/functionalize.h"
#include "fuzz/generator/generator.h"
#include "oracle/compare.h"
#include "oracle/purity.h"
#include "targets/check.h"
#include "targets/registry.h"

namespace viewsmith {
namespace {

constexpr uint64_t kSeed = 1;

// What a campaign's job does. The argument is the percentage of programs with mechanisms.
void whole_loop(benchmark::State& state) {
  const std::unique_ptr<Target> target = make_target({});
  const GeneratorOptions options{.mechanisms = static_cast<int>(state.range(0))};
  uint64_t index = 0;
  double statements = 0;
  while (state.KeepRunning()) {
    const Generated next = generate(kSeed, index++, options);
    if (check(*target, next.program, next.expected, false).kind != Verdict::Kind::Pass) {
      state.SkipWithError("a program did not pass");
      return;
    }
    statements += static_cast<double>(next.program.forward().body.size());
  }
  state.counters["statements"] = {statements, benchmark::Counter::kAvgIterations};
}
BENCHMARK(whole_loop)->ArgName("mechanisms")->Arg(0)->Arg(GeneratorOptions().mechanisms);

struct Sample {
  Generated generated;
  Program pure;
  Observation actual;
};

// Enough programs that the processor cannot learn their branches.
const std::vector<Sample>& samples() {
  static const std::vector<Sample> all = [] {
    std::vector<Sample> made(1000);
    for (size_t index = 0; index < made.size(); ++index) {
      Sample& sample = made[index];
      sample.generated = generate(kSeed, index, {.mechanisms = 0});
      sample.pure =
          functional::functionalize(sample.generated.program, functional::Remove::Mutations);
      sample.actual = dispatch::run_program(sample.pure);
    }
    return made;
  }();
  return all;
}

template <class Stage>
void on_samples(benchmark::State& state, Stage stage) {
  const std::vector<Sample>& all = samples();
  for (size_t index = 0; state.KeepRunning(); ++index) {
    benchmark::DoNotOptimize(stage(all[index % all.size()]));
  }
}

// The generator runs the reference as it goes.
void generate_and_reference(benchmark::State& state) {
  for (uint64_t index = 0; state.KeepRunning(); ++index) {
    benchmark::DoNotOptimize(generate(kSeed, index, {.mechanisms = 0}));
  }
}
BENCHMARK(generate_and_reference);

void functionalize(benchmark::State& state) {
  on_samples(state, [](const Sample& sample) {
    return functional::functionalize(sample.generated.program, functional::Remove::Mutations);
  });
}
BENCHMARK(functionalize);

void run_pure(benchmark::State& state) {
  on_samples(state, [](const Sample& sample) { return dispatch::run_program(sample.pure); });
}
BENCHMARK(run_pure);

void compare_and_purity(benchmark::State& state) {
  on_samples(state, [](const Sample& sample) {
    return std::pair(compare(sample.generated.expected, sample.actual),
                     find_impurity(sample.pure, true));
  });
}
BENCHMARK(compare_and_purity);

}  // namespace
}  // namespace viewsmith
