#include "reference/autograd/view_rules.h"

#include <vector>

#include "core/overlap.h"
#include "reference/positions.h"
#include "reference/tensor.h"

namespace viewsmith::reference {
namespace {

// Null if eager can follow it when its base is written.
const char* fixed_view_kind(const Variable& variable) {
  switch (variable.kind) {
    case Variable::Kind::Piece:
      return "one of several views that a call gave";
    case Variable::Kind::NoGradView:
      return "a view that was taken without gradients";
    case Variable::Kind::FunctionView:
      return "a view that a custom function gave";
    default:
      return nullptr;
  }
}

bool lies_within(const Layout& inner, const Layout& outer) {
  check_walk(inner);
  check_walk(outer);
  std::vector<bool> is_own(static_cast<size_t>(required_bytes(outer) / item_size(outer.dtype)));
  for_each_position(outer.size, [&](const Dims& at) { is_own[offset_of(outer, at)] = true; });
  bool within = true;
  for_each_position(inner.size, [&](const Dims& at) {
    const int64_t offset = offset_of(inner, at);
    within = within && offset < std::ssize(is_own) && is_own[offset];
  });
  return within;
}

}  // namespace

void check_use(const Variable& variable) {
  if (variable.is_outdated()) {
    fail("it uses {}, whose base has been written since; autograd forbids that",
         fixed_view_kind(variable));
  }
}

void check_write(const Variable& variable) {
  if (const char* kind = fixed_view_kind(variable)) {
    fail("it writes {}; autograd forbids that", kind);
  }
  if (variable.history->is_leaf) {
    fail("it writes {} that requires grad; do so under torch.no_grad(), or write a clone",
         variable.kind == Variable::Kind::Base ? "a leaf" : "a view of a leaf");
  }
  if (variable.is_stale && variable.requires_grad()) {
    fail("it writes a view from before its base required grad, which eager takes for a leaf");
  }
}

Variable view_of(const Variable& parent, const Operator& op, bool has_gradients_enabled) {
  Variable view = parent;
  view.first_version = parent.counter->version;
  view.is_stale = !parent.requires_grad();
  view.lacks_node = !has_gradients_enabled;
  view.is_severed = parent.is_severed || !has_gradients_enabled;
  if (!has_gradients_enabled) {
    view.kind = Variable::Kind::NoGradView;
  } else if (op.schema.returns_many()) {
    view.kind = Variable::Kind::Piece;
  } else if (parent.kind == Variable::Kind::Base) {
    view.kind = Variable::Kind::View;
  }
  return view;
}

Obstacle obstacle_in_reach(const Layout& own, const Layout& reached) {
  if (!lies_within(reached, own)) {
    return {Status::Undefined,
            "a gradient passes through memory outside the tensor that was viewed"};
  }
  if (overlaps_itself(own)) {
    return {Status::Ok, "a gradient is shared out among elements that overlap"};
  }
  return {};
}

}  // namespace viewsmith::reference
