#include "fuzz/campaign/place_index.h"

namespace viewsmith::campaign {

void PlaceIndex::add(size_t number, const Symptom& symptom) {
  const Cause& cause = symptom.cause;
  if (cause.names_a_bug()) {
    by_bug_[{cause.pass, cause.defect}].insert(number);
  } else if (cause.frame.empty()) {
    unplaced_.insert(number);
  } else {
    by_frame_[cause.frame].insert(number);
    if (cause.pass.empty()) {
      passless_.insert(number);
    }
  }
}

std::set<size_t> PlaceIndex::near(const Symptom& symptom) const {
  const Cause& cause = symptom.cause;
  Numbers found = unplaced_;
  const auto take = [&](const Numbers& more) { found.insert(more.begin(), more.end()); };
  const auto take_at = [&](const auto& shelves, const auto& key) {
    if (const auto shelf = shelves.find(key); shelf != shelves.end()) {
      take(shelf->second);
    }
  };
  const auto take_all = [&](const auto& shelves) {
    for (const auto& shelf : shelves) {
      take(shelf.second);
    }
  };
  if (cause.names_a_bug()) {
    take_at(by_bug_, std::pair(cause.pass, cause.defect));
    take(passless_);
    return found;
  }
  if (cause.frame.empty()) {
    take_all(by_frame_);
  } else {
    take_at(by_frame_, cause.frame);
  }
  if (cause.pass.empty()) {
    take_all(by_bug_);
  }
  return found;
}

}  // namespace viewsmith::campaign
