#include "oracle/usage.h"

#include <algorithm>
#include <memory>

#include "core/machine/machine.h"
#include "core/ops/blind_put.h"
#include "core/program/callers.h"
#include "core/program/effects.h"
#include "oracle/traits/traits.h"
#include "reference/reference.h"

namespace viewsmith {
namespace {

bool may_select(DType dtype) { return dtype == DType::Int64 || dtype == DType::Bool; }

struct BareStorage {
  int64_t bytes = 0;

  int64_t size() const { return bytes; }
};

// Notes the calls of a program, on layouts alone. Those of `forward` are in the record, but a
// branch that is not taken has to be run.
class CallLister final : machine::Machine<machine::Frame<machine::Tensor<BareStorage>>> {
 public:
  CallLister(const Program& program, Usage& usage) : program_(program), usage_(usage) {}

  void note_statement(const Call& call, const StatementRecord& seen) {
    const BoundCall<TensorPtr> bound = bind(call, seen);
    DTypeSet results;
    for (const TensorState& result : seen.results) {
      results.add(result.layout.dtype);
    }
    note(bound.call, span_of(bound.tensors), results);
    if (call.op->in_table()) {
      return;
    }
    state = {.program = &program_};
    try {
      Machine::execute(bound.call, span_of(bound.tensors));
    } catch (const EagerError&) {  // NOLINT(bugprone-empty-catch): see count_nonzero()
    } catch (const LimitError&) {  // NOLINT(bugprone-empty-catch): in a body that never runs
    }
  }

 private:
  BoundCall<TensorPtr> bind(const Call& call, const StatementRecord& seen) {
    const auto replica = [&](const TensorState& tensor) {
      return make_tensor(allocate(required_bytes(tensor.layout)), tensor.layout);
    };
    Handles<TensorPtr> operands;
    for (const TensorState& operand : seen.operands) {
      operands.push_back(replica(operand));
    }
    BoundCall<TensorPtr> bound;
    bound.start(*call.op);
    bound.call.inner = call.inner;
    for (const Argument& argument : call.arguments) {
      if (const auto* whole = std::get_if<ListSlot>(&argument)) {
        Handles<TensorPtr> items;
        for (const TensorState& item : seen.lists.at(whole->slot)) {
          items.push_back(replica(item));
        }
        bound.append(items);
      } else {
        bound.append_from(argument, span_of(operands));
      }
    }
    return bound;
  }

  void note(const Call& call, Tensors tensors, DTypeSet results) {
    SmallVector<DType, 8> operands;
    for (const TensorPtr& tensor : tensors) {
      operands.push_back(tensor->layout.dtype);
    }
    usage_.add(call, span_of(operands), results);
  }

  Results execute(const Call& call, Tensors tensors) override {
    Results results = Machine::execute(call, tensors);
    DTypeSet dtypes;
    for (const TensorPtr& result : results) {
      dtypes.add(result->layout.dtype);
    }
    // A wrapper makes calls that the program does not spell.
    if (usage_.operators.has(*call.op)) {
      note(call, tensors, dtypes);
    }
    return results;
  }

  void make_plan(const Call& call, std::span<const TensorFacts> facts) override {
    frame_.plan = call.op->has(Tag::WritesByMask) ? plan_blind_put(call, facts)
                                                  : plan_call(call, facts, *this);
  }

  Results run_cond(const Call& call, Tensors tensors) override {
    std::vector<TensorPtr> results;
    for (const Function* branch : callees_of(program_, call)) {
      results = run(*branch, tensors.subspan(1));
    }
    return noted(results);
  }

  Results run_while(const Call& call, Tensors tensors) override {
    noted(run(program_.at(call.get<FunctionRef>("cond_fn")), tensors));
    return noted(run(program_.at(call.get<FunctionRef>("body_fn")), tensors));
  }

  Results run_custom(const Call& call, Tensors tensors) override {
    const Function* body = program_.find_body(*call.op);
    if (body == nullptr) {
      fail<LimitError>("it has no body");
    }
    return noted(run(*body, tensors, &call));
  }

  Results noted(const std::vector<TensorPtr>& results) {
    for (const TensorPtr& result : results) {
      usage_.dtypes.add(result->layout.dtype);
    }
    return {results.begin(), results.end()};
  }

  std::shared_ptr<BareStorage> allocate(int64_t bytes) override {
    return std::make_shared<BareStorage>(bytes);
  }
  std::shared_ptr<BareStorage> copy_storage(const Tensor& source) override {
    return allocate(source.storage->bytes);
  }
  void grow(BareStorage& storage, int64_t bytes) override { storage.bytes = bytes; }
  void run_loop(const steps::Compute& /*step*/) override {}

