#include "oracle/rewrite.h"

#include <utility>

#include "oracle/compare.h"
#include "reference/reference.h"

namespace viewsmith {

std::optional<Rewrite> find_wrong_rewrite(const Program& before, const Program& after,
                                          const MismatchFilter& counts) {
  const Observation was = reference::run(before);
  const Observation is = reference::run(after);
  if (was.status != Status::Ok || is.status == Status::Invalid) {
    return std::nullopt;
  }
  if (is.status != Status::Ok) {
    return Rewrite{.sentence = "left a graph without a meaning: " + is.message};
  }
  std::vector<Mismatch> found = compare(was, is);
  std::erase_if(found, [&](const Mismatch& each) {
    return counts ? !counts(each) : each.kind == MismatchKind::Layout;
  });
  if (found.empty()) {
    return std::nullopt;
  }
  return Rewrite{.sentence = "changed what the graph means", .mismatches = std::move(found)};
}

}  // namespace viewsmith
