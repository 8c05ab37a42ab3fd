#include "fuzz/minimizer/origin.h"

#include <algorithm>

#include "fuzz/minimizer/essentials.h"
#include "fuzz/minimizer/minimizer.h"
#include "fuzz/minimizer/surgery.h"
#include "targets/check.h"

namespace viewsmith::minimizer {
namespace {

bool has_excused_layout(Target& target, const Program& program) {
  return check(target, program, /*strict=*/false).kind == Verdict::Kind::Pass &&
         std::ranges::count(check(target, program, /*strict=*/true).mismatches,
                            MismatchKind::Layout, &Mismatch::kind) > 0;
}

// Ends after the statement, and returns what that wrote.
Program ending_at_write(Program program, size_t position) {
  Function& forward = program.forward();
  forward.body.resize(position + 1);
  const Statement& write = forward.body.back();
  forward.returns.clear();
  for (const Slot slot : written_slots(*write.call())) {
    forward.returns.push_back(write.operands[slot]);
  }
  return program;
}

}  // namespace

std::optional<Signature> find_origin(Target& target, const Program& minimal, const Scope& scope) {
  if (!target.contract().excuses || target.is_costly() || minimal.has_main()) {
    return std::nullopt;
  }
  const auto holds = [&](const Program& each) { return has_excused_layout(target, each); };
  const std::vector<Statement>& body = minimal.forward().body;
  for (size_t position = 0; position < body.size(); ++position) {
    if (!is_table_write(body[position])) {
      continue;
    }
    const Program start = ending_at_write(minimal, position);
    if (const std::optional<Minimized> plainest =
            holds(start) ? minimize(start, holds, scope) : std::nullopt) {
      return Signature{.symptom = {MismatchKind::Layout},
                       .essentials = possible_essentials(plainest->with_fills),
                       .skip = false};
    }
  }
  return std::nullopt;
}

}  // namespace viewsmith::minimizer
