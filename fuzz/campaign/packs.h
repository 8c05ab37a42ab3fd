#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "fuzz/minimizer/minimizer.h"
#include "targets/layers.h"

// Backends treat a pack otherwise than its members, so neither speaks for the other.
namespace viewsmith::campaign {

// What became of one program.
struct CheckResult {
  enum class Packing : uint8_t {
    Agrees,       // or it was never packed
    HidFailure,   // it passed in a pack, and fails alone
    Breaks,       // it does not fail alone; `seen` is of `pack`, which does
    BreaksAlike,  // the same, but another member stands for the pack
  };

  Examined seen;
  Packing packing = Packing::Agrees;
  std::optional<Program> pack;
  bool by_shortcut = false;  // it passed there, and the target itself never ran it
  bool is_put_off = false;   // it has no verdict yet, and the other fields say nothing
};

struct PackOptions {
  size_t audits = 0;
  bool strict = false;
  Search search;

  bool takes_shortcut = false;  // if the target has one
  IsKnown is_repeat;            // such a failure on the shortcut needs no confirming

  // Once so many have failed alone, all that would need another run are put off. 0 is no limit.
  size_t enough_failures = 0;
};

// Runs the programs as a batch. All that do not pass there are run again alone, and so are `audits`
// of those that do. If one of these fails, the other passes are run alone too.
std::vector<CheckResult> try_packed(Target& target, std::span<const Candidate> candidates,
                                    const PackOptions& options);

}  // namespace viewsmith::campaign
