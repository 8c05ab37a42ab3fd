#include "fuzz/generator/policy.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace viewsmith::generator {
namespace {

// How often, in percent, each kind of program is allowed these traits.
struct TraitChances {
  TraitSet traits;
  std::array<int, 3> by_temper;  // mainstream, mixed, wild
};

const auto kOdds = std::to_array<TraitChances>({
    {{Trait::AliasedInputs}, {12, 30, 55}},
    {{Trait::AsStrided}, {2, 20, 55}},
    {{Trait::BroadcastInput}, {2, 12, 30}},
    {{Trait::ChannelsLastInput}, {2, 8, 15}},
    {{Trait::MaskIndex}, {0, 10, 50}},
    {{Trait::DeepChain}, {0, 10, 30}},
    {{Trait::EmptyTensor}, {3, 20, 45}},
    {{Trait::DtypeView}, {2, 18, 50}},
    {{Trait::InfiniteInput}, {2, 10, 20}},
    {{Trait::InPlaceView}, {5, 25, 60}},
    {{Trait::ChangesInputMetadata}, {10, 40, 70}},
    {{Trait::MixedDtypes}, {10, 40, 70}},
    {{Trait::Out}, {6, 30, 75}},
    {{Trait::ForeachRace}, {3, 25, 60}},
    {{Trait::Resize}, {0, 15, 50}},
    {{Trait::ResizedOut}, {0, 30, 60}},
    {{Trait::Set}, {0, 15, 50}},
    {{Trait::StridedOut}, {0, 40, 80}},
    {{Trait::Empty}, {15, 30, 60}},
    {{Trait::UnsafeView, Trait::UnsafeSplit, Trait::LiftFresh}, {5, 25, 60}},
    {{Trait::Unfold, Trait::Expand}, {8, 40, 70}},
});

DType draw_dtype(Dice& dice, const Policy& policy) {
  if (policy.allows(Trait::MixedDtypes) && dice.chance(55)) {
    return dice.pick(kDTypes);
  }
  return dice.chance(6) ? DType::Int64 : DType::Float32;
}

// Mostly tiny. Some rows are longer than a vector register, where compilers emit other loops.
Dims draw_size(Dice& dice, const Policy& policy) {
  if (policy.allows(Trait::ChannelsLastInput)) {
    return dice.chance(15) ? Dims{1, 2, 2, 2, 3}
                           : Dims{dice.between(1, 2), dice.between(2, 3), 2, dice.between(2, 3)};
  }
  const int64_t side = dice.pick({3, 4, 2, 3, 4, 5});
  const int64_t other = dice.pick({2, 3, 4, 2, 3, 1, 6});
  const int64_t line = dice.pick({4, 6, 8, 5, 12, 6, 20});
  const int64_t kind = dice.below(100);
  if (kind < 30) {
    return {side, side};
  }
  if (kind < 62) {
    return {side + kind % 2, other};
  }
  if (kind < 80) {
    return {line};
  }
  if (kind < 95) {
    return {2 + kind % 2, std::min<int64_t>(other, 3), std::min<int64_t>(side, 4)};
  }
  return kind % 2 == 0 ? Dims{2, 17} : Dims{9, 4};
}

// At times a multiple of a vector's or a tile's length, or one off it.
int64_t near_round(Dice& dice, int64_t extent) {
  const int64_t unit = dice.pick({1, 8, 16, 32, 64});
  const int64_t miss = dice.pick({0, 0, 1, -1});
  return extent < 2 * unit ? extent : std::min(extent, (extent / unit * unit) + miss);
}

// Square, long and thin, or a batch. Half are near the limit, and the rest spread far below it.
Dims draw_large_size(Dice& dice, const Policy& policy) {
  const int64_t halvings = dice.chance(50) ? 0 : dice.between(1, 8);
  const int64_t most = std::max(policy.most_elements >> halvings, kUsualMaxElements);
  int64_t left = dice.between(most / 2, most);
  const int64_t rank = policy.allows(Trait::ChannelsLastInput) ? 4 : dice.pick({2, 2, 2, 2, 1, 3});
  Dims size;
  for (; std::ssize(size) < rank - 2; left /= size.back()) {
    size.push_back(dice.between(2, 3));
  }
  if (rank > 1) {
    const int64_t side = near_round(dice, static_cast<int64_t>(std::sqrt(left)));
    if (dice.chance(30)) {
      size.insert(size.end(), 2, side);
      return size;
    }
    size.push_back(dice.chance(35) ? std::min(side, dice.between(2, 7))
                                   : near_round(dice, dice.between((side + 1) / 2, side)));
    left /= size.back();
  }
  size.push_back(near_round(dice, left));
  if (dice.chance(30)) {
    std::ranges::reverse(size);
  }
  return size;
}

// Stresses a few entries and plays others down, so that rare mixtures occur.
template <class T>
Menu<T> perturbed(Dice& dice, Menu<T> menu) {
  for (Weighted<T>& entry : menu) {
    entry.weight *= dice.pick({3, 3, 3, 3, 1, 1, 6, 12});
  }
  return menu;
}

Menu<Habit> habit_menu(const Policy& policy, int temper) {
  const auto granted = [&](Trait trait) { return policy.allows(trait) ? 1 : 0; };
  return {
      {Habit::WriteThroughView, 18},
      {Habit::WriteBack, 18},
      {Habit::DeriveThenWrite, 14},
      {Habit::FoldThenWrite, 10},
      {Habit::UseThenOverwrite, 7},
      {Habit::WriteTwice, 13},
      {Habit::AssembleBuffer, 4},
      {Habit::Compute, 9},
      {Habit::TakeView, 5},
      {Habit::ChangeMetadata,
       14 * (granted(Trait::InPlaceView) + granted(Trait::Resize) + granted(Trait::Set))},
      {Habit::Reinterpret,
       9 * (granted(Trait::AsStrided) + granted(Trait::DtypeView)) + 5 * granted(Trait::Unfold)},
      {Habit::WriteThroughDeepChain, 12 * granted(Trait::DeepChain)},
      {Habit::AnyOverload, 3 + 8 * temper + (10 + 25 * temper) * granted(Trait::Out)},
  };
}

}  // namespace

