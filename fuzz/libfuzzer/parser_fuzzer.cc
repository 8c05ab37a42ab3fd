// The input is a program's text, or an FX dump. The parser may refuse it only with an InputError.
// What it accepts must survive printing, and is then run: mutated text reaches errors, undefined
// programs and odd arguments that the generator never makes.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/errors.h"
#include "core/limits.h"
#include "core/program/opaque_calls.h"
#include "core/program/parser.h"
#include "core/program/printer.h"
#include "fuzz/libfuzzer/harness.h"
#include "reference/reference.h"

namespace viewsmith::libfuzzer {
namespace {

// The small limit keeps each run quick. A pure program holds more at once than its original.
constexpr int64_t kReferenceBytes = int64_t{1} << 14;
constexpr int64_t kTargetBytes = int64_t{1} << 26;

std::optional<Program> parse_if_valid(std::string_view source) {
  try {
    return parse_program(source, "<fuzzed>", {.graph = 1});
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void require_stable_text(const Program& program) {
  const std::string printed = print_program(program);
  const std::optional<Program> reparsed = parse_if_valid(printed);
  if (!reparsed || print_program(*reparsed) != printed) {
    reject(program, "printing and parsing this program changes it");
  }
}

void run_everywhere(const Program& program) {
  set_byte_limit(kReferenceBytes);
  const Observation expected = reference::run(program);
  if (find_opaque_call(program)) {
    return;  // only the reference knows such operators
  }
  set_byte_limit(kTargetBytes);
  if (expected.status == Status::Ok && !expected.inexact) {
    require_agreement(program, expected);
  } else if (expected.status != Status::Invalid) {
    // No values are promised here, but the kernels must stay in bounds, and raise where eager does.
    set_byte_limit(kReferenceBytes);
    const Outcome outcome = built_in_targets().front()->run(program);
    if (expected.status == Status::Error && outcome.kind == Outcome::Kind::Finished) {
      reject(program, text("cpu finishes, but the reference raises: {}", expected.message));
    }
  }
}

}  // namespace
}  // namespace viewsmith::libfuzzer

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace harness = viewsmith::libfuzzer;
  if (const auto program = harness::parse_if_valid({reinterpret_cast<const char*>(data), size})) {
    harness::require_stable_text(*program);
    harness::run_everywhere(*program);
  }
  return 0;
}
