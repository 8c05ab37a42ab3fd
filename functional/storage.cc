#include "functional/storage.h"

#include <utility>

#include "core/errors.h"
#include "dispatch/context.h"
#include "functional/flat_buffer.h"

namespace viewsmith::functional {
namespace {

// How many times its own size a storage keeps in remembered values, and again in queued ones.
constexpr int64_t kMostCopies = 2;

}  // namespace

FunctionalStorage::FunctionalStorage(const Layout& layout, Tensor base)
    : Storage(required_bytes(layout)),
      base_layout_(layout),
      base_(std::move(base)),
      base_covers_(true) {}

FunctionalStorage::FunctionalStorage(Tensor flat)
    : Storage(required_bytes(flat.layout())), flat_(std::move(flat)) {}

Tensor FunctionalStorage::read(const Chain& chain) {
  if (chain && chain->is_current(generation_)) {
    return chain->value;
  }
  apply_updates();
  if (link_values_.copied_bytes() / kMostCopies > bytes()) {
    link_values_.forget_all();
  }
  return replay(chain);
}

void FunctionalStorage::write(const Chain& chain, const Tensor& edited) {
  if (frozen_) {
    fail("cannot write a tensor whose storage is frozen");
  }
  ++generation_;
  if (dispatch::call_context().grad_mode != GradMode::Enabled) {
    ++writes_without_grad_;
  }
  if (chain) {
    link_values_.remember(chain, edited, generation_);
  }
  // An update replaces all of its tensor, so it hides one just before it through the same chain.
  if (!updates_.empty() && updates_.back().chain == chain) {
    queued_bytes_ -= pinned_bytes(updates_.back().edited);
    updates_.pop_back();
  }
  updates_.push_back({chain, edited, generation_, dispatch::call_context().source});
  queued_bytes_ += pinned_bytes(edited);
  if (queued_bytes_ / kMostCopies > bytes()) {
    apply_updates();
  }
}

const Layout* FunctionalStorage::covering_base() const {
  return base_covers_ && base_layout_ ? &*base_layout_ : nullptr;
}

WholeValue FunctionalStorage::whole() {
  apply_updates();
  return base_covers_ ? WholeValue{applied_base(), true} : WholeValue{applied_flat(), false};
}

Tensor FunctionalStorage::flat() {
  apply_updates();
  return applied_flat();
}

Tensor FunctionalStorage::peek() const {
  Tensor flat = flat_ ? flat_ : flatten_value(base_, base_layout_.value());
  for (const Update& update : updates_) {
    flat = write_absolute(flat, layout_of(update), update.edited);
  }
  return flat;
}

std::shared_ptr<FunctionalStorage> FunctionalStorage::clone() {
  apply_updates();
  std::shared_ptr<FunctionalStorage> copy(new FunctionalStorage(*this));
  copy->frozen_ = false;
  copy->link_values_ = {};
  return copy;
}

void FunctionalStorage::extend(int64_t bytes) {
  flat_ = grow_flat(flat(), bytes);
  base_covers_ = false;
}

void FunctionalStorage::apply_updates() {
  queued_bytes_ = 0;
  for (const Update& update : std::exchange(updates_, {})) {
    const dispatch::SourceScope credited(update.source);
    apply(update);
    applied_generation_ = update.generation;
    link_values_.forget_before(applied_generation_);
  }
}

void FunctionalStorage::apply(const Update& update) {
  if (base_covers_ && (!update.chain || update.chain->invertible)) {
    Tensor edited = update.edited;
    for (const Link* link = update.chain.get(); link != nullptr; link = link->parent.get()) {
      const ViewStep& step = link->step.value();
      edited = inverse_of(*step.op)(step, replay(link->parent), edited);
      if (link->parent) {
        link_values_.remember(link->parent, edited, update.generation);
      }
    }
    base_ = std::move(edited);
    flat_ = {};
    return;
  }
  flat_ = write_absolute(applied_flat(), layout_of(update), update.edited);
  base_ = {};
  base_covers_ = base_covers_ && flat_.dtype() == base_layout_.value().dtype;
}

const Layout& FunctionalStorage::layout_of(const Update& update) const {
  return update.chain ? update.chain->layout : base_layout_.value();
}

Tensor FunctionalStorage::replay(const Chain& chain) {
  if (!chain) {
    return applied_base();
  }
  if (chain->is_current(applied_generation_)) {
    return chain->value;
  }
  const dispatch::SourceScope credited(chain->source);
  Tensor value = chain->step ? read_through(*chain->step, replay(chain->parent))
                             : read_absolute(applied_flat(), chain->layout);
  link_values_.remember(chain, value, applied_generation_);
  return value;
}

const Tensor& FunctionalStorage::applied_base() {
  if (!base_) {
    base_ = read_absolute(flat_, base_layout_.value());
  }
  return base_;
}

const Tensor& FunctionalStorage::applied_flat() {
  if (!flat_) {
    flat_ = flatten_value(base_, base_layout_.value());
  }
  return flat_;
}

}  // namespace viewsmith::functional
