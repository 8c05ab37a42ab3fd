#include "targets/locating/plan_check.h"

#include <algorithm>
#include <exception>
#include <memory>
#include <vector>

#include "dispatch/backends.h"
#include "dispatch/meta.h"

namespace viewsmith::locating {
namespace {

using dispatch::Tensor;
using dispatch::Tensors;
using dispatch::TensorSpan;

// For each, the position of the first that is on its storage.
std::vector<ptrdiff_t> sharing_of(TensorSpan tensors) {
  const auto storage_of = [](const Tensor& tensor) { return &tensor.storage(); };
  std::vector<ptrdiff_t> firsts;
  for (const Tensor& tensor : tensors) {
    firsts.push_back(std::ranges::find(tensors, &tensor.storage(), storage_of) - tensors.begin());
  }
  return firsts;
}

// Null if there is none.
const char* first_difference(TensorSpan planned, TensorSpan actual) {
  if (!std::ranges::equal(planned, actual, {}, &Tensor::dtype, &Tensor::dtype)) {
    return "dtype";
  }
  if (sharing_of(planned) != sharing_of(actual)) {
    return "aliasing";
  }
  return std::ranges::equal(planned, actual, {}, &Tensor::layout, &Tensor::layout) ? nullptr
                                                                                   : "layout";
}

// Other objects on the same storages, which stay as they are when a call rebinds its operands.
std::vector<Tensor> as_they_are(TensorSpan tensors) {
  std::vector<Tensor> copies;
  for (const Tensor& tensor : tensors) {
    copies.emplace_back(std::make_shared<dispatch::TensorImpl>(
        dispatch::KeySet{dispatch::Key::Meta}, tensor.impl().storage, tensor.layout()));
  }
  return copies;
}

std::vector<Tensor> joined(std::vector<Tensor> before, TensorSpan after, const Tensors& results) {
  before.insert(before.end(), after.begin(), after.end());
  before.insert(before.end(), results.begin(), results.end());
  return before;
}

}  // namespace

Tensors run_beside_plan(const Call& call, TensorSpan tensors,
                        const std::function<Tensors()>& handler, std::string& aspect) {
  const std::vector<Tensor> before = as_they_are(tensors);
  const std::vector<Tensor> after = dispatch::to_meta(tensors);
  const std::vector<Tensor> planned_before = as_they_are(after);
  const Tensors planned =
      dispatch::execute(dispatch::plan_for(call, tensors), after, dispatch::Key::Meta);
  try {
    Tensors results = handler();
    if (const char* found = first_difference(joined(planned_before, after, planned),
                                             joined(before, tensors, results))) {
      aspect = found;
    }
    return results;
  } catch (const std::exception&) {
    // It may have tripped over a change of its own.
    const char* found = first_difference(after, tensors);
    aspect = found != nullptr && first_difference(before, tensors) != nullptr ? found : "error";
    throw;
  }
}

}  // namespace viewsmith::locating
