#include "core/program/syntax/caller_syntax.h"

#include "core/ops/caller.h"
#include "core/program/syntax/binding.h"
#include "core/program/syntax/class_syntax.h"

namespace viewsmith::syntax {
namespace {

bool is_true(const Value& value) { return value.as<Scalar>() && value.as<Scalar>()->truth(); }

}  // namespace

BoundCall<ValueId> bind_forward(const Source& source, size_t offset, const Function& forward,
                                std::span<const Value> arguments) {
  const Handles<ValueId> tensors = tensors_by_position(source, "forward", arguments);
  if (tensors.size() != forward.parameters.size()) {
    source.fail(offset, "forward() takes {} arguments, but {} were given",
                forward.parameters.size(), tensors.size());
  }
  return BoundCall<ValueId>(forward.returns_bare ? bare_forward_operator() : forward_operator(),
                            tensors);
}

BoundCall<ValueId> bind_grad(const Source& source, size_t offset,
                             std::span<const Value> arguments) {
  Value::List kept;
  bool materializes = false;
  for (const Value& argument : arguments) {
    if (argument.keyword == "materialize_grads") {
      materializes = is_true(argument);
    } else if (argument.keyword == "create_graph") {
      if (is_true(argument)) {
        source.fail(argument.offset, "gradients of gradients are not supported");
      }
    } else if (argument.keyword != "allow_unused" || !is_true(argument)) {
      kept.push_back(argument);
      if (argument.as<TensorValue>()) {  // PyTorch takes one tensor for a list of one
        kept.back().content = Value::List{argument};
      }
    }
  }
  BoundCall<ValueId> bound = bind_or_fail(source, offset, grad_operator(), kept);
  if (!materializes) {
    source.fail(offset, "`{}` needs `materialize_grads=True`, so that each result is a tensor",
                kGradSpelling);
  }
  return bound;
}

}  // namespace viewsmith::syntax
