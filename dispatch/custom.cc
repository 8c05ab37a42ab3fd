#include "dispatch/custom.h"

#include <unordered_map>
#include <utility>

#include "core/ops/custom.h"
#include "dispatch/context.h"

namespace viewsmith::dispatch {
namespace {

thread_local const DefinitionScope* innermost_definitions = nullptr;

std::unordered_map<const Operator*, Definition>& user_definitions() {
  static std::unordered_map<const Operator*, Definition> definitions;
  return definitions;
}

// Of the breaches of a schema, eager raises only on results that are not fresh.
void require_fresh_results(const Call& call, TensorSpan tensors, const Tensors& results) {
  SmallVector<ArgumentUse, 4> uses;
  for (const Tensor& tensor : tensors) {
    uses.push_back({.storage = &tensor.storage()});
  }
  SmallVector<const void*, 4> storages;
  for (const Tensor& result : results) {
    storages.push_back(&result.storage());
  }
  const std::optional<SchemaBreach> breach =
      find_schema_breach(call, span_of(uses), span_of(storages));
  if (breach && breach->raises) {
    throw EagerError(breach->message);
  }
}

Tensors run_fake(const Definition& definition, const Call& call, TensorSpan tensors) {
  const IncludeKey on_meta(Key::Meta);
  if (definition.kind == Definition::Kind::Composite) {
    return run_body(definition, call, tensors);
  }
  for (const Slot slot : written_slots(call)) {
    tensors[slot].storage().note_write();
  }
  if (definition.fake) {
    return definition.fake(call, tensors);
  }
  if (!call.op->schema.returns.empty()) {
    fail("{} has no fake, so it cannot run on Meta", spelled_name(*call.op));
  }
  return {};
}

}  // namespace

CustomOperator::CustomOperator(std::string_view schema, Definition definition)
    : op_(make_custom_operator(schema)) {
  if (!definition.body) {
    fail<InputError>("{} needs a body", spelled_name(*op_));
  }
  user_definitions()[op_.get()] = std::move(definition);
}

CustomOperator::~CustomOperator() { user_definitions().erase(op_.get()); }

CustomOperator opaque_function(std::string_view name, TensorFunction function) {
  const auto body = [function = std::move(function)](const Call&, TensorSpan tensors) {
    const std::vector<Tensor> results = function(tensors);
    return Tensors(results.begin(), results.end());
  };
  return {text("opaque::{}(Tensor[] arguments) -> Tensor[]", name),
          {.kind = Definition::Kind::Composite, .body = body}};
}

DefinitionScope::DefinitionScope(Lookup lookup)
    : lookup_(std::move(lookup)), outer_(std::exchange(innermost_definitions, this)) {}

DefinitionScope::~DefinitionScope() { innermost_definitions = outer_; }

Definition definition_of(const Operator& op) {
  for (const DefinitionScope* scope = innermost_definitions; scope != nullptr;
       scope = scope->outer_) {
    if (std::optional<Definition> definition = scope->lookup_(op)) {
      return std::move(*definition);
    }
  }
  const auto found = user_definitions().find(&op);
  if (found == user_definitions().end()) {
    fail<InputError>("{} has no definition", spelled_name(op));
  }
  return found->second;
}

Tensors run_body(const Definition& definition, const Call& call, TensorSpan tensors) {
  const ContextScope inside({call_context().grad_mode, call_context().source, true});
  Tensors results = definition.body(call, tensors);
  if (definition.kind == Definition::Kind::Opaque) {
    require_fresh_results(call, tensors, results);
  }
  return results;
}

Tensors run_custom(const Call& call, TensorSpan tensors, Key backend) {
  const Definition definition = definition_of(*call.op);
  return backend != Key::Meta ? run_body(definition, call, tensors)
                              : run_fake(definition, call, tensors);
}

}  // namespace viewsmith::dispatch