  // A guess. If a later call of that body depends on it, the rest shows only its operators.
  int64_t count_nonzero(Slot /*argument*/) const override { return 1; }

  const Program& program_;
  Usage& usage_;
};

OperatorSet operators_reached(const Program& program) {
  OperatorSet found;
  std::vector<const Function*> reached{&program.forward()};
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const Statement& statement : reached[next]->body) {
      const Call* call = statement.call();
      if (call == nullptr) {
        continue;
      }
      found.add(*call->op);
      found.add(call->inner != nullptr ? *call->inner : *call->op);
      for (const Function* callee : callees_of(program, *call)) {
        if (std::ranges::count(reached, callee) == 0) {
          reached.push_back(callee);
        }
      }
    }
  }
  return found;
}

// Only `forward` reaches a target, so what `main` calls does not count.
Usage usage_of_calls(const Program& program) {
  Usage all{.plain_inputs = true};
  for (size_t call = 0, count = forward_calls(program).size(); call < count; ++call) {
    const Program alone = call_alone(program, call);
    const Observation seen = reference::run_recorded(alone);
    if (seen.status != Status::Ok) {  // `main` fills what the call leaves uninitialised
      all.operators = all.operators | operators_reached(program);
      continue;
    }
    const Usage own = usage_of(alone, seen);
    all.operators = all.operators | own.operators;
    all.dtypes = all.dtypes | own.dtypes;
    all.pairs = all.pairs | own.pairs;
    all.plain_inputs = all.plain_inputs && own.plain_inputs;
  }
  return all;
}

}  // namespace

void PairSet::add(const Operator& op, DTypeSet dtypes) {
  for (const DType dtype : kDTypes) {
    if (dtypes.has(dtype)) {
      at(dtype).add(op);
    }
  }
}

PairSet PairSet::operator|(const PairSet& other) const {
  PairSet either;
  for (const DType dtype : kDTypes) {
    either.at(dtype) = with(dtype) | other.with(dtype);
  }
  return either;
}

PairSet PairSet::operator&(const PairSet& other) const {
  PairSet both;
  for (const DType dtype : kDTypes) {
    both.at(dtype) = with(dtype) & other.with(dtype);
  }
  return both;
}

std::vector<std::pair<const Operator*, DType>> PairSet::members() const {
  std::vector<std::pair<const Operator*, DType>> held;
  for (const DType dtype : kDTypes) {
    for (const Operator* op : with(dtype).members()) {
      held.emplace_back(op, dtype);
    }
  }
  return held;
}

bool is_selector_literal(const Call& call) {
  return call.op == &literal_operator() && may_select(call.get<DType>("dtype"));
}

DTypeSet dtypes_taken(const Call& call, std::span<const DType> operands) {
  DTypeSet taken;
  for_each_slot(call, [&](Slot slot, const Parameter& parameter) {
    if (!may_select(operands[slot]) || !is_selector(parameter) || parameter.alias.written) {
      taken.add(operands[slot]);
    }
  });
  for (const Argument& argument : call.arguments) {
    const auto* dtype = std::get_if<DType>(&argument);
    if (dtype != nullptr && !is_selector_literal(call)) {
      taken.add(*dtype);
    }
  }
  return taken;
}

void Usage::add(const Call& call, std::span<const DType> operands, DTypeSet results) {
  operators.add(*call.op);
  if (!is_selector_literal(call)) {
    const DTypeSet taken = dtypes_taken(call, operands);
    dtypes = dtypes | taken | results;
    pairs.add(*call.op, operands.empty() ? taken | results : taken);
  }
}

Usage usage_of(const Program& program, const Observation& expected) {
  ensure(expected.status == Status::Ok, "only an ok program has a usage");
  if (program.has_main()) {
    return usage_of_calls(program);
  }
  if (expected.record == nullptr) {
    return usage_of(program, reference::run_recorded(program));
  }
  const RunRecord& record = *expected.record;
  const TraitSet not_plain{Trait::AliasedInputs, Trait::NonContiguousInput, Trait::OffsetInput,
                           Trait::PartialInput};
  Usage usage{.operators = operators_reached(program),
              .plain_inputs = !find_traits(program, expected, not_plain).traits.has_any(not_plain)};
  for (const std::vector<TensorState>* tensors : {&record.inputs, &record.outputs}) {
    for (const TensorState& tensor : *tensors) {
      usage.dtypes.add(tensor.layout.dtype);
    }
  }
  CallLister lister(program, usage);
  for (size_t i = 0; i < record.statements.size(); ++i) {
    if (const Call* call = program.forward().body[i].call()) {
      lister.note_statement(*call, record.statements[i]);
    }
  }
  return usage;
}

}  // namespace viewsmith
