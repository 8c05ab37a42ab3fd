#pragma once

#include <optional>

#include "oracle/prover/prover.h"
#include "oracle/verdict.h"
#include "targets/target.h"

namespace viewsmith {

// Throws InputError, naming those that do, unless the target yields graphs.
void require_graphs(const Target& target);

// Whether the target may be asked for a graph, given the verdict on the program's run.
bool is_worth_proving(const Program& program, const Observation& expected, const Verdict& verdict);

// Proves the target's graph of the program against the program. `expected` is the reference's
// observation: ok, or invalid because of an opaque operator. Unless `strict`, what the contract
// excuses does not count. Unknown if there is no graph, or if the proof is past a limit.
Proof prove_graph(Target& target, const Program& program, const Observation& expected, bool strict,
                  ProofOptions options);

// Looks past a pass. If the prover finds exact inputs on which the target itself then fails, the
// verdict becomes that failure, and the program on those inputs is returned. Otherwise the verdict
// notes whether the pass is proved.
std::optional<Program> try_other_values(Target& target, const Program& program,
                                        const Observation& expected, bool strict, Verdict& verdict);

}  // namespace viewsmith
