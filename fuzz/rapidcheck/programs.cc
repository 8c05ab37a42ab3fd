#include "fuzz/rapidcheck/programs.h"

#include <algorithm>
#include <ostream>

#include "core/program/printer.h"
#include "fuzz/minimizer/minimizer.h"
#include "reports/verdict_text.h"
#include "targets/check.h"

namespace viewsmith {
namespace {

class RapidCheckChoices final : public Choices {
 public:
  explicit RapidCheckChoices(const rc::Random& random) : random_(random) {}
  uint32_t below(uint32_t bound) override { return static_cast<uint32_t>(random_.next() % bound); }

 private:
  rc::Random random_;
};

rc::Seq<Program> shrinks_of(const Program& program) {
  return rc::seq::fromContainer(one_step_smaller(program));
}

}  // namespace

rc::Gen<Program> programs(const GeneratorOptions& options) {
  return [options](const rc::Random& random, int size) {
    GeneratorOptions scaled = options;
    scaled.ops = std::max(1, options.ops * std::min(size, rc::kNominalSize) / rc::kNominalSize);
    RapidCheckChoices choices(random);
    return rc::shrinkable::shrinkRecur(generate(choices, scaled).program, &shrinks_of);
  };
}

void assert_agrees(Target& target, const Program& program) {
  Program located = program;
  locate_as_printed(located);
  const Verdict verdict = check(target, located);
  if (verdict.kind == Verdict::Kind::Refused || verdict.kind == Verdict::Kind::Unsupported) {
    RC_DISCARD(verdict_headline(verdict));
  }
  if (verdict.kind != Verdict::Kind::Pass) {
    RC_FAIL(target.name() + ": " + render_verdict(located, verdict));
  }
}

void showValue(const Program& program, std::ostream& out) { out << print_program(program); }

}  // namespace viewsmith
