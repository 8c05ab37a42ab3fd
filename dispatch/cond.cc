#include "dispatch/cond.h"

#include <algorithm>

#include "core/errors.h"
#include "core/ops/higher_order.h"
#include "dispatch/dispatcher.h"
#include "dispatch/open_function.h"

namespace viewsmith::dispatch {
namespace {

thread_local int open_dry_runs = 0;

Tensors run_branch(const Call& call, TensorSpan tensors, bool taken_if) {
  const std::vector<Tensor> results = branch_of(call, taken_if)(tensors.subspan(1));
  return {results.begin(), results.end()};
}

}  // namespace

Tensors cond(const Tensor& predicate, const TensorFunction& if_true, const TensorFunction& if_false,
             TensorSpan operands) {
  if (predicate.layout().numel() != 1) {
    fail("the predicate of cond must have one element, but is {}", to_string(predicate.layout()));
  }
  const OpenFunction first(if_true);
  const OpenFunction second(if_false);
  return call(BoundCall<Tensor>(cond_operator(), predicate, first.ref, second.ref,
                                Tensors(operands.begin(), operands.end())));
}

const TensorFunction& branch_of(const Call& call, bool taken_if) {
  return function_of(call, taken_if ? "true_fn" : "false_fn");
}

DryRunScope::DryRunScope() { ++open_dry_runs; }

DryRunScope::~DryRunScope() { --open_dry_runs; }

bool DryRunScope::is_under_way() { return open_dry_runs > 0; }

Tensors run_cond(const Call& call, TensorSpan tensors, Key backend) {
  if (backend != Key::Meta) {
    return run_branch(call, tensors, count_nonzero(tensors[0]) != 0);
  }
  const DryRunScope dry_run;
  Tensors results = run_branch(call, tensors, true);
  const Tensors others = run_branch(call, tensors, false);
  const auto agree = [](const Tensor& a, const Tensor& b) {
    return same_placement(a.layout(), b.layout());
  };
  if (!std::equal(results.begin(), results.end(), others.begin(), others.end(), agree)) {
    fail("the branches of cond return different numbers or layouts of tensors");
  }
  for (size_t i = 0; i < results.size(); ++i) {
    results[i].storage().grow_to(others[i].storage().bytes());
  }
  return results;
}

}  // namespace viewsmith::dispatch
