// What `main` does around its calls of `forward`.

#include <algorithm>

#include "core/program/callers.h"
#include "oracle/traits/survey.h"

namespace viewsmith::survey {
namespace {

// For each argument, the first that has its storage, and the first that it overlaps.
std::vector<std::pair<size_t, size_t>> aliasing_of(const std::vector<TensorState>& arguments) {
  std::vector<std::pair<size_t, size_t>> pattern;
  for (size_t i = 0; i < arguments.size(); ++i) {
    auto& [sharer, overlapper] = pattern.emplace_back(i, i);
    for (size_t j = i; j-- > 0;) {
      sharer = arguments[j].storage == arguments[i].storage ? j : sharer;
      overlapper = share_bytes(arguments[j], arguments[i]) ? j : overlapper;
    }
  }
  return pattern;
}

void survey_later_call(Survey& s, const CallRecord& first, const CallRecord& call) {
  s.note_once(Trait::SecondCall);
  s.note_once(Trait::SecondCallAliasing,
              aliasing_of(first.arguments) != aliasing_of(call.arguments));
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const Layout& before = first.arguments[i].layout;
    const Layout& now = call.arguments[i].layout;
    s.note_once(Trait::SecondCallSizes, before.size != now.size);
    s.note_once(Trait::SecondCallStrides, before.size == now.size && before.stride != now.stride);
    s.note_once(Trait::SecondCallOffsets, before.offset != now.offset);
  }
}

void survey_arguments(Survey& s, const CallRecord& call) {
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    s.note(call.is_leaf[i] ? Trait::LeafInput : Trait::NonLeafInput, call.requires_grad[i]);
  }
}

// What it does to memory that `forward` has made, or shares by a way that no schema declares.
void survey_deeds(Survey& s) {
  const Function& main = s.program.inputs();
  const auto main_number = static_cast<int32_t>(s.program.functions.size()) - 2;
  std::vector<bool> is_new(s.record.storage_count);
  std::vector<bool> is_unsafe(s.record.storage_count);
  bool has_returned = false;
  for (const Event& event : std::span(s.record.events).subspan(s.record.set_up_events)) {
    const size_t storage = index_of(event.tensor.storage);
    const bool by_main = event.caller.function == main_number;
    const Call* call = (by_main ? main : s.forward).body[event.caller.statement].call();
    has_returned = has_returned || by_main;
    if (call == nullptr || event.kind == Event::Kind::Bind) {
      continue;
    }
    const Operator& op = *call->op;
    const bool writes = event.kind == Event::Kind::Write && op.form != Form::Pure;
    s.note_once(Trait::CallerWrites, writes && by_main);
    s.note(Trait::CallerWritesUnsafeView,
           writes && has_returned && is_unsafe[storage] && (by_main || s.record.calls.size() > 1));
    s.note(Trait::CallerSeesMemory, by_main && is_new[storage] && op.has(Tag::AddressesStorage));
    if (!by_main && event.kind == Event::Kind::Create) {
      is_new[storage] = true;
    }
    if (!by_main && op.in_table() && trait_of(op) == Trait::UnsafeView) {
      is_unsafe[storage] = true;
    }
  }
}

}  // namespace

void survey_caller(Survey& survey) {
  const std::vector<CallRecord>& calls = survey.record.calls;
  if (calls.empty()) {
    return;
  }
  survey.note(Trait::Main);
  survey.note_once(Trait::RequiresGrad, makes_leaves(survey.program));
  survey.note_once(Trait::Backward, differentiates(survey.program));
  survey.note_once(Trait::SavedOverwritten, !survey.expected.overwritten.empty());
  survey.note_once(Trait::ReturnsBare, survey.forward.returns_bare);
  for (const CallRecord& call : calls) {
    survey_arguments(survey, call);
    if (&call != &calls.front()) {
      survey_later_call(survey, calls.front(), call);
    }
  }
  survey_deeds(survey);
}

}  // namespace viewsmith::survey
