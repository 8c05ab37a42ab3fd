// The input's bytes are the generator's decisions, and the built-in targets must agree with the
// reference on its program. `viewsmith generate --from-bytes FILE` prints that program.

#include <array>
#include <cstddef>
#include <cstdint>

#include "fuzz/generator/byte_options.h"
#include "fuzz/generator/features.h"
#include "fuzz/generator/generator.h"
#include "fuzz/libfuzzer/harness.h"

namespace {

// libFuzzer counts these as coverage. So it keeps a program that aliases in a new way, even if the
// pass takes no new branch on it.
[[gnu::used, gnu::section("__libfuzzer_extra_counters")]]
std::array<uint8_t, viewsmith::kMaxFeatures> feature_counters;

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  viewsmith::ByteChoices choices({data, size});
  const viewsmith::Generated generated =
      viewsmith::generate(choices, viewsmith::options_for_bytes({data, size}));
  for (const viewsmith::FeatureId feature : viewsmith::alias_features(generated.program)) {
    feature_counters.at(feature) = 1;
  }
  viewsmith::libfuzzer::require_agreement(generated.program, generated.expected);
  return 0;
}
