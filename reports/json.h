#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/observation.h"
#include "oracle/cause.h"
#include "oracle/prover/prover.h"
#include "oracle/verdict.h"

// Each function gives one line of ASCII, with its newline.
namespace viewsmith {

std::string observation_json(const Observation& observation);

// In place of an observation: `{"status": ..., "message": ...}`.
std::string failure_json(std::string_view status, std::string_view message);

// With a proof of the target's graph, the record has the keys of proof_json() under "proof".
// `known` is the id of the known entry that accounts for a mismatch, if one does.
// A `cause` is given as in summary.json.
std::string verdict_json(std::string_view file, const Program& program, const Verdict& verdict,
                         const Proof* proof = nullptr, std::optional<std::string_view> known = {},
                         const Cause* cause = nullptr);

std::string proof_json(const Proof& proof);

}  // namespace viewsmith
