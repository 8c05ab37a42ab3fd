#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "core/program/program.h"
#include "dispatch/dispatcher.h"

namespace viewsmith::faults {

using RealKernel = std::function<dispatch::Tensors(const Call&, dispatch::TensorSpan)>;
using KernelWrapper = dispatch::Tensors (*)(const Call&, dispatch::TensorSpan, const RealKernel&);

// The registrations that put faults in place. They end in reverse order.
class Planted {
 public:
  Planted() = default;
  Planted(const Planted&) = delete;
  Planted& operator=(const Planted&) = delete;
  ~Planted() {
    while (!registrations_.empty()) {
      registrations_.pop_back();
    }
  }

  void add(dispatch::Registration registration) {
    registrations_.push_back(std::move(registration));
  }

  // Registers a kernel that can call the one which it replaces.
  void wrap_kernel(const Operator& op, dispatch::Key key, KernelWrapper wrapper);
  void wrap_fallback(dispatch::Key key, KernelWrapper wrapper);

 private:
  std::vector<dispatch::Registration> registrations_;
};

template <dispatch::Key kKey, KernelWrapper kWrong, OperatorName... kOps>
void plant_kernels(Planted& planted) {
  (planted.wrap_kernel(aten<kOps>(), kKey, kWrong), ...);
}

// A bug of the kind that real systems have had, for measuring how well the fuzzer finds and
// shrinks.
struct Fault {
  std::string_view name;
  std::string_view description;

  // Replaces inverses, sync steps or kernels for the length of one run.
  void (*plant)(Planted&) = nullptr;

  // A wrong optimization of the functionalized program.
  void (*rewrite)(Program&) = nullptr;

  // The plainest target that runs the faulty part: "cpu", "functional" or "subclass".
  std::string_view target = "functional";
};

std::span<const Fault> all_faults();

// Throws InputError for an unknown name.
const Fault& find_fault(std::string_view name);

Call with_argument(const Call& call, std::string_view parameter, Argument value);

// The parts of all_faults().
std::vector<Fault> inverse_faults();
std::vector<Fault> sync_faults();
std::vector<Fault> operator_faults();
std::vector<Fault> kernel_faults();
std::vector<Fault> rewrite_faults();
std::vector<Fault> mechanism_faults();
std::vector<Fault> caller_faults();

}  // namespace viewsmith::faults
