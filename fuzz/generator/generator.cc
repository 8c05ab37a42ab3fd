#include "fuzz/generator/generator.h"

#include "fuzz/generator/builder.h"
#include "fuzz/generator/habits.h"
#include "fuzz/generator/inputs.h"
#include "fuzz/generator/outputs.h"

namespace viewsmith {

Generated generate(Choices& choices, const GeneratorOptions& options) {
  if (options.ops < 1 || options.ops > kMaxGeneratedOps) {
    fail<InputError>("cannot generate programs of {} statements: the range is 1 to {}", options.ops,
                     kMaxGeneratedOps);
  }
  constexpr int kMostAttempts = 20;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    generator::Builder builder(choices, options.ops);
    builder.begin_forward(generator::build_inputs(builder));
    generator::build_forward(builder);
    if (std::optional<Generated> generated = builder.finish(generator::choose_outputs(builder))) {
      return std::move(*generated);
    }
  }
  // Choices that repeat may fail alike each time. The plainest ones never do.
  ByteChoices plainest({});
  return generate(plainest, options);
}

Generated generate(uint64_t seed, uint64_t index, const GeneratorOptions& options) {
  SeededChoices choices(seed, index);
  return generate(choices, options);
}

}  // namespace viewsmith
