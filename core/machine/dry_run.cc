#include "core/machine/dry_run.h"

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/limits.h"
#include "core/machine/machine.h"
#include "core/ops/blind_put.h"
#include "core/ops/rules/strides.h"
#include "core/program/effects.h"

namespace viewsmith {
namespace {

struct DryStorage {
  int64_t bytes = 0;
  bool is_argument = false;

  int64_t size() const { return bytes; }
};

CondPlan trace_cond(const Program& program, const Call& call, std::span<const TensorFacts> tensors,
                    Surroundings surroundings);

// The domain of the machine in which a storage holds nothing. It runs one function, once.
class DryRun final : public machine::Machine<machine::Frame<machine::Tensor<DryStorage>>> {
 public:
  // Runs a branch, or with `custom` the fake for that call.
  DryRun(const Program& program, const Function& function, std::span<const TensorFacts> arguments,
         Surroundings surroundings, const Call* custom = nullptr)
      : function_(function), uses_(arguments.size()) {
    state = {.program = &program, .surroundings = surroundings};
    make_arguments(arguments);
    try {
      results_ = run(function, arguments_, custom);
    } catch (const EagerError& error) {
      throw EagerError(placed(error));
    } catch (const ByteLimitError& error) {
      throw ByteLimitError(placed(error));
    } catch (const LimitError& error) {
      throw LimitError(placed(error));
    }
  }

  const std::string& name() const { return function_.name; }
  const std::string& undefined() const { return undefined_; }
  const ArgumentUse& use(size_t argument) const { return *arguments_[argument]->use; }

  std::vector<Layout> result_layouts() const {
    std::vector<Layout> layouts;
    layouts.reserve(results_.size());
    for (const TensorPtr& result : results_) {
      layouts.push_back(result->layout);
    }
    return layouts;
  }

  int64_t result_bytes(size_t result) const { return results_[result]->storage->bytes; }

  // Empty if each result has a storage of its own.
  std::string stale_result() const {
    std::unordered_set<const DryStorage*> seen;
    for (size_t i = 0; i < results_.size(); ++i) {
      const DryStorage& storage = *results_[i]->storage;
      if (storage.is_argument || !seen.insert(&storage).second) {
        return text("result {} of `{}` shares memory with {}; return a clone", i, name(),
                    storage.is_argument ? "an argument" : "another result");
      }
    }
    return "";
  }

 private:
  void make_arguments(std::span<const TensorFacts> arguments) {
    std::unordered_map<const void*, std::shared_ptr<DryStorage>> storages;
    std::unordered_map<const void*, TensorPtr> objects;
    for (const TensorFacts& facts : arguments) {
      std::shared_ptr<DryStorage>& storage = storages[facts.storage];
      storage = storage ? storage : std::make_shared<DryStorage>(facts.storage_bytes, true);
      TensorPtr& object = objects[facts.object];
      if (!object) {
        object = std::make_shared<Tensor>(storage, *facts.layout);
        object->is_view = facts.is_view;
        object->inference = facts.inference;
        object->use = &uses_[arguments_.size()];
        object->stands_for = facts.object;
      }
      arguments_.push_back(object);
    }
  }

  std::string placed(const std::exception& error) const {
    const std::string call = place();
    return text("in `{}`{}{}: {}", name(), call.empty() ? "" : ", ", call, error.what());
  }

  // A trace goes by the schema, so a call writes even if its plan has nothing to do.
  Results execute(const Call& call, Tensors tensors) override {
    for (const TensorPtr& tensor : tensors) {
      tensor->note(&ArgumentUse::used);
    }
    if (call.op->form == Form::Pure) {
      return Machine::execute(call, tensors);
    }
    const bool bumps = bumps_version(call, span_of(machine::facts_of(tensors)));
    Results results = Machine::execute(call, tensors);
    for (const Slot slot : written_slots(call)) {
      if (call.op->family != Family::Metadata) {
        note_write(*tensors[slot]);
      } else if (bumps) {
        tensors[slot]->note(&ArgumentUse::versioned);
      }
      if (call.op->form == Form::Out && !function_.is_fake && !is_packed(tensors[slot]->layout)) {
        fail("in a branch, `out` must be contiguous");
      }
    }
    return results;
  }

