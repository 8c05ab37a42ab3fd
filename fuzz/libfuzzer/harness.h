#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "core/observation.h"
#include "core/program/program.h"
#include "targets/target.h"

// What the libFuzzer targets share.
namespace viewsmith::libfuzzer {

// Prints the program and the reason, and aborts, so that libFuzzer saves the input.
[[noreturn]] void reject(const Program& program, std::string_view reason);

// `cpu`, `functional` and `functional-copy`, in that order. The last two have the faults planted
// that the environment's VIEWSMITH_FAULT names, separated by commas.
std::span<const std::unique_ptr<Target>> built_in_targets();

// Rejects the program, which must be ok, unless each built-in target passes it.
void require_agreement(const Program& program, const Observation& expected);

}  // namespace viewsmith::libfuzzer
