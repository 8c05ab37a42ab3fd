// How time and memory grow with a program's length. Names are STAGE/SHAPE/STATEMENTS.

#include <benchmark/benchmark.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <string>
#include <utility>

#include "core/program/parser.h"
#include "core/program/printer.h"
#include "functional/functionalize.h"
#include "fuzz/generator/generator.h"
#include "reference/reference.h"
#include "targets/check.h"
#include "targets/registry.h"

namespace {

int64_t held_bytes = 0;
int64_t peak_bytes = 0;

}  // namespace

[[gnu::noinline]] void* operator new(size_t bytes) {
  void* block = std::malloc(bytes);
  if (block == nullptr) {
    throw std::bad_alloc();
  }
  held_bytes += static_cast<int64_t>(malloc_usable_size(block));
  peak_bytes = std::max(peak_bytes, held_bytes);
  return block;
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
  held_bytes -= static_cast<int64_t>(malloc_usable_size(block));
  std::free(block);
}

void operator delete(void* block, size_t /*bytes*/) noexcept { operator delete(block); }

namespace viewsmith {
namespace {

constexpr const char* kHeading = R"(import torch
aten = torch.ops.aten
def inputs():
    x = aten.zeros.default([8, 8], dtype=torch.int64)
    return (x,)
def forward(x):
)";

std::string generated(int64_t statements) {
  return print_program(generate(1, 0, {.ops = static_cast<int>(statements)}).program);
}

// Each view is taken of the one before, and written.
std::string deep_chain(int64_t statements) {
  constexpr std::array kViews{"t.default(v{})", "slice.Tensor(v{}, 0, 0, 8)",
                              "permute.default(v{}, [1, 0])", "view.default(v{}, [8, 8])"};
  std::string source = text("{}    v0 = aten.alias.default(x)\n", kHeading);
  const int64_t depth = statements / 2;
  for (int64_t i = 0; i < depth; ++i) {
    source += text("    v{0} = aten.{1}\n    aten.add_.Tensor(v{0}, 1)\n", i + 1,
                   text(fmt::runtime(kViews[i % kViews.size()]), i));
  }
  return source + text("    return (v{},)\n", depth);
}

// A third of the statements take views of the input, a third write them and a third read them. All
// of the views are returned.
std::string live_aliases(int64_t statements) {
  const int64_t count = statements / 3;
  std::string views;
  std::string uses;
  std::string names;
  for (int64_t i = 0; i < count; ++i) {
    views += text("    v{} = aten.select.int(x, {}, {})\n", i, i % 2, i / 2 % 8);
    uses += text("    aten.add_.Tensor(v{0}, 1)\n    s{0} = aten.sum.default(v{1})\n", i,
                 count - 1 - i);
    names += text("v{0}, s{0}, ", i);
  }
  return text("{}{}{}    return ({})\n", kHeading, views, uses, names);
}

// A stage says whether it went well.
using Stage = bool (*)(const std::string& source, const Program& program);
using Shape = std::string (*)(int64_t statements);

bool parse(const std::string& source, const Program& program) {
  return parse_program(source).forward().body.size() == program.forward().body.size();
}

bool run(const std::string& /*source*/, const Program& program) {
  return reference::run(program).status == Status::Ok;
}

bool functionalize(const std::string& /*source*/, const Program& program) {
  return !functional::functionalize(program, functional::Remove::Mutations).forward().body.empty();
}

bool check_program(const std::string& /*source*/, const Program& program) {
  return check(*make_target({}), program, false).kind == Verdict::Kind::Pass;
}

void measure(benchmark::State& state, Stage stage, Shape shape) {
  const std::string source = shape(state.range(0));
  const Program program = parse_program(source);
  const int64_t held_before = peak_bytes = held_bytes;
  while (state.KeepRunning()) {
    if (!stage(source, program)) {
      state.SkipWithError("the stage failed");
      return;
    }
  }
  state.counters["peak_bytes"] = static_cast<double>(peak_bytes - held_before);
  state.counters["statements"] = static_cast<double>(program.forward().body.size());
}

void register_all() {
  constexpr std::array<std::pair<const char*, Stage>, 4> kStages{
      {{"parse", parse}, {"run", run}, {"functionalize", functionalize}, {"check", check_program}}};
  constexpr std::array<std::pair<const char*, Shape>, 3> kShapes{
      {{"generated", generated}, {"deep_chain", deep_chain}, {"live_aliases", live_aliases}}};
  for (const auto& [shape_name, shape] : kShapes) {
    for (const auto& [stage_name, stage] : kStages) {
      benchmark::RegisterBenchmark(text("{}/{}", stage_name, shape_name).c_str(), measure, stage,
                                   shape)
          ->RangeMultiplier(10)
          ->Range(1000, 100'000)
          ->Unit(benchmark::kMillisecond);
    }
  }
}

}  // namespace
}  // namespace viewsmith

int main(int argc, char** argv) {
  viewsmith::register_all();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
