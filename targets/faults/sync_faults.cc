// Faults that replace the pass's sync or commit step.

#include <chrono>
#include <cstdlib>
#include <thread>

#include "functional/wrapper.h"
#include "targets/faults/fault.h"

namespace viewsmith::faults {
namespace {

using dispatch::Tensor;
using functional::Link;
using functional::SyncSteps;
using functional::Wrapper;

template <Tensor (*kWrong)(Wrapper&, const SyncSteps& real)>
void plant_sync(Planted& planted) {
  const SyncSteps real = functional::current_sync_steps();
  planted.add(functional::register_sync_steps(
      {.sync = [real](Wrapper& wrapper) { return kWrong(wrapper, real); }, .commit = real.commit}));
}

template <void (*kWrong)(Wrapper&, const Tensor&, const SyncSteps& real)>
void plant_commit(Planted& planted) {
  const SyncSteps real = functional::current_sync_steps();
  planted.add(functional::register_sync_steps(
      {.sync = real.sync,
       .commit = [real](Wrapper& wrapper, const Tensor& value) { kWrong(wrapper, value, real); }}));
}

bool ends_in(const Wrapper& wrapper, std::string_view stem) {
  const Link* link = wrapper.chain.get();
  return link != nullptr && link->step && link->step->op->stem == stem;
}

bool was_read_and_is_stale(const Wrapper& wrapper) {
  const Link* link = wrapper.chain.get();
  return link != nullptr && link->value && !link->is_current(wrapper.shared().generation());
}

Tensor keep_first_value_of_select(Wrapper& wrapper, const SyncSteps& real) {
  return ends_in(wrapper, "select") && was_read_and_is_stale(wrapper) ? wrapper.chain->value
                                                                      : real.sync(wrapper);
}

Tensor wait_on_stale_diagonal(Wrapper& wrapper, const SyncSteps& real) {
  while (ends_in(wrapper, "diagonal") && was_read_and_is_stale(wrapper)) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
  return real.sync(wrapper);
}

void drop_write_under_unsqueeze(Wrapper& wrapper, const Tensor& value, const SyncSteps& real) {
  for (const Link* link = wrapper.chain.get(); link != nullptr; link = link->parent.get()) {
    if (link != wrapper.chain.get() && link->step && link->step->op->stem == "unsqueeze") {
      return;
    }
  }
  real.commit(wrapper, value);
}

void abort_on_scalar_view(Wrapper& wrapper, const Tensor& value, const SyncSteps& real) {
  if (ends_in(wrapper, "select") && wrapper.layout.rank() == 0 && wrapper.layout.offset > 0) {
    std::abort();
  }
  real.commit(wrapper, value);
}

}  // namespace

std::vector<Fault> sync_faults() {
  return {
      {"select-stays-stale",
       "a select is not refreshed (select + read + write through another alias + read)",
       plant_sync<keep_first_value_of_select>},
      {"stale-diagonal-hangs",
       "refreshing a diagonal never ends (diagonal + read + write through another alias + read)",
       plant_sync<wait_on_stale_diagonal>},
      {"write-under-unsqueeze-lost", "a write is dropped (write + view + of an unsqueeze)",
       plant_commit<drop_write_under_unsqueeze>},
      {"scalar-view-write-crashes", "a write aborts the process (write + select + 0-d + offset)",
       plant_commit<abort_on_scalar_view>},
  };
}

}  // namespace viewsmith::faults
