#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "core/limits.h"
#include "core/machine/dry_run.h"
#include "core/machine/machine.h"
#include "reference/fence.h"

namespace viewsmith::reference {

// The machine for domains that have values. As PyTorch eager does, it takes one branch of a `cond`,
// goes round a loop, and runs the body of a custom operator. It holds each to what a compiler may
// assume of it. The Frame is a WatchedFrame.
template <class Frame>
class Eager : public machine::Machine<Frame> {
  using Base = machine::Machine<Frame>;

 public:
  using Base::state;
  using typename Base::Results;
  using typename Base::Tensor;
  using typename Base::TensorPtr;
  using typename Base::Tensors;

 protected:
  // Whether the one element of `pred` is not zero.
  virtual bool decide(const Tensor& pred, const Operator& op) = 0;

  // The same for what a `cond_fn` gave, after so many rounds.
  virtual bool goes_on(const Tensor& pred, int64_t /*rounds*/) {
    return decide(pred, while_operator());
  }

  // Asked before a walk over elements. Throws LimitError, or gives false to skip the walk.
  virtual bool admit(const Layout& layout) = 0;

  // Both throw. The second is for a function that has changed a byte outside its fence.
  virtual void stop(Status status, const Operator& op, std::string_view reason) const = 0;
  virtual void stop_at_fence(const Operator& op) const = 0;

  void make_plan(const Call& call, std::span<const TensorFacts> facts) final {
    this->frame_.watch_for_hazards();
    Base::make_plan(call, facts);
  }

  Results run_cond(const Call& call, Tensors tensors) final {
    const CondPlan plan =
        plan_cond(*state.program, call, span_of(machine::facts_of(tensors)), state.surroundings);
    if (!plan.undefined.empty()) {
      stop(Status::Undefined, *call.op, plan.undefined);
    }
    const auto branch =
        call.get<FunctionRef>(decide(*tensors.front(), *call.op) ? "true_fn" : "false_fn");
    Fence<Tensor> fence = put_up_fence(tensors.subspan(1), plan.written);
    Results results = run_callee(state.program->at(branch), tensors.subspan(1), fence);
    if (!fence.take_down()) {
      stop_at_fence(*call.op);
    }
    return results;
  }

  Results run_while(const Call& call, Tensors tensors) override {
    std::optional<Results> last;
    go_round(call, tensors, [&](const Results& carried) { last = carried; });
    if (last) {
      return std::move(*last);
    }
    Results clones;
    for (const TensorPtr& tensor : tensors) {
      const BoundCall<TensorPtr> clone(aten<"clone.default">(), tensor);
      clones.push_back(this->execute(clone.call, span_of(clone.tensors)).front());
    }
    return clones;
  }

  // Shows `after_round` what each round gives. A loop needs no fence, as plan_while() lets it
  // neither write its operands nor see past them.
  template <class AfterRound>
  void go_round(const Call& call, Tensors tensors, AfterRound after_round) {
    const LoopPlan plan =
        plan_while(*state.program, call, span_of(machine::facts_of(tensors)), state.surroundings);
    if (!plan.undefined.empty()) {
      stop(Status::Undefined, *call.op, plan.undefined);
    }
    if (!state.in_loop) {
      rounds_left_ = kMaxRounds;
      last_statement_ = this->statements_run_ + kMaxStatements;
    }
    Results carried(tensors.begin(), tensors.end());
    const auto run_part = [&](std::string_view part) {
      const bool was_in_loop = std::exchange(state.in_loop, true);
      const std::vector<TensorPtr> results =
          this->run(state.program->at(call.get<FunctionRef>(part)), span_of(carried));
      state.in_loop = was_in_loop;
      return Results(results.begin(), results.end());
    };
    for (int64_t rounds = 0; goes_on(*run_part("cond_fn").front(), rounds); ++rounds) {
      if (rounds_left_-- == 0 || this->statements_run_ > last_statement_) {
        stop(Status::Invalid, *call.op,
             text("a loop, with those within it, runs at most {} rounds and {} statements",
                  kMaxRounds, kMaxStatements));
      }
      carried = run_part("body_fn");
      after_round(carried);
    }
  }

