#pragma once

#include <string>
#include <string_view>

#include "core/observation.h"
#include "oracle/verdict.h"

// Each function gives one line of ASCII, with its newline.
namespace viewsmith {

std::string observation_json(const Observation& observation);

// In place of an observation: `{"status": ..., "message": ...}`.
std::string failure_json(std::string_view status, std::string_view message);

std::string verdict_json(std::string_view file, const Program& program, const Verdict& verdict);

}  // namespace viewsmith
