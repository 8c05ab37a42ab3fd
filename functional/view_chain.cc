#include "functional/view_chain.h"

#include <utility>

#include "dispatch/context.h"

namespace viewsmith::functional {

void Link::remember(const Tensor& newer, uint64_t at) {
  if (!value || at >= generation) {
    value = newer;
    generation = at;
  }
}

Chain absolute_chain(const Layout& layout) {
  return std::make_shared<Link>(
      Link{.layout = layout, .source = dispatch::call_context().source, .absolute_origin = true});
}

Chain extend_chain(const Chain& parent, ViewStep step, const Layout& layout) {
  if (parent && parent->depth == kMaxChainDepth) {
    return absolute_chain(layout);
  }
  const bool has_inverse = inverse_of(*step.op) != nullptr;
  return std::make_shared<Link>(Link{
      .parent = parent,
      .step = std::move(step),
      .layout = layout,
      .source = dispatch::call_context().source,
      .depth = parent ? parent->depth + 1 : 1,
      .absolute_origin = parent && parent->absolute_origin,
      .invertible = has_inverse && (!parent || parent->invertible),
  });
}

Chain copy_chain(const Chain& chain) {
  if (!chain) {
    return nullptr;
  }
  auto copy = std::make_shared<Link>(*chain);
  copy->parent = copy_chain(chain->parent);
  copy->value = {};
  return copy;
}

}  // namespace viewsmith::functional
