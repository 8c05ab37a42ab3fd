// How long it takes to minimize a failing program of 200 statements against a built-in target.

#include <benchmark/benchmark.h>

#include <cstdint>
#include <optional>
#include <string>

#include "fuzz/generator/generator.h"
#include "fuzz/minimizer/reduction.h"
#include "targets/check.h"
#include "targets/registry.h"

namespace viewsmith {
namespace {

constexpr int kStatements = 200;

Program next_failing_program(Target& target, uint64_t& index) {
  while (true) {
    Generated next = generate(1, index++, {.ops = kStatements});
    if (next.program.forward().body.size() >= kStatements &&
        check(target, next.program, next.expected, false).kind == Verdict::Kind::Mismatch) {
      return std::move(next.program);
    }
  }
}

// Each iteration takes another program.
void minimize_long_program(benchmark::State& state, const std::string& fault) {
  const Subject subject{.target = make_target({.faults = {fault}})};
  uint64_t index = 0;
  double statements = 0;
  while (state.KeepRunning()) {
    state.PauseTiming();
    const Program program = next_failing_program(*subject.target, index);
    state.ResumeTiming();
    const std::optional<Reduction> reduction = reduce_failure(subject, program);
    if (!reduction) {
      state.SkipWithError("the program did not fail again");
      return;
    }
    statements += static_cast<double>(reduction->program.forward().body.size());
  }
  state.counters["statements_left"] = {statements, benchmark::Counter::kAvgIterations};
}

}  // namespace
}  // namespace viewsmith

int main(int argc, char** argv) {
  for (const char* fault : {"unfold-inverse-zeroes-gaps", "select-stays-stale",
                            "resized-out-loses-offset", "cat-ignores-offset", "clones-dropped"}) {
    benchmark::RegisterBenchmark(fault, viewsmith::minimize_long_program, std::string(fault))
        ->Iterations(10)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