  void make_plan(const Call& call, std::span<const TensorFacts> facts) override {
    if (!function_.is_fake) {
      check_inference_writes(call, facts, state.surroundings.mode);
    }
    frame_.plan = call.op->has(Tag::WritesByMask) ? plan_blind_put(call, facts)
                                                  : plan_call(call, facts, *this);
    if (call.op->form != Form::Out || function_.is_fake) {
      return;
    }
    for (const Step& step : frame_.plan.steps) {
      const auto* change = std::get_if<steps::Restride>(&step);
      if (change != nullptr && frame_.is_argument(change->target) &&
          frame_.layout(change->target).size != change->layout.size) {
        fail("in a branch, `out` cannot be resized");
      }
    }
  }

  // To PyTorch's tracer, an alias of an inference tensor is a view like any other.
  TensorPtr make_view(const Tensor& base, const steps::View& step) override {
    TensorPtr view = Machine::make_view(base, step);
    view->is_view = step.tracked;
    return view;
  }

  Results run_cond(const Call& call, Tensors tensors) override {
    const CondPlan plan =
        trace_cond(*state.program, call, span_of(machine::facts_of(tensors)), state.surroundings);
    for (size_t i = 0; i < plan.written.size(); ++i) {
      if (plan.written[i]) {
        note_write(*tensors[i + 1]);
      }
    }
    undefined_ = undefined_.empty() ? plan.undefined : undefined_;
    return fresh_tensors(plan.results);
  }

  Results run_while(const Call& call, Tensors tensors) override {
    const LoopPlan plan =
        plan_while(*state.program, call, span_of(machine::facts_of(tensors)), state.surroundings);
    undefined_ = undefined_.empty() ? plan.undefined : undefined_;
    return fresh_tensors(plan.results);
  }

  Results run_custom(const Call& call, Tensors tensors) override {
    return fresh_tensors(plan_custom(*state.program, call, span_of(machine::facts_of(tensors))));
  }

  std::shared_ptr<DryStorage> allocate(int64_t bytes) override {
    return std::make_shared<DryStorage>(bytes);
  }
  std::shared_ptr<DryStorage> copy_storage(const Tensor& source) override {
    return allocate(source.storage->bytes);
  }
  void grow(DryStorage& storage, int64_t bytes) override { storage.bytes = bytes; }
  void run_loop(const steps::Compute& /*step*/) override {}

  int64_t count_nonzero(Slot /*argument*/) const override {
    fail<LimitError>("a size that depends on values is not supported in a branch or a fake");
  }

  static bool is_packed(const Layout& layout) {
    return is_contiguous(layout) ||
           rules::is_contiguous_in(rules::suggested_format(layout), layout);
  }

  static void note_write(const Tensor& tensor) {
    tensor.note(&ArgumentUse::written);
    tensor.note(&ArgumentUse::versioned);
  }

  Results fresh_tensors(const std::vector<Layout>& layouts) {
    Results tensors;
    for (const Layout& layout : layouts) {
      tensors.push_back(make_tensor(allocate(required_bytes(layout)), layout));
    }
    return tensors;
  }

