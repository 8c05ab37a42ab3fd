#include "fuzz/generator/mechanism_features.h"

#include <algorithm>
#include <unordered_set>

#include "core/ops/higher_order.h"
#include "core/overlap.h"

namespace viewsmith::features {
namespace {

struct Items : std::vector<Item> {
  void note(Item item, bool present) {
    if (present) {
      push_back(item);
    }
  }
};

void survey_signature(const Call& call, Items& items) {
  const Schema& schema = call.op->schema;
  items.note(schema.returns.empty() ? Item::CustomOnlyWrites : Item::CustomWritesAndReturns,
             schema.is_mutable());
  items.note(Item::CustomPure, !schema.is_mutable());
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const Parameter& parameter = call.parameter(i);
    const Argument& argument = call.arguments[i];
    items.note(parameter.alias.written ? Item::CustomWritesList : Item::CustomReadsList,
               parameter.type == ParameterType::TensorList);
    items.note(std::holds_alternative<None>(argument) ? Item::CustomNone : Item::CustomOptional,
               parameter.optional);
    items.note(Item::CustomNumber, std::holds_alternative<Scalar>(argument));
  }
}

bool overlap(const Passed& a, const Passed& b) {
  return a.storage == b.storage && share_bytes(a.layout, b.layout);
}

}  // namespace

std::vector<Item> items_in_text(const Program& program) {
  Items items;
  std::unordered_set<const Operator*> called;
  for (const Function& function : program.functions) {
    const bool is_callee = &function != &program.forward() && &function != &program.inputs();
    for (const Statement& statement : function.body) {
      const Call* call = statement.call();
      if (call == nullptr) {
        continue;
      }
      if (statement.mode != GradMode::Enabled) {
        const bool is_inference = statement.mode == GradMode::Inference;
        items.push_back(is_inference ? Item::Inference : Item::NoGrad);
        items.note(is_inference ? Item::InferenceWrite : Item::NoGradWrite,
                   call->op->form != Form::Pure);
      }
      items.note(is_callee ? Item::PrintInCallee : Item::Print, call->op == &print_operator());
      items.note(is_callee ? Item::CondNested : Item::Cond, call->op == &cond_operator());
      if (call->op->family == Family::Custom) {
        survey_signature(*call, items);
        items.note(Item::CustomCalledTwice, !called.insert(call->op).second);
        items.note(function.op ? Item::CustomInBody : Item::CustomInBranch, is_callee);
      }
    }
  }
  return items;
}

std::vector<Item> items_of_call(const Call& call, std::span<const Passed> tensors) {
  Items items;
  if (call.op == &cond_operator()) {
    for (size_t i = 1; i < tensors.size(); ++i) {
      items.note(Item::CondWrites, tensors[i].was_written);
      for (size_t j = 1; j < i; ++j) {
        items.note(Item::CondOperandsOverlap, overlap(tensors[i], tensors[j]));
      }
    }
  } else if (call.op->family == Family::Custom) {
    const SmallVector<Slot, 4> written = written_slots(call);
    for (const Slot slot : written) {
      items.note(Item::CustomWritesView, tensors[slot].is_view);
      for (Slot other = 0; other < std::ssize(tensors); ++other) {
        items.note(std::ranges::count(written, other) > 0 ? Item::CustomWrittenOverlap
                                                          : Item::CustomReadOverlapsWritten,
                   other != slot && overlap(tensors[slot], tensors[other]));
      }
    }
  }
  return items;
}

}  // namespace viewsmith::features