Menu<Habit> draw_habits(Dice& dice, const Policy& policy, int temper) {
  return perturbed(dice, habit_menu(policy, temper));
}

TraitSet exotic_tastes() {
  TraitSet all;
  for (const TraitChances& odds : kOdds) {
    all = all | odds.traits;
  }
  return all;
}

Policy draw_policy(Dice& dice, bool with_mechanisms, int64_t most_elements) {
  Policy policy;
  policy.temper = dice.pick({0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 2, 2});
  for (const TraitChances& odds : kOdds) {
    if (!dice.chance(odds.by_temper[policy.temper])) {
      policy.barred = policy.barred | odds.traits;
    }
  }
  policy.dtype = draw_dtype(dice, policy);
  policy.most_elements = most_elements;
  policy.size = policy.is_large() ? draw_large_size(dice, policy) : draw_size(dice, policy);
  policy.habits = draw_habits(dice, policy, policy.temper);
  policy.readers = perturbed<Family>(dice, {{Family::Pointwise, 9},
                                            {Family::Rearrange, 5},
                                            {Family::ViewScatter, 6},
                                            {Family::Indexed, 6},
                                            {Family::Reduction, 5},
                                            {Family::Composite, 3},
                                            {Family::ViewCopy, 3},
                                            {Family::Foreach, 1}});
  policy.writers = perturbed<Family>(dice, {{Family::Pointwise, 26},
                                            {Family::Indexed, 11},
                                            {Family::Foreach, 3},
                                            {Family::Rearrange, 1},
                                            {Family::Reduction, 1}});
  policy.loyalty = dice.pick({60, 30, 90});
  policy.neutrality = dice.pick({3, 3, 10, 30});
  policy.own_sources = dice.pick({25, 10, 55});
  if (with_mechanisms) {
    policy.mechanisms = perturbed<Mechanism>(dice, {{Mechanism::Print, 2},
                                                    {Mechanism::NoGrad, 2},
                                                    {Mechanism::Inference, 3},
                                                    {Mechanism::CustomOperator, 9},
                                                    {Mechanism::Cond, 4}});
    // Few programs have these, so that their rarer bugs hide no others.
    if (const int64_t turn = dice.below(16); turn >= 13) {
      policy.mechanisms.push_back({turn == 15 ? Mechanism::Function : Mechanism::Loop, 24});
    }
  }
  return policy;
}

void add_caller(Dice& dice, CallerKind caller, Policy& policy) {
  policy.caller = caller;
  policy.named_writes = 35;
  if (!caller.makes_leaves) {
    return;
  }
  policy.dtype = is_float(policy.dtype) ? policy.dtype : DType::Float32;
  policy.overwrites_saved = caller.differentiates && dice.chance(12);
  policy.strains_autograd = dice.chance(10);
  if (!policy.mechanisms.empty() && dice.chance(20)) {
    policy.mechanisms.push_back({Mechanism::Function, 24});
  }
  if (policy.strains_autograd) {
    return;
  }
  policy.barred =
      policy.barred | TraitSet{Trait::DtypeView,      Trait::Set,          Trait::Resize,
                               Trait::ResizedOut,     Trait::UnsafeView,   Trait::UnsafeSplit,
                               Trait::BroadcastInput, Trait::InfiniteInput};
  policy.habits = draw_habits(dice, policy, policy.temper);
  for (Weighted<Mechanism>& entry : policy.mechanisms) {
    const bool strains = entry.item == Mechanism::Inference || entry.item == Mechanism::Cond ||
                         entry.item == Mechanism::Loop || entry.item == Mechanism::CustomOperator;
    entry.weight = strains ? 0 : entry.weight;
  }
}

Policy policy_for_callee(Policy policy) {
  policy.caller = {};
  policy.barred = policy.barred | TraitSet{Trait::AsStrided,  Trait::MaskIndex,  Trait::InPlaceView,
                                           Trait::Resize,     Trait::ResizedOut, Trait::Set,
                                           Trait::StridedOut, Trait::UnsafeView, Trait::UnsafeSplit,
                                           Trait::LiftFresh};
  return policy;
}

}  // namespace viewsmith::generator