  const Function& function_;
  std::vector<ArgumentUse> uses_;
  std::vector<TensorPtr> arguments_;
  std::vector<TensorPtr> results_;
  std::string undefined_;
};

void check_with_gradients(const DryRun& branch, std::span<const TensorFacts> operands) {
  std::unordered_map<const void*, size_t> first_on_storage;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (branch.use(i).versioned) {
      fail(
          "`{}` writes operand {}, which a branch may do only if the call is under torch.no_grad()",
          branch.name(), i);
    }
    if (!branch.use(i).used) {
      continue;
    }
    const size_t first = first_on_storage.emplace(operands[i].storage, i).first->second;
    if (operands[first].object != operands[i].object) {
      fail(
          "`{}` uses operands {} and {}, which may share memory only if the call is under "
          "torch.no_grad()",
          branch.name(), first, i);
    }
  }
  if (const std::string stale = branch.stale_result(); !stale.empty()) {
    fail("{}", stale);
  }
}

// Runs one branch, and adds what it does to the plan.
std::vector<Layout> trace_branch(const Program& program, FunctionRef function,
                                 std::span<const TensorFacts> operands, Surroundings surroundings,
                                 CondPlan& plan) {
  const DryRun branch(program, program.at(function), operands, surroundings);
  if (surroundings.mode == GradMode::Enabled) {
    check_with_gradients(branch, operands);
  }
  const auto undefine = [&](const std::string& reason) {
    plan.undefined = plan.undefined.empty() ? reason : plan.undefined;
  };
  undefine(branch.undefined());
  undefine(branch.stale_result());
  for (size_t i = 0; i < operands.size(); ++i) {
    plan.written[i] = plan.written[i] || branch.use(i).written;
    if (branch.use(i).reshaped) {
      undefine(text("`{}` changes the layout or the storage of operand {}", branch.name(), i));
    }
  }
  return branch.result_layouts();
}

// PyTorch merges results by writing each stride as 0, 1, or an earlier stride times its size.
bool strides_are_products(const Layout& layout) {
  SmallVector<std::pair<int64_t, int64_t>, 5> ascending;
  for (int64_t dim = 0; dim < layout.rank(); ++dim) {
    ascending.emplace_back(layout.stride[dim], layout.size[dim]);
  }
  std::sort(ascending.begin(), ascending.end());
  Dims products{0, 1};
  for (const auto& [stride, size] : ascending) {
    if (std::find(products.begin(), products.end(), stride) == products.end()) {
      return false;
    }
    products.push_back(stride * std::max<int64_t>(size, 1));
  }
  return true;
}

void check_mergeable(size_t position, const Layout& a, const Layout& b) {
  if (!strides_are_products(a) || !strides_are_products(b)) {
    fail("result {} of a branch has gaps ({}); return a contiguous clone", position,
         to_string(strides_are_products(a) ? b : a));
  }
  if (a == b) {
    return;
  }
  const std::string both = text("result {} is {} in one branch and {} in the other", position,
                                to_string(a), to_string(b));
  if (a.dtype == b.dtype && a.rank() == b.rank() && a.offset == b.offset && a.size != b.size) {
    fail<LimitError>("{}; sizes that depend on the predicate are not supported", both);
  }
  fail("{}", both);
}

CondPlan trace_cond(const Program& program, const Call& call, std::span<const TensorFacts> tensors,
                    Surroundings surroundings) {
  if (const Layout& pred = *tensors.front().layout; pred.numel() != 1) {
    fail("`pred` must have one element, but has the size {}", to_string(pred.size));
  }
  const std::span<const TensorFacts> operands = tensors.subspan(1);
  CondPlan plan{.written = std::vector<bool>(operands.size())};
  plan.results =
      trace_branch(program, call.get<FunctionRef>("true_fn"), operands, surroundings, plan);
  const std::vector<Layout> others =
      trace_branch(program, call.get<FunctionRef>("false_fn"), operands, surroundings, plan);
  if (plan.results.size() != others.size()) {
    fail("one branch returns {} tensors and the other {}", plan.results.size(), others.size());
  }
  for (size_t i = 0; i < others.size(); ++i) {
    check_mergeable(i, plan.results[i], others[i]);
  }
  return plan;
}

bool fills_storage(const Layout& layout, int64_t storage_bytes) {
  return layout.offset == 0 && is_dense(layout) && required_bytes(layout) == storage_bytes;
}

bool may_address_storage(const Program& program, const Call& call) {
  return call.op->has(Tag::AddressesStorage) ||
         std::ranges::any_of(callees_of(program, call), [&](const Function* callee) {
           return std::ranges::any_of(callee->body, [&](const Statement& statement) {
             return statement.call() != nullptr && may_address_storage(program, *statement.call());
           });
         });
}

// For `cond_fn` or `body_fn`.
void check_loop_part(const DryRun& part, size_t carried, GradMode mode, LoopPlan& plan) {
  plan.undefined = plan.undefined.empty() ? part.undefined() : plan.undefined;
  for (size_t i = 0; i < carried; ++i) {
    if (!part.use(i).versioned && !part.use(i).reshaped) {
      continue;
    }
    std::string reason = text("`{}` writes carried tensor {}; write a clone", part.name(), i);
    if (mode == GradMode::Enabled) {
      fail("{}", reason);
    }
    plan.undefined = std::move(reason);
  }
  if (const std::string stale = part.stale_result(); !stale.empty()) {
    fail("{}", stale);
  }
}

void check_carried_on(const DryRun& body, std::span<const TensorFacts> carried) {
  const std::vector<Layout> results = body.result_layouts();
  if (results.size() != carried.size()) {
    fail("`{}` returns {} tensors, but {} are carried", body.name(), results.size(),
         carried.size());
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const Layout& given = *carried[i].layout;
    if (results[i].dtype != given.dtype || results[i].size != given.size ||
        results[i].stride != given.stride) {
      fail("result {} of `{}` is {}, but the carried tensor is {}", i, body.name(),
           to_string(results[i]), to_string(given));
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (!fills_storage(results[i], body.result_bytes(i))) {
      fail<LimitError>(
          "result {} of `{}` is only a part of its storage, and layouts that depend on the number "
          "of rounds are not supported; return a clone",
          i, body.name());
    }
  }
}

// The first round gets the carried tensors themselves, at their offsets in their storages.
bool first_round_differs(const Program& program, const Call& call,
                         std::span<const TensorFacts> carried, Surroundings surroundings) {
  const auto is_whole = [](const TensorFacts& each) {
    return fills_storage(*each.layout, each.storage_bytes);
  };
  if (std::ranges::all_of(carried, is_whole)) {
    return false;
  }
  if (may_address_storage(program, call)) {
    return true;
  }
  try {
    const Function& body = program.at(call.get<FunctionRef>("body_fn"));
    check_carried_on(DryRun(program, body, carried, surroundings), carried);
    return false;
  } catch (const EagerError&) {
    return true;
  } catch (const LimitError&) {
    return true;
  }
}

}  // namespace

LoopPlan plan_while(const Program& program, const Call& call, std::span<const TensorFacts> tensors,
                    Surroundings surroundings) {
  LoopPlan plan;
  for (const TensorFacts& carried : tensors) {
    plan.results.push_back(rules::layout_like(*carried.layout, carried.layout->dtype));
  }
  SmallVector<TensorFacts, 4> clones;
  for (const Layout& layout : plan.results) {
    clones.push_back({&layout, &layout, &layout, required_bytes(layout)});
  }
  const DryRun test(program, program.at(call.get<FunctionRef>("cond_fn")), span_of(clones),
                    surroundings);
  check_loop_part(test, tensors.size(), surroundings.mode, plan);
  if (const std::vector<Layout> given = test.result_layouts();
      given.size() != 1 || given[0].dtype != DType::Bool || given[0].rank() != 0) {
    fail("`{}` must return a bool tensor with no dimensions", test.name());
  }
  const DryRun body(program, program.at(call.get<FunctionRef>("body_fn")), span_of(clones),
                    surroundings);
  check_loop_part(body, tensors.size(), surroundings.mode, plan);
  check_carried_on(body, tensors);
  if (plan.undefined.empty() && first_round_differs(program, call, tensors, surroundings)) {
    plan.undefined =
        "the first round may see where a carried tensor lies in its storage, but PyTorch traces "
        "on clones; carry a clone";
  }
  return plan;
}

CondPlan plan_cond(const Program& program, const Call& call, std::span<const TensorFacts> tensors,
                   Surroundings surroundings) {
  SmallVector<TensorFacts, 4> fakes(tensors.begin(), tensors.end());
  for (TensorFacts& fake : fakes) {
    fake.inference = Inference::Normal;
  }
  return trace_cond(program, call, span_of(fakes), surroundings);
}

std::vector<Layout> plan_custom(const Program& program, const Call& call,
                                std::span<const TensorFacts> tensors) {
  const Function* fake = program.find_fake(*call.op);
  if (fake == nullptr) {
    if (!call.op->schema.returns.empty()) {
      fail<LimitError>("it returns tensors, but has no fake");
    }
    return {};
  }
  const DryRun run(program, *fake, tensors, {GradMode::NoGrad}, &call);
  if (const std::string stale = run.stale_result(); !stale.empty()) {
    fail("{}", stale);
  }
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (run.use(i).reshaped) {
      fail("`{}` changes the layout or the storage of an argument", fake->name);
    }
  }
  return run.result_layouts();
}

}  // namespace viewsmith
