#pragma once

#include <cstdint>

#include "core/ops/operator.h"
#include "fuzz/generator/dice.h"
#include "fuzz/generator/generator.h"
#include "oracle/traits/table.h"

namespace viewsmith::generator {

// A short run of statements with one purpose. See habits.cc.
enum class Habit : uint8_t {
  WriteThroughView,
  WriteBack,
  DeriveThenWrite,
  FoldThenWrite,
  UseThenOverwrite,
  WriteTwice,
  AssembleBuffer,
  Compute,
  TakeView,
  ChangeMetadata,
  Reinterpret,
  WriteThroughDeepChain,
  AnyOverload,
};

// See mechanisms.cc.
enum class Mechanism : uint8_t { Print, NoGrad, Inference, CustomOperator, Cond, Loop, Function };

template <class T>
struct Weighted {
  T item;
  int weight = 0;
};

template <class T>
using Menu = SmallVector<Weighted<T>, 16>;

template <class T>
T choose(Dice& dice, const Menu<T>& menu) {
  return dice.weighted(menu, [](const Weighted<T>& entry) { return entry.weight; })->item;
}

// What a program's `main` does. With none of these, it has `inputs` instead.
struct CallerKind {
  bool makes_leaves = false;
  bool differentiates = false;
  bool calls_again = false;

  bool has_main() const { return makes_leaves || calls_again; }
};

// The tastes of one program.
struct Policy {
  // What it does not aim for. Compilers refuse many exotic traits or trip over them at once, which
  // hides everything else in the program, so most programs are allowed few.
  TraitSet barred;

  int temper = 0;  // from 0, mainstream, to 2, wild

  // What most inputs have.
  DType dtype = DType::Float32;
  Dims size;

  // No call is drawn that makes a tensor grow past this.
  int64_t most_elements = kUsualMaxElements;

  Menu<Habit> habits;
  Menu<Family> readers;  // for a pure call
  Menu<Family> writers;  // for a write

  Menu<Mechanism> mechanisms;  // empty in a program that uses none

  CallerKind caller;
  bool overwrites_saved = false;  // it may write what backward needs, and then eager raises

  // Gradients may meet what compilers seldom differentiate, such as `set_` or inference mode.
  bool strains_autograd = false;

  // Percentages.
  int loyalty = 0;           // a habit stays with the storage of the one before
  int neutrality = 0;        // a call's arguments make it do nothing
  int own_sources = 0;       // a write's source comes from the storage that it writes
  int out_writes = 30;       // a write is by out=, if that is allowed
  int composite_views = 16;  // a view is taken by an operator that may copy
  int named_writes = 10;     // later statements use an in-place call's result, and not its argument

  bool is_large() const { return most_elements > kUsualMaxElements; }
  bool allows(Trait trait) const { return !barred.has(trait); }
};

Policy draw_policy(Dice& dice, bool with_mechanisms, int64_t most_elements);

// Fits a policy to a program with such a `main`.
void add_caller(Dice& dice, CallerKind caller, Policy& policy);

Menu<Habit> draw_habits(Dice& dice, const Policy& policy, int temper);

// All that draw_policy() allows only at times.
TraitSet exotic_tastes();

// For a branch or a custom operator's body, which must keep to the elements of its arguments.
Policy policy_for_callee(Policy policy);

}  // namespace viewsmith::generator
