#pragma once

#include "oracle/rewrite.h"
#include "oracle/rewriting/edits.h"

// Sorts a wrong edit by what became of the memory, and not by the operator or the symptom that
// shows it. These leave the rewrite's `mismatches` empty.
namespace viewsmith::rewriting {

// Both runs are ok, and differ so.
Rewrite explain_mismatch(const Edits& edits, const Mismatch& mismatch);

// The step, after the pass, reads what it writes.
Rewrite explain_overlap(const Edits& edits, const Step& step);

// The run after the pass is not ok.
Rewrite explain_failure(const Edits& edits);

}  // namespace viewsmith::rewriting
