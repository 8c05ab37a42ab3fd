// What each call shows by itself: its operator, arguments, operands and results.

#include <algorithm>
#include <unordered_map>

#include "core/ops/higher_order.h"
#include "oracle/traits/survey.h"

namespace viewsmith::survey {
namespace {

bool has_neutral_constant(const Call& call) {
  const auto* number = std::get_if<Scalar>(call.find("other"));
  const std::optional<Element> element = call.op->element;
  if (number == nullptr || !element) {
    return false;
  }
  if (element == Element::Add || element == Element::Sub) {
    return number->real() == 0;
  }
  return (element == Element::Mul || element == Element::Div) && number->real() == 1;
}

void survey_arguments(Survey& s, const Call& call, size_t position) {
  const Operator& op = *call.op;
  const bool is_foreach = op.family == Family::Foreach;
  s.note_at({trait_of(op), position}, !is_foreach || row_of(trait_of(op)).remedy == Remedy::Cut);
  s.note_at({Trait::Foreach, position}, is_foreach);
  s.note_at({Trait::Out, position}, op.form == Form::Out);
  s.note_at({Trait::NeutralConstant, position}, has_neutral_constant(call));
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const Parameter& parameter = call.parameter(i);
    if (call.arguments[i] == parameter.default_value) {
      continue;
    }
    const auto* number = std::get_if<Scalar>(&call.arguments[i]);
    s.note_at({Trait::NegativeIndex, position},
              number != nullptr && parameter.type == ParameterType::Int && number->real() < 0);
    if (const auto trait = parameter.default_value ? trait_of(parameter) : std::nullopt) {
      s.note_at({*trait, position});
    }
  }
}

void survey_operands(Survey& s, const StatementRecord& seen, size_t position) {
  SmallVector<DType, 4> dtypes;
  bool has_zero_dim = false;
  bool has_empty = std::ranges::any_of(
      seen.results, [](const TensorState& result) { return result.layout.numel() == 0; });
  for (size_t slot = 0; slot < seen.operands.size(); ++slot) {
    const Layout& layout = seen.operands[slot].layout;
    if (is_selector(s.forward.body[position], slot)) {
      continue;
    }
    has_zero_dim |= layout.rank() == 0;
    has_empty |= layout.numel() == 0;
    if (std::ranges::count(dtypes, layout.dtype) == 0) {
      dtypes.push_back(layout.dtype);
      s.note_at({trait_of(layout.dtype), position}, layout.dtype != dtypes_by_plainness().front());
    }
  }
  s.note_at({Trait::MixedDtypes, position}, dtypes.size() > 1);
  s.note_at({Trait::ZeroDimTensor, position}, has_zero_dim);
  s.note_at({Trait::EmptyTensor, position}, has_empty);
}

void survey_events(Survey& s, const Operator& op, const StatementRecord& seen) {
  const bool clones_storage =
      op.family == Family::ViewScatter || (op.has(Tag::Copies) && op.family != Family::Foreach);
  bool creates = false;
  bool views = false;
  DType common = DType::Bool;
  for (const Event& event : s.record.events_of(seen)) {
    const Layout& layout = event.tensor.layout;
    views |= event.kind == Event::Kind::View;
    if (event.kind == Event::Kind::Create) {
      creates = true;
      s.note(Trait::HiddenBytes, clones_storage && (layout.offset != 0 || !is_dense(layout)));
    } else if (event.kind == Event::Kind::Read && layout.rank() > 0) {
      common = promote_types(common, layout.dtype);
    }
  }
  if (op.form == Form::Pure) {
    s.note(creates ? Trait::CompositeCopies
           : views ? Trait::CompositeAliases
                   : Trait::CompositeReturnsArgument,
           op.family == Family::Composite);
  } else if (op.element && !is_comparison(*op.element) && seen.written.size() == 1) {
    s.note(op.form == Form::Out ? Trait::OutOtherDtype : Trait::InPlaceNarrows,
           common != DType::Bool && common != seen.written.front().layout.dtype);
  }
  s.note(Trait::WriteEmpty, op.form == Form::InPlace && op.family != Family::Metadata &&
                                seen.event_count > 0 && seen.operands.front().layout.numel() == 0);
  s.note(Trait::MaskIndex, (op.has(Tag::ReadsByMask) || op.has(Tag::WritesByMask)) &&
                               seen.operands.size() > 1 &&
                               seen.operands[1].layout.dtype == DType::Bool);
}

// One item writes what another touches. Eager takes them in turn on the CPU, but all at once on a
// GPU.
bool has_race(const Call& call, const StatementRecord& seen) {
  const SmallVector<Passed, 8> all = passed_to(call, seen);
  std::unordered_map<StorageId, std::vector<const Passed*>> writers;
  for (const Passed& passed : all) {
    if (passed.written) {
      writers[passed.tensor->storage].push_back(&passed);
    }
  }
  return std::ranges::any_of(all, [&](const Passed& passed) {
    return std::ranges::any_of(writers[passed.tensor->storage], [&](const Passed* writer) {
      return writer->item != passed.item && share_bytes(*writer->tensor, *passed.tensor);
    });
  });
}

// A call takes a tensor that descends from an argument, and writes or may return one that does not.
// With subclass arguments, that is a plain tensor which would have to hold a subclass.
bool mixes_into_plain_tensor(Survey& s) {
  std::vector<bool> descends(s.forward.value_names.size());
  for (const ValueId parameter : s.forward.parameters) {
    descends[index_of(parameter)] = true;
  }
  const auto is_plain = [&](ValueId value) { return !descends[index_of(value)]; };
  for (const Statement& statement : s.forward.body) {
    const Handles<ValueId>& operands = statement.operands;
    if (std::ranges::all_of(operands, is_plain)) {
      continue;
    }
    if (statement.result) {
      descends[index_of(*statement.result)] = true;
    }
    const Call* call = statement.call();
    const auto is_plain_slot = [&](Slot slot) { return is_plain(operands[slot]); };
    if (call != nullptr && (std::ranges::any_of(written_slots(*call), is_plain_slot) ||
                            (call->op->family == Family::Composite && is_plain(operands.front())) ||
                            (call->op->family == Family::HigherOrder && s.effects().writes(*call) &&
                             std::ranges::any_of(operands, is_plain)))) {
      return true;
    }
  }
  return false;
}

}  // namespace

void survey_calls(Survey& survey) {
  std::vector<bool> is_literal(survey.record.origins.size());
  survey.for_each_call([&](const Call& call, const StatementRecord& seen, size_t position) {
    const Operator& op = *call.op;
    survey_operands(survey, seen, position);
    if (op.in_table()) {
      survey_arguments(survey, call, position);
      survey_events(survey, op, seen);
    }
    if (&op == &literal_operator()) {
      is_literal[index_of(seen.results.front().object)] = true;
    } else if (op.has(Tag::Lifts)) {
      survey.note(Trait::StaleLift, !is_literal[index_of(seen.operands.front().object)]);
    } else if (op.family == Family::Foreach && survey.wanted.has(Trait::ForeachRace)) {
      survey.note(Trait::ForeachRace, has_race(call, seen));
    }
  });
  survey.note(Trait::NoStatements, survey.forward.body.empty());
  survey.note(Trait::MixesIntoPlainTensor,
              survey.wanted.has(Trait::MixesIntoPlainTensor) && mixes_into_plain_tensor(survey));
}

}  // namespace viewsmith::survey
