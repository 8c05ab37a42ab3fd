#pragma once

#include <string>

#include "oracle/prover/prover.h"
#include "oracle/verdict.h"

namespace viewsmith {

// The verdict on its first line. Below it stand what a proof rests on, the inputs and the
// explanation of a refutation, or the terms that differ. Every line ends with a newline.
std::string render_proof(const Proof& proof);

// The mismatch that a refutation shows, on its counterexample.
Verdict verdict_of(const Proof& refutation);

}  // namespace viewsmith
