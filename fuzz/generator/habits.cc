#include "fuzz/generator/habits.h"

#include <algorithm>

#include "fuzz/generator/calls.h"
#include "fuzz/generator/catalog.h"
#include "fuzz/generator/gradient_habits.h"
#include "fuzz/generator/mechanisms.h"
#include "fuzz/generator/moves.h"
#include "fuzz/generator/operands.h"

namespace viewsmith::generator {
namespace {

constexpr int64_t kDeepChain = 9;

// Any tensor that is worth working on. Inputs come first: a compiler must write them back.
int appeal(const Variable& tensor) {
  if (tensor.scaffold) {
    return 0;
  }
  const int kind = tensor.object->is_input ? 8 : tensor.root == &tensor ? 2 : 1;
  const int size = tensor.numel() > 2 ? 4 : 1;
  return kind * size * (tensor.used ? 1 : 2);
}

Variable* any_subject(Builder& b) { return b.pick(appeal); }

Variable* subject_near(Builder& b, const Variable* previous) {
  Variable* found = nullptr;
  if (previous != nullptr && b.dice.chance(b.policy.loyalty)) {
    found = b.pick([&](const Variable& each) {
      return each.storage() == previous->storage() ? appeal(each) : 0;
    });
  }
  return found != nullptr ? found : any_subject(b);
}

Variable* unrelated_to(Builder& b, const Variable* tensor) {
  return b.pick([&](const Variable& each) {
    if (each.storage() == tensor->storage()) {
      return 0;
    }
    return appeal(each) * (each.size() == tensor->size() ? 3 : 1);
  });
}

// At times reads the storage again, through an old name or a new view. Otherwise the outputs do.
void look_again(Builder& b, Variable* tensor, int percent) {
  if (tensor != nullptr && b.room() > 0 && b.dice.chance(percent)) {
    Variable* alias = any_alias(b, tensor);
    apply_pure_op(b, b.dice.chance(25) ? view_of(b, alias) : alias);
  }
}

void write_through_view(Builder& b, Variable* tensor) {
  if (b.room() > 2 && b.dice.chance(25)) {
    view_of(b, tensor);  // a sibling that the write makes stale
  }
  Variable* view = view_of(b, tensor);
  while (view != nullptr && b.room() > 1 && b.dice.chance(30)) {
    view = view_of(b, view);
  }
  // The other direction, a write to the base that the view must show.
  write(b, view == nullptr || b.dice.chance(15) ? tensor : view);
  look_again(b, tensor, 30);
}

// The source depends on the storage that it is written to, so the order of elements matters.
void write_back(Builder& b, Variable* tensor) {
  Variable* destination = b.dice.chance(50) ? view_of(b, tensor) : tensor;
  write(b, destination, tensor);
  look_again(b, tensor, 12);
}

// As a state is kept for the next step: whole, in a tensor that the caller sees if there is one.
void keep_elsewhere(Builder& b, Variable* source, Variable* result) {
  Variable* keeper = b.pick([&](const Variable& each) {
    const bool fits = each.size() == result->size() && each.dtype() == result->dtype() &&
                      each.storage() != source->storage() && each.storage() != result->storage();
    return fits && !each.object->overlaps_itself ? appeal(each) : 0;
  });
  if (keeper != nullptr) {
    b.call(aten<"copy_.default">(), keeper, result);
  }
}

// A result and its operand must stay apart, whichever of them is written.
void write_either_side(Builder& b, Variable* source, Variable* result) {
  if (result == nullptr) {
    return;
  }
  if (b.room() > 1 && b.dice.chance(25)) {
    keep_elsewhere(b, source, result);
  }
  const int64_t side = b.dice.below(100);
  if (side < 58 || side >= 88) {
    write(b, nearby(b, source));
  }
  if (side >= 58) {
    write(b, nearby(b, result));
  }
  if (b.room() > 0 && b.dice.chance(20)) {
    write(b, nearby(b, source), result);
  } else {
    look_again(b, result, 15);
  }
  // The result may have served as a source meanwhile, and is still to be seen.
  result->used = result->used && b.dice.chance(35);
}

void derive_then_write(Builder& b, Variable* tensor) {
  Variable* source = b.dice.chance(25) ? nearby(b, tensor) : tensor;
  write_either_side(b, tensor, apply_pure_op(b, source));
}

void fold_then_write(Builder& b, Variable* tensor) {
  Variable* source = b.dice.chance(25) ? nearby(b, tensor) : tensor;
  Variable* result = apply_no_op(b, source);
  // Left alone, it shows whether an output became an alias.
  if (!b.dice.chance(20)) {
    write_either_side(b, tensor, result);
  }
}

// One storage is written from another, which is then overwritten, perhaps with the old values of
// the first.
void use_then_overwrite(Builder& b, Variable* tensor) {
  Variable* other = unrelated_to(b, tensor);
  if (other == nullptr) {
    other = move_elements(b, tensor);
  }
  Variable* saved = b.dice.chance(35) ? move_elements(b, tensor) : nullptr;
  write(b, nearby(b, tensor), other);
  Variable* origin = saved == nullptr && b.dice.chance(30) ? tensor : saved;
  write(b, nearby(b, other), origin);
}

// Two writes that a compiler would like to merge, or to do in one buffer.
void write_twice(Builder& b, Variable* tensor) {
  Variable* written = write(b, nearby(b, tensor));
  Variable* next = written != nullptr && b.dice.chance(40) ? written : nearby(b, tensor);
  write(b, next, b.dice.chance(65) ? tensor : nullptr);
}

// A new buffer, whose contents a compiler knows until parts of it are written.
void assemble_buffer(Builder& b, Variable* tensor) {
  Variable* buffer =
      apply(b, choose_operator(b, Family::Factory, Form::Pure, *tensor), {.subject = tensor});
  do {
    Variable* part = nearby(b, buffer);
    write(b, part, b.dice.chance(70) ? tensor : nullptr);
  } while (buffer != nullptr && b.room() > 1 && b.dice.chance(35));
  look_again(b, buffer, 25);
}

// Often on permuted dimensions, where memory order and index order part ways.
void compute(Builder& b, Variable* tensor) {
  const bool permutes =
      tensor->rank() > 1 && b.may_call(aten<"permute.default">()) && b.dice.chance(45);
  Variable* result = apply_pure_op(
      b, permutes ? apply(b, &aten<"permute.default">(), {.subject = tensor}) : nearby(b, tensor));
  if (b.room() > 0 && b.dice.chance(35)) {
    apply_pure_op(b, nearby(b, result));
  }
}

void take_view(Builder& b, Variable* tensor) { view_of(b, any_alias(b, tensor)); }

// After the change, both the tensor and the aliases that it had before are written or read.
void change_metadata(Builder& b, Variable* tensor) {
  const bool forbidden = tensor->object->is_input && !b.allows(Trait::ChangesInputMetadata);
  if (forbidden || b.dice.chance(50)) {
    tensor = b.dice.chance(60) ? apply_pure_op(b, tensor) : view_of(b, tensor);
  }
  if (tensor == nullptr) {
    return;
  }
  Variable* old_alias = b.dice.chance(45) ? view_of(b, tensor) : any_alias(b, tensor);
  if (b.dice.chance(25)) {
    write(b, nearby(b, tensor));
  }
  apply(b, choose_operator(b, Family::Metadata, Form::InPlace, *tensor), {.subject = tensor});
  for (Variable* side : {tensor, old_alias}) {
    if (b.room() >= 0 && !b.dice.chance(45)) {
      write(b, nearby(b, side));
    }
  }
  look_again(b, tensor, 25);
}

// Views that have no plain inverse, anywhere in a chain.
void reinterpret(Builder& b, Variable* tensor) {
  const auto odds = [&](Trait trait, int weight) { return b.allows(trait) ? weight : 0; };
  const Operator& op = b.pick_operator(
      Menu<const Operator*>{{&aten<"as_strided.default">(), odds(Trait::AsStrided, 4)},
                            {&aten<"view.dtype">(), odds(Trait::DtypeView, 4)},
                            {&aten<"unfold.default">(), odds(Trait::Unfold, 1)},
                            {&aten<"expand.default">(), odds(Trait::Expand, 1)}});
  Variable* base = b.dice.chance(50) ? apply_pure_op(b, tensor) : tensor;
  if (b.dice.chance(20)) {
    write(b, nearby(b, base));
  }
  Variable* part = b.dice.chance(40) ? view_of(b, base) : nearby(b, base);
  Variable* view = apply(b, &op, {.subject = part});
  if (b.dice.chance(30)) {
    write(b, base);
  } else if (!b.dice.chance(15)) {
    write(b, nearby(b, view));
  }
  look_again(b, base, 25);
}

// Most steps keep every element, or the chain would soon end in a single one.
void write_through_deep_chain(Builder& b, Variable* tensor) {
  const int64_t depth = std::min(b.dice.between(kDeepChain, kDeepChain + 3), b.room());
  Variable* view = tensor;
  for (int64_t step = 0; step < depth; ++step) {
    const Operator* keeps_all = &b.pick_operator(
        {&aten<"permute.default">(), &aten<"view.default">(), &aten<"alias.default">(),
         &aten<"unsqueeze.default">(), &aten<"squeeze.default">(), &aten<"transpose.int">(),
         &aten<"slice.Tensor">()});
    Variable* next = b.dice.chance(15) ? view_of(b, view) : apply(b, keeps_all, {.subject = view});
    view = next != nullptr ? next : b.call(aten<"detach.default">(), view);
  }
  write(b, view);
  look_again(b, tensor, 40);
}

// For an operator that takes only floats, or only integers.
Variable* recast_for(Builder& b, const Operator& op, Variable* tensor) {
  if (!b.may_call(op) || (op.form == Form::Out && !b.allows(Trait::Out))) {
    return nullptr;
  }
  const DType other = is_float(tensor->dtype()) ? DType::Int32 : DType::Float32;
  return b.call(aten<"to.dtype">(), tensor, other);
}

const Operator& any_operator(Builder& b) {
  const std::span<const Operator> all = generated_operators();
  if (!b.is_confined()) {
    return all[b.dice.below(std::ssize(all))];
  }
  const Operator* found = b.dice.weighted(
      all, [&](const Operator& op) { return b.may_call(op) && &op != &literal_operator(); });
  return found != nullptr ? *found : all.front();
}

// Every row of the table gets its turn, however little the other habits care for it.
void any_overload(Builder& b, Variable* tensor) {
  for (int tries = 0; tries < 6; ++tries) {
    const Operator& op = any_operator(b);
    Variable* subject = suits(b, op, *tensor) ? tensor : b.pick([&](const Variable& each) {
      return suits(b, op, each) ? appeal(each) : 0;
    });
    if (subject == nullptr && op.element && b.allows(Trait::MixedDtypes)) {
      subject = recast_for(b, op, tensor);
    }
    if (Variable* result = apply(b, &op, {.subject = subject})) {
      if (op.form == Form::Pure && b.room() > 0 && b.dice.chance(35)) {
        write_either_side(b, subject, result);
      }
      return;
    }
  }
}

void follow(Builder& b, Habit habit, Variable* tensor) {
  switch (habit) {
    case Habit::WriteThroughView:
      return write_through_view(b, tensor);
    case Habit::WriteBack:
      return write_back(b, tensor);
    case Habit::DeriveThenWrite:
      return derive_then_write(b, tensor);
    case Habit::FoldThenWrite:
      return fold_then_write(b, tensor);
    case Habit::UseThenOverwrite:
      return use_then_overwrite(b, tensor);
    case Habit::WriteTwice:
      return write_twice(b, tensor);
    case Habit::AssembleBuffer:
      return assemble_buffer(b, tensor);
    case Habit::Compute:
      return compute(b, tensor);
    case Habit::TakeView:
      return take_view(b, tensor);
    case Habit::ChangeMetadata:
      return change_metadata(b, tensor);
    case Habit::Reinterpret:
      return reinterpret(b, tensor);
    case Habit::WriteThroughDeepChain:
      return write_through_deep_chain(b, tensor);
    case Habit::AnyOverload:
      return any_overload(b, tensor);
  }
}

}  // namespace

void follow_any_habit(Builder& b, Variable* tensor) {
  follow(b, choose(b.dice, b.policy.habits), tensor);
}

void build_forward(Builder& b) {
  Variable* subject = nullptr;
  // A habit may fail without adding a statement, and does so forever if the choices repeat.
  // In a narrow scope most fail, and perhaps all.
  constexpr int kMostIdleTurns = 40;
  int idle_turns = 0;
  for (int64_t turns = 2 * b.room() + 4;
       b.room() > 0 && (b.is_confined() ? idle_turns < kMostIdleTurns : turns > 0); --turns) {
    const int64_t room = b.room();
    subject = subject_near(b, subject);
    if (!b.policy.mechanisms.empty() && b.dice.chance(50)) {
      use_mechanism(b, subject);
    } else if (b.policy.caller.makes_leaves && b.dice.chance(35)) {
      follow_gradient_habit(b, subject);
    } else {
      follow_any_habit(b, subject);
    }
    idle_turns = b.room() < room ? 0 : idle_turns + 1;
  }
}

}  // namespace viewsmith::generator
