// Blocks, prints, `cond`, loops, custom operators and Functions. PyTorch traces both branches, so
// most of these are read from the text.

#include <algorithm>
#include <unordered_set>

#include "core/ops/autograd_function.h"
#include "core/ops/higher_order.h"
#include "oracle/traits/survey.h"

namespace viewsmith::survey {
namespace {

Trait mechanism_of(const Operator& op) {
  if (op.family != Family::HigherOrder) {
    return op.family == Family::Custom ? Trait::Custom : Trait::Print;
  }
  if (uses_context(op)) {
    return &op == &mark_dirty_operator() ? Trait::MarkDirty : Trait::SaveForBackward;
  }
  return &op == &cond_operator()           ? Trait::Cond
         : &op == &while_operator()        ? Trait::WhileLoop
         : &op == &apply_operator()        ? Trait::AutogradFunction
         : &op == &with_effects_operator() ? Trait::WithEffects
                                           : Trait::AutoFunctionalized;
}

// The operators in a branch or a body give no essentials: those that matter by themselves still do
// once the call is inlined.
void survey_sites(Survey& s, const Statement& statement, size_t position, bool in_callee) {
  const auto note = [&](Trait trait, bool holds = true) {
    s.note_at({.trait = trait, .place = position, .in_callee = in_callee}, holds);
  };
  note(Trait::NoGrad, statement.mode == GradMode::NoGrad);
  note(Trait::Inference, statement.mode == GradMode::Inference);
  const Call* call = statement.call();
  if (call == nullptr || call->op->in_table()) {
    return;
  }
  note(mechanism_of(*call->op));
  for (size_t i = 0; call->op->family == Family::Custom && i < call->arguments.size(); ++i) {
    const Parameter& parameter = call->parameter(i);
    if (parameter.type == ParameterType::Tensor) {
      note(Trait::OptionalArgument, parameter.optional);
    } else {
      note(parameter.type == ParameterType::TensorList ? Trait::ListArgument
                                                       : Trait::NumberArgument);
    }
  }
  for (const Function* callee : callees_of(s.program, *call)) {
    for (const Statement& inner : callee->body) {
      survey_sites(s, inner, position, true);
    }
  }
}

void survey_signature(Survey& s, const Call& call) {
  const Schema& schema = call.op->schema;
  s.note(!schema.is_mutable()     ? Trait::CustomPure
         : schema.returns.empty() ? Trait::CustomOnlyWrites
                                  : Trait::CustomWritesAndReturns);
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const Parameter& parameter = call.parameter(i);
    const Argument& argument = call.arguments[i];
    s.note(parameter.alias.written ? Trait::CustomWritesList : Trait::CustomReadsList,
           parameter.type == ParameterType::TensorList);
    s.note(
        std::holds_alternative<None>(argument) ? Trait::CustomGetsNone : Trait::CustomGetsOptional,
        parameter.optional);
    s.note(Trait::CustomGetsNumber, std::holds_alternative<Scalar>(argument));
  }
}

void survey_text(Survey& s, const Function& function, std::unordered_set<const Operator*>& called) {
  const bool is_callee = &function != &s.forward;
  const bool is_branch = is_callee && !function.op && function.method == Method::None;
  for (const Statement& statement : function.body) {
    const Call* call = statement.call();
    if (call == nullptr) {
      continue;
    }
    const Operator& op = *call->op;
    s.note(statement.mode == GradMode::Inference ? Trait::InferenceWrite : Trait::NoGradWrite,
           statement.mode != GradMode::Enabled && op.form != Form::Pure);
    s.note(is_callee ? Trait::PrintInCallee : Trait::PrintInForward, &op == &print_operator());
    s.note(is_callee ? Trait::CondInCallee : Trait::CondInForward, &op == &cond_operator());
    s.note(Trait::CalleeSeesMemory,
           is_callee && !function.is_fake && op.has(Tag::AddressesStorage));
    s.note(Trait::ForeachInBranch,
           is_branch && op.family == Family::Foreach && op.form != Form::Pure);
    s.note(Trait::LiftInBranch, is_branch && op.has(Tag::Lifts));
    s.note(Trait::CallsWrapper, call->inner != nullptr);
    if (op.family == Family::Custom) {
      survey_signature(s, *call);
      s.note(Trait::CustomCalledTwice, !called.insert(&op).second);
      s.note(is_branch ? Trait::CustomInBranch : Trait::CustomInBody, is_callee);
    }
  }
}

void survey_cond(Survey& s, const Call& call, const StatementRecord& seen, size_t position) {
  s.note_at({Trait::WriteInBranch, position},
            std::ranges::any_of(seen.written, [&](const TensorState& tensor) {
              return std::ranges::count(seen.operands, tensor.storage, &TensorState::storage) > 0;
            }));
  const SmallVector<Passed, 8> passed = passed_to(call, seen);
  for (size_t i = 1; i < passed.size(); ++i) {
    for (size_t j = 1; j < i; ++j) {
      s.note(Trait::CondOperandsOverlap, share_bytes(*passed[i].tensor, *passed[j].tensor));
    }
  }
}

void survey_custom(Survey& s, const Call& call, const StatementRecord& seen) {
  const SmallVector<Passed, 8> all = passed_to(call, seen);
  for (const Passed& passed : all) {
    if (!passed.written) {
      continue;
    }
    s.note(Trait::CustomWritesView, s.record.origin(passed.tensor->object).has_value());
    for (const Passed& other : all) {
      s.note(other.written ? Trait::CustomWrittenOverlap : Trait::WritesReadOnlyArgument,
             &other != &passed && share_bytes(*passed.tensor, *other.tensor));
    }
  }
}

}  // namespace

void survey_mechanisms(Survey& survey) {
  for (size_t position = 0; position < survey.forward.body.size(); ++position) {
    survey_sites(survey, survey.forward.body[position], position, false);
  }
  std::unordered_set<const Operator*> called;
  survey_text(survey, survey.forward, called);
  for (const Function& callee : callees_in(survey.program)) {
    survey_text(survey, callee, called);
  }
  survey.for_each_call([&](const Call& call, const StatementRecord& seen, size_t position) {
    if (call.op->in_table()) {
      return;
    }
    std::vector<StorageId> written;
    for (const Slot slot : written_slots(call)) {
      survey.note_at({Trait::AliasedWrittenArguments, position},
                     std::ranges::count(written, seen.operands[slot].storage) > 0);
      written.push_back(seen.operands[slot].storage);
    }
    if (call.op == &cond_operator()) {
      survey_cond(survey, call, seen, position);
    } else if (call.op->family == Family::Custom) {
      survey_custom(survey, call, seen);
    }
  });
}

}  // namespace viewsmith::survey
