#include "functional/mode.h"

#include <algorithm>
#include <utility>

#include "core/ops/higher_order.h"
#include "functional/handlers.h"
#include "functional/layer.h"

namespace viewsmith::functional {
namespace {

thread_local FunctionalMode* newest_mode = nullptr;

Tensors handle_outside_table(const Call& call, TensorSpan tensors) {
  if (call.op->family == Family::Custom) {
    return handle_custom(call, tensors);
  }
  if (call.op == &cond_operator()) {
    return handle_cond(call, tensors);
  }
  if (call.op == &while_operator()) {
    return handle_loop(call, tensors);
  }
  if (call.op == &print_operator()) {
    return FunctionalMode::current().call_in_order(call, {});
  }
  return handle_wrapped(call, tensors);
}

}  // namespace

Tensors handle(const Call& call, TensorSpan tensors) {
  const Operator& op = *call.op;
  if (!op.in_table()) {
    return handle_outside_table(call, tensors);
  }
  if (op.is_simple_view() && !tensors.empty()) {
    return handle_simple_view(call, tensors.front());
  }
  const Plan plan = dispatch::plan_for(call, tensors);
  if (op.family == Family::Assertion) {
    return {};  // the plan has checked eager's layout, which a value need not have
  }
  if (op.family == Family::Metadata) {
    return handle_metadata(call, tensors, plan);
  }
  if (op.form != Form::Pure) {
    return handle_write(call, tensors, plan);
  }
  if (op.family == Family::View || op.family == Family::Composite) {
    // `to` also takes a number, of which nothing can be a view.
    return std::holds_alternative<TensorSlot>(call.arguments.front()) &&
                   (op.family == Family::View || !op.has(Tag::AddressesStorage))
               ? handle_view(call, tensors, plan)
               : follow_plan(plan, tensors);
  }
  return handle_pure(call, tensors, plan);
}

void register_pass() {
  static const dispatch::Registration installed = dispatch::register_fallback(
      dispatch::Key::Functionalize, [](const Call& call, TensorSpan tensors, dispatch::KeySet) {
        if (newest_mode == nullptr) {
          fail<InputError>("a functional tensor was used after its functionalized call ended");
        }
        return handle(call, tensors);
      });
}

FunctionalMode::FunctionalMode(const Options& options)
    : options_(options), removing_(options.remove), outer_(std::exchange(newest_mode, this)) {
  register_pass();
}

FunctionalMode::~FunctionalMode() { newest_mode = outer_; }

FunctionalMode& FunctionalMode::current() {
  ensure(newest_mode != nullptr, "no functionalized call is under way");
  return *newest_mode;
}

std::optional<Tensors> FunctionalMode::handle(const Call& call, TensorSpan tensors) {
  Tensors wrappers;
  if (!std::all_of(tensors.begin(), tensors.end(), is_wrapper)) {
    for (const Tensor& tensor : tensors) {
      wrappers.push_back(as_wrapped(tensor));
    }
    tensors = span_of(wrappers);
  }
  Tensors results = dispatch::redispatch(call, tensors, {dispatch::Key::Functionalize});
  if (options_.for_export && call.op->stem == "dropout") {
    as_wrapper(results.front()).shared().freeze();
  }
  return results;
}

std::vector<Tensor> FunctionalMode::run(const dispatch::TensorFunction& function,
                                        TensorSpan wrappers) {
  std::vector<Tensor> results;
  {
    const dispatch::EnterMode entered(*this, dispatch::Key::Functionalize);
    results = function(wrappers);
  }
  for (Tensor& result : results) {
    result = as_wrapped(result);
  }
  return results;
}

Tensors FunctionalMode::call_in_order(const Call& call, TensorSpan values) {
  if (!token_) {
    token_ = dispatch::call(call_to_make_token(), {}).front();
  }
  Tensors results = dispatch::call(with_effects_call(token_, call, values));
  token_ = results.front();
  results.erase(results.begin());
  return results;
}

Tensor FunctionalMode::as_wrapped(const Tensor& tensor) {
  return is_wrapper(tensor) ? tensor : inputs.wrapper_of(tensor);
}

}  // namespace viewsmith::functional
