#include "targets/builtin.h"

#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "dispatch/run.h"
#include "functional/functionalize.h"
#include "oracle/purity.h"
#include "reference/reference.h"
#include "targets/faults/fault.h"

namespace viewsmith {
namespace {

using functional::Remove;

class ReferenceTarget final : public Target {
 public:
  std::string name() const override { return "reference"; }

  Outcome run(const Program& program) override {
    Observation observation = reference::run(program);
    if (observation.status != Status::Ok) {
      return {.kind = Outcome::Kind::Raised, .message = std::move(observation.message)};
    }
    return {.observation = std::move(observation)};
  }
};

struct DispatcherSetup {
  std::string_view name;
  std::optional<Remove> remove;  // unset: no functionalization
  std::string_view description;
};

constexpr std::array<DispatcherSetup, 3> kDispatcherSetups{{
    {"functional", Remove::Mutations, "our pass, removing mutations, then our CPU kernels"},
    {"functional-copy", Remove::MutationsAndViews, "the same, removing views too"},
    {"cpu", std::nullopt, "our dispatcher and CPU kernels, eagerly"},
}};

class DispatcherTarget final : public Target {
 public:
  DispatcherTarget(const DispatcherSetup& setup, const std::vector<std::string>& fault_names)
      : setup_(setup) {
    for (const std::string& fault_name : fault_names) {
      const faults::Fault& fault = faults::find_fault(fault_name);
      if (!setup.remove && !fault.in_kernels) {
        fail<InputError>(
            "fault `{}` is in the pass, which `{}` does not run; use --target functional",
            fault_name, setup.name);
      }
      faults_.push_back(&fault);
    }
  }

  std::string name() const override { return std::string(setup_.name); }

  // Whatever the system under test throws is its answer, a broken invariant included.
  Outcome run(const Program& program) override {
    faults::Planted planted;
    for (const faults::Fault* fault : faults_) {
      if (fault->plant != nullptr) {
        fault->plant(planted);
      }
    }
    try {
      if (setup_.remove) {
        return run_functionalized(program, *setup_.remove);
      }
      return {.observation = dispatch::run_program(program)};
    } catch (const LimitError& error) {
      return {.kind = Outcome::Kind::Unsupported, .message = error.what()};
    } catch (const std::exception& error) {
      return {.kind = Outcome::Kind::Raised, .message = error.what()};
    }
  }

 private:
  Outcome run_functionalized(const Program& program, Remove remove) const {
    Program pure = functional::functionalize(program, remove);
    for (const faults::Fault* fault : faults_) {
      if (fault->rewrite != nullptr) {
        fault->rewrite(pure);
      }
    }
    return {.observation = dispatch::run_program(pure),
            .impurity = find_impurity(pure, remove == Remove::Mutations).value_or("")};
  }

  const DispatcherSetup& setup_;
  std::vector<const faults::Fault*> faults_;
};

}  // namespace

std::unique_ptr<Target> make_builtin_target(const TargetOptions& options) {
  for (const DispatcherSetup& setup : kDispatcherSetups) {
    if (setup.name == options.name) {
      return std::make_unique<DispatcherTarget>(setup, options.faults);
    }
  }
  if (options.name != "reference") {
    return nullptr;
  }
  if (!options.faults.empty()) {
    fail<InputError>("no fault can be planted in the reference; use --target functional");
  }
  return std::make_unique<ReferenceTarget>();
}

std::vector<CatalogEntry> list_builtin_targets() {
  std::vector<CatalogEntry> entries{{"reference", "the eager reference itself"}};
  for (const DispatcherSetup& setup : kDispatcherSetups) {
    entries.push_back({std::string(setup.name), std::string(setup.description)});
  }
  return entries;
}

}  // namespace viewsmith
