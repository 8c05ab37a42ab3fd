#include "oracle/prover/machine.h"

#include <algorithm>
#include <iterator>
#include <unordered_set>
#include <utility>

#include "oracle/prover/frame.h"
#include "reference/eager.h"

namespace viewsmith::prover {
namespace {

constexpr int64_t kMostOpenRounds = 16;

// The symbolic domain of the machine: a storage holds terms.
class TermMachine final : public reference::Eager<Frame> {
 public:
  TermMachine(Workspace& workspace, const Program& program) : workspace_(workspace) {
    state.program = &program;
    frame_.workspace = &workspace;
  }

  // Puts the statement in hand before a reason.
  std::string placed(std::string_view reason) const {
    const std::string call = place();
    return text("{}{}{}", call, call.empty() ? "" : ": ", reason);
  }

 private:
  Results execute(const Call& call, Tensors tensors) override {
    workspace_.charge(1);
    frame_.overreached = false;
    return workspace_.guesses.follow(call, tensors, [&] { return Eager::execute(call, tensors); });
  }

  std::shared_ptr<Memory> allocate(int64_t bytes) override {
    return std::make_shared<Memory>(workspace_, bytes);
  }

  std::shared_ptr<Memory> copy_storage(const Tensor& source) override {
    auto copy = std::make_shared<Memory>(*source.storage);
    workspace_.charge(copy->size() / Memory::kPageBytes);
    if (source.layout.dtype == DType::Bool && !workspace_.counts_only) {
      copy->pass_through_bools();
    }
    return copy;
  }

  void grow(Memory& storage, int64_t bytes) override { storage.grow(bytes); }
  void run_loop(const steps::Compute& step) override { compute(frame_, step); }

  // A size cannot be a term. So the count, and only the count, is that of the given inputs.
  int64_t count_nonzero(Slot argument) const override {
    if (workspace_.counts_only) {
      fail<Undecided>("a size depends on values");
    }
    const Tensor& mask = *frame_[argument].tensor;
    workspace_.charge(mask.layout.numel());
    Evaluator as_given(workspace_.terms, workspace_.given_bytes);
    std::vector<TermId> variable;
    int64_t count = 0;
    reference::for_each_position(mask.layout.size, [&](const Dims& position) {
      const Value value = workspace_.algebra.cast(mask.at(position), DType::Bool);
      const Term term = workspace_.terms[value.term];
      workspace_.algebra.require_written(value.term);
      if (term.has(Term::kUnevaluable) || !as_given(value).known()) {
        fail<PastLimit>("a mask decides a size, and its values cannot be worked out");
      }
      count += as_given(value).bits != 0 ? 1 : 0;
      if (term.kind != Term::Kind::Constant) {
        variable.push_back(value.term);
      }
    });
    if (!variable.empty()) {
      workspace_.counted_a_mask = true;
      std::ranges::copy(as_given.bytes_read(), std::back_inserter(workspace_.mask_sources));
      workspace_.algebra.require("hold as many true values as for the given inputs", variable);
    }
    return count;
  }

  // Only ever asked to see whether the value fits the dtype of `self`.
  std::optional<Scalar> item(Slot argument) const override {
    if (workspace_.counts_only) {
      return std::nullopt;
    }
    const Value value = frame_[argument].tensor->at({});
    workspace_.algebra.require_written(value.term);
    if (const Term term = workspace_.terms[value.term]; term.kind == Term::Kind::Constant) {
      return reference::scalar_of({.bits = term.number(), .dtype = value.dtype});
    }
    workspace_.algebra.require(
        text("is a {} that fits {}", dtype_name(value.dtype), dtype_name(frame_.layout(0).dtype)),
        {&value.term, 1});
    return std::nullopt;
  }

  bool decide(const Tensor& pred, const Operator& /*op*/) override {
    return workspace_.counts_only || workspace_.algebra.decide(pred.at({}));
  }

  // A loop is unrolled. Each round that values decide is a further path.
  bool goes_on(const Tensor& pred, int64_t rounds) override {
    if (workspace_.counts_only) {
      return rounds == 0;
    }
    if (rounds > kMostOpenRounds &&
        workspace_.terms[pred.at({}).term].kind != Term::Kind::Constant) {
      fail<PastLimit>("values decide whether a loop runs more than {} rounds", kMostOpenRounds);
    }
    return decide(pred, while_operator());
  }

  bool admit(const Layout& layout) override {
    workspace_.charge(layout.numel());
    return !workspace_.counts_only;
  }

  // An error and undefined behaviour both leave the path out of the proof.
  void stop(Status status, const Operator& /*op*/, std::string_view reason) const override {
    if (status == Status::Invalid) {
      fail<Undecided>("{}", reason);
    }
    fail<AlwaysUndefined>("{}", reason);
  }

  // Terms that differ may still have one value.
  void stop_at_fence(const Operator& /*op*/) const override {
    fail<Undecided>("it may write outside the elements of the arguments that it may write");
  }

  Workspace& workspace_;
};

void make_arguments(Workspace& workspace, Run& run) {
  const Arguments& arguments = workspace.arguments;
  for (int32_t s = 0; s < std::ssize(arguments.storages); ++s) {
    run.storages.push_back(std::make_shared<Memory>(Memory::of_input(workspace, s)));
  }
  std::vector<TensorPtr> objects;
  objects.reserve(arguments.objects.size());
  for (const Arguments::Object& object : arguments.objects) {
    Tensor& tensor = *objects.emplace_back(
        std::make_shared<Tensor>(run.storages[object.storage], object.layout));
    tensor.is_view = object.is_view;
    tensor.inference = object.inference;
  }
  for (const int32_t position : arguments.positions) {
    run.inputs.push_back(objects[position]);
  }
}

// Notes in `run` what stops the work, if anything does.
template <class Work>
void attempt(const TermMachine& machine, Run& run, Work work) {
  const auto stop = [&](Run::End end, const std::exception& cause) {
    run.end = end;
    run.reason = machine.placed(cause.what());
  };
  try {
    work();
  } catch (const EagerError& error) {
    stop(Run::End::Failed, error);
  } catch (const AlwaysUndefined& undefined) {
    stop(Run::End::Failed, undefined);
  } catch (const PastLimit& limit) {
    stop(Run::End::Undecided, limit);
    run.past_limit = true;
  } catch (const Undecided& undecided) {
    stop(Run::End::Undecided, undecided);
  } catch (const LimitError& error) {
    throw LimitError(machine.placed(error.what()));
  }
}

}  // namespace

Run run_forward(Workspace& workspace, const Program& program) {
  Run run;
  make_arguments(workspace, run);
  TermMachine machine(workspace, program);
  attempt(machine, run, [&] { run.outputs = machine.run(program.forward(), run.inputs); });
  run.effects = std::move(machine.printed);
  run.requirements = workspace.algebra.take_requirements();
  return run;
}

void count_visits(Workspace& workspace, const Program& program) {
  Run run;
  TermMachine machine(workspace, program);
  attempt(machine, run, [&] {
    const std::vector<TensorPtr> inputs = machine.run(program.inputs(), {});
    // Their storages are read whole, even if `inputs()` left them empty.
    std::unordered_set<const Memory*> storages;
    for (const TensorPtr& input : inputs) {
      if (storages.insert(input->storage.get()).second) {
        workspace.charge(input->storage->size() / static_cast<int64_t>(sizeof(int64_t)));
      }
    }
    for (const TensorPtr& output : machine.run(program.forward(), inputs)) {
      workspace.charge(output->layout.numel());
    }
  });
}

}  // namespace viewsmith::prover