  Results run_custom(const Call& call, Tensors tensors) final {
    const Function* body = state.program->find_body(*call.op);
    if (body == nullptr) {
      stop(Status::Invalid, *call.op, "the program does not define this operator");
      return {};
    }
    std::vector<bool> writable(tensors.size());
    for (const Slot slot : written_slots(call)) {
      writable[slot] = true;
    }
    // The body works on copies of its argument objects, so that it shows through which parameter it
    // wrote, even if one object is passed twice.
    std::vector<ArgumentUse> uses(tensors.size());
    std::vector<TensorPtr> stand_ins;
    for (size_t i = 0; i < tensors.size(); ++i) {
      uses[i].storage = tensors[i]->storage.get();
      Tensor& copy = *stand_ins.emplace_back(std::make_shared<Tensor>(*tensors[i]));
      copy.use = &uses[i];
      copy.stands_for = tensors[i]->facts().object;
    }
    Fence<Tensor> fence = put_up_fence(tensors, writable);
    Results results = run_callee(*body, stand_ins, fence, &call);
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (uses[i].written) {
        tensors[i]->note(&ArgumentUse::written);  // for the body around this one
      }
    }
    check_against_schema(call, uses, span_of(results));
    if (!fence.take_down()) {
      stop_at_fence(*call.op);
    }
    check_against_fake(call, tensors, span_of(results));
    return results;
  }

 private:
  Fence<Tensor> put_up_fence(Tensors arguments, const std::vector<bool>& writable) {
    return {arguments, writable, [this](const Layout& layout) { return admit(layout); }};
  }

  Results run_callee(const Function& function, Tensors arguments, const Fence<Tensor>& fence,
                     const Call* custom = nullptr) {
    const typename Base::State caller = state;
    state.fenced |= fence.hides_bytes();
    state.surroundings.in_custom_operator |= custom != nullptr;
    const std::vector<TensorPtr> results = this->run(function, arguments, custom);
    state = caller;
    return {results.begin(), results.end()};
  }

  void check_against_schema(const Call& call, std::span<const ArgumentUse> uses,
                            Tensors results) const {
    std::vector<const void*> storages;
    for (const TensorPtr& result : results) {
      storages.push_back(result->storage.get());
    }
    if (const std::optional<SchemaBreach> breach = find_schema_breach(call, uses, storages)) {
      stop(breach->raises ? Status::Error : Status::Undefined, *call.op, breach->message);
    }
  }

  // A compiler takes the fake's word for the layouts.
  void check_against_fake(const Call& call, Tensors tensors, Tensors results) const {
    const auto undefine = [&](const std::string& why) { stop(Status::Undefined, *call.op, why); };
    const Schema& schema = call.op->schema;
    const bool returns_list = schema.returns.size() == 1 && schema.returns_many();
    if (!returns_list && results.size() != schema.returns.size()) {
      undefine(
          text("it returns {} tensors, but declares {}", results.size(), schema.returns.size()));
    }
    std::vector<Layout> promised;
    try {
      promised = plan_custom(*state.program, call, span_of(machine::facts_of(tensors)));
    } catch (const EagerError& error) {
      undefine(text("its fake fails: {}", error.what()));
    }
    if (promised.size() != results.size()) {
      undefine(text("it returns {} tensors, but its fake {}", results.size(), promised.size()));
    }
    for (size_t i = 0; i < results.size(); ++i) {
      if (!same_placement(results[i]->layout, promised[i])) {
        undefine(text("result {} is {}, but its fake gives {}", i, to_string(results[i]->layout),
                      to_string(promised[i])));
      }
    }
  }

  // Of the outermost loop that is under way.
  int64_t rounds_left_ = 0;
  int64_t last_statement_ = 0;
};

}  // namespace viewsmith::reference
