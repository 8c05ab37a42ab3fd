#include "functional/gradients/tracks.h"

#include <utility>

#include "dispatch/context.h"
#include "dispatch/mode.h"

namespace viewsmith::functional {
namespace {

// The elements of the first with the history of the second.
Tensor graft(const Tensor& elements, const Tensor& track) {
  const Tensor zeros = invoke<"sub.Tensor">(track, without_history(track));
  {
    const dispatch::DisableModes unseen;
    if (dispatch::has_values(zeros) && dispatch::count_nonzero(zeros) > 0) {
      fail_to_keep_gradients("an infinity or a NaN, and a write that autograd does not see");
    }
  }
  return invoke<"add.Tensor">(elements, zeros);
}

}  // namespace

Tensor without_history(const Tensor& value) {
  const dispatch::GradModeScope unrecorded(GradMode::NoGrad);
  return invoke<"clone.default">(value);
}

Tensor whole_of(const Tensor& wrapper) {
  FunctionalStorage& storage = as_wrapper(wrapper).shared();
  if (const Layout* base = storage.covering_base()) {
    return wrap_alias(wrapper.impl().storage, *base, nullptr);
  }
  const Layout flat = storage.flat().layout();
  return wrap_alias(wrapper.impl().storage, flat, absolute_chain(flat));
}

Tracks::Tracks(const Tensor& wrapper, std::shared_ptr<History> followed)
    : whole_(whole_of(wrapper)), followed_(std::move(followed)) {}

void Tracks::add(const std::shared_ptr<History>& history, const Tensor& whole) {
  tracks_[history] = {whole, writes_};
}

void Tracks::follow(const std::shared_ptr<History>& history) {
  if (history == followed_) {
    return;
  }
  Tensor value = sync(whole_);
  if (followed_ && followed_->has_gradient) {
    tracks_[followed_] = {value, writes_};
    value = without_history(value);
  }
  followed_ = history;
  if (const auto track = tracks_.find(history); track != tracks_.end()) {
    value =
        track->second.writes == writes_ ? track->second.value : graft(value, track->second.value);
  }
  commit(whole_, value);
}

}  // namespace viewsmith::functional
