#include "fuzz/generator/generator.h"

#include <algorithm>

#include "fuzz/generator/builder.h"
#include "fuzz/generator/caller.h"
#include "fuzz/generator/habits.h"
#include "fuzz/generator/inputs.h"
#include "fuzz/generator/narrowing.h"
#include "fuzz/generator/outputs.h"

namespace viewsmith {
namespace {

constexpr int kUsualAttempts = 20;

void check(const GeneratorOptions& options) {
  if (options.ops < 1 || options.ops > kMaxGeneratedOps) {
    fail<InputError>("cannot generate programs of {} statements: the range is 1 to {}", options.ops,
                     kMaxGeneratedOps);
  }
  const auto check_share = [](std::string_view what, int percent) {
    if (percent < 0 || percent > 100) {
      fail<InputError>("cannot give {} to {} percent of the programs", what, percent);
    }
  };
  check_share("mechanisms", options.mechanisms);
  check_share("gradients", options.gradients);
  check_share("a second call", options.calls);
  if (options.max_elements < kUsualMaxElements || options.max_elements > kLargestMaxElements) {
    fail<InputError>("cannot limit tensors to {} elements: the range is {} to {}",
                     options.max_elements, kUsualMaxElements, kLargestMaxElements);
  }
}

bool is_mechanism(const Statement& statement) {
  return statement.mode != GradMode::Enabled ||
         (statement.call() != nullptr && !statement.call()->op->in_table());
}

// What one program is to be like.
struct Order {
  int ops = 0;
  bool with_mechanisms = false;
  int64_t most_elements = kUsualMaxElements;
  bool records = false;
  generator::CallerKind caller;
};

std::optional<Generated> build_with_inputs(generator::Builder& builder) {
  builder.begin_forward(generator::build_inputs(builder));
  generator::build_forward(builder);
  return builder.finish(generator::choose_outputs(builder));
}

std::optional<Generated> try_build(Choices& choices, const Order& order, const Scope* scope) {
  const bool has_main = order.caller.has_main();
  generator::Builder builder(choices, order.ops, order.with_mechanisms, order.most_elements,
                             order.records && !has_main, scope, order.caller);
  std::optional<Generated> generated =
      has_main ? generator::build_with_main(builder, order.records) : build_with_inputs(builder);
  const bool wants_mechanism = !builder.policy.mechanisms.empty();
  if (generated && wants_mechanism &&
      std::ranges::none_of(generated->program.forward().body, is_mechanism)) {
    return std::nullopt;
  }
  return generated;
}

Generated build(Choices& choices, const Order& order) {
  for (int attempt = 0; attempt < kUsualAttempts; ++attempt) {
    if (std::optional<Generated> generated = try_build(choices, order, nullptr)) {
      return std::move(*generated);
    }
  }
  // The longer `forward` is, the likelier that some gradient or the second call is not exact.
  if (order.caller.has_main() && order.ops > 1) {
    Order shorter = order;
    shorter.ops /= 2;
    return build(choices, shorter);
  }
  // Choices that repeat may fail alike each time. The plainest ones never do.
  ByteChoices plainest({});
  return build(plainest, {.ops = order.ops, .records = order.records});
}

bool calls_an_operator(const Statement& statement) {
  return statement.call() != nullptr && statement.call()->op != &literal_operator();
}

// The builder keeps to operators, dtypes and inputs. Most traits show only in a whole program, so
// after a few that have a barred one, every other is tame. Later ones ask for ever less.
std::optional<Generated> build_within(const Scope& scope, Choices& choices, Order order,
                                      int attempts) {
  constexpr int kMostStrays = 4;
  constexpr int kShort = 4;
  const Scope usual = generator::spell_out(scope);
  Scope tame = usual;
  tame.barred = tame.barred | generator::exotic_tastes();
  order.records = true;
  int strays = 0;
  for (int attempt = 1; attempt <= attempts && !usual.dtypes.empty(); ++attempt) {
    const bool is_tame = strays >= kMostStrays && attempt % 2 == 0;
    std::optional<Generated> made = try_build(choices, order, is_tame ? &tame : &usual);
    if (made && std::ranges::any_of(made->program.forward().body, calls_an_operator)) {
      if (!scope.why_outside(made->program, made->expected)) {
        return made;
      }
      ++strays;
    }
    if (attempt % kUsualAttempts == 0) {
      order = {
          .ops = std::max(order.ops / 2, std::min(order.ops, kShort)),
          .records = true,
          .caller = attempts - attempt > kUsualAttempts ? order.caller : generator::CallerKind()};
    }
  }
  return std::nullopt;
}

// It depends on nothing but the scope, so a scope that has it never runs out of programs.
std::optional<Generated> last_resort(const Scope& scope, int attempts) {
  SeededChoices choices(0, 0);
  return build_within(scope, choices, {.ops = 4}, attempts);
}

std::string why_no_program(const Scope& scope) {
  if (scope.dtypes.empty()) {
    return "no dtype is left";
  }
  if (std::ranges::none_of(generated_operators(), [&](const Operator& op) {
        return scope.operators.has(op) && &op != &literal_operator();
      })) {
    return "no ATen operator is left; allow a view and a write, such as select and add_";
  }
  for (const DType dtype : {DType::Float32, DType::Int64, DType::Bool}) {
    Scope wider = scope;
    wider.dtypes.add(dtype);
    if (wider != scope && last_resort(wider, kUsualAttempts)) {
      return text("its operators take or give other dtypes; allow {} too", dtype_name(dtype));
    }
  }
  return "its operators cannot be called without others, or without what is excluded; allow more, "
         "such as select and add_";
}

Generated require_last_resort(const Scope& scope) {
  std::optional<Generated> generated = last_resort(scope, 10 * kUsualAttempts);
  if (!generated) {
    fail<InputError>("no program fits this choice of operators and dtypes: {}",
                     why_no_program(scope));
  }
  return std::move(*generated);
}

generator::CallerKind draw_caller(generator::Dice& dice, const GeneratorOptions& options) {
  const bool differentiates = dice.chance(options.gradients);
  const bool calls_again = dice.chance(options.calls);
  const bool makes_leaves = differentiates || (dice.chance(options.gradients) && dice.chance(20));
  const bool may_differentiate = makes_leaves && admits_gradients(options.scope);
  return {.makes_leaves = may_differentiate,
          .differentiates = differentiates && may_differentiate,
          .calls_again = calls_again && admits_calls(options.scope)};
}

// `kinds` decides what kind of program it is, and `choices` all the rest.
Generated build_some_kind(Choices& kinds, Choices& choices, const GeneratorOptions& options) {
  generator::Dice dice(kinds);
  const bool with_mechanisms = dice.chance(options.mechanisms);
  const bool is_large = options.max_elements > kUsualMaxElements && dice.chance(50);
  const Order order{.ops = options.ops,
                    .with_mechanisms = with_mechanisms,
                    .most_elements = is_large ? options.max_elements : kUsualMaxElements,
                    .records = options.records,
                    .caller = draw_caller(dice, options)};
  if (options.scope.is_everything()) {
    return build(choices, order);
  }
  std::optional<Generated> generated =
      build_within(options.scope, choices, order, 5 * kUsualAttempts);
  return generated ? std::move(*generated) : require_last_resort(options.scope);
}

}  // namespace

bool admits_gradients(const Scope& scope) {
  const auto is_usable = [&](DType dtype) {
    return is_float(dtype) && scope.dtypes.has(dtype) && !scope.barred.has(trait_of(dtype));
  };
  return !scope.barred.has_any({Trait::Main, Trait::RequiresGrad, Trait::Backward}) &&
         std::ranges::any_of(kDTypes, is_usable);
}

bool admits_calls(const Scope& scope) {
  return !scope.barred.has_any({Trait::Main, Trait::SecondCall});
}

Generated generate(Choices& choices, const GeneratorOptions& options) {
  check(options);
  return build_some_kind(choices, choices, options);
}

Generated generate(uint64_t seed, uint64_t index, const GeneratorOptions& options) {
  check(options);
  // The kind has a stream of its own, so that it does not shift the others.
  SeededChoices aside(~seed, index);
  SeededChoices choices(seed, index);
  return build_some_kind(aside, choices, options);
}

void require_programs(const GeneratorOptions& options) {
  check(options);
  require_last_resort(options.scope);
}

}  // namespace viewsmith
