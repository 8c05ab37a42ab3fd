#include "targets/builtin.h"

#include <algorithm>
#include <array>
#include <new>
#include <string_view>
#include <utility>

#include "core/errors.h"
#include "core/program/effects.h"
#include "dispatch/run.h"
#include "functional/functionalize.h"
#include "kernels/cpu/threads.h"
#include "oracle/compare.h"
#include "oracle/purity.h"
#include "reference/reference.h"
#include "targets/cuda_targets.h"
#include "targets/faults/fault.h"
#include "targets/subclass_run.h"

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

using Faults = std::vector<const faults::Fault*>;

Outcome run_eagerly(const Program& program, const Faults& /*faults*/) {
  return {.observation = dispatch::run_program(program)};
}

template <Remove kRemove>
Program functionalized(const Program& program, const Faults& faults) {
  Program pure = functional::functionalize(program, kRemove);
  for (const faults::Fault* fault : faults) {
    if (fault->rewrite != nullptr) {
      fault->rewrite(pure);
    }
  }
  return pure;
}

template <Remove kRemove, Observation (*kRun)(const Program&) = dispatch::run_program>
Outcome run_functionalized(const Program& program, const Faults& faults) {
  const Program pure = functionalized<kRemove>(program, faults);
  return {.observation = kRun(pure),
          .impurity = find_impurity(pure, kRemove == Remove::Mutations).value_or("")};
}

Outcome run_subclassed(const Program& program, const Faults& /*faults*/) {
  Observation eager = run_on_subclasses(program, false);
  const std::vector<Mismatch> differences = compare(eager, run_on_subclasses(program, true));
  if (!differences.empty()) {
    fail("functionalizing changed the result on subclasses: {}",
         kind_name(differences.front().kind));
  }
  return {.observation = std::move(eager)};
}

// A TwoTensor runs a branch or an operator's body once for each half, as PyTorch's does.
Contract subclass_contract() {
  return {.excuses = [](const Mismatch& mismatch, const Program& program, const Observation&) {
    const Effects effects(program);
    const std::vector<Statement>& body = program.forward().body;
    return mismatch.kind == MismatchKind::Effects &&
           std::any_of(body.begin(), body.end(), [&](const Statement& statement) {
             return statement.call() != nullptr && !statement.operands.empty() &&
                    effects.prints(*statement.call());
           });
  }};
}

struct DispatcherSetup {
  std::string_view name;
  Outcome (*run)(const Program&, const Faults&);
  std::string_view description;
  Program (*graph)(const Program&, const Faults&) = nullptr;

  bool can_show(const faults::Fault& fault) const {
    return fault.target == "cpu" || name.starts_with(fault.target);
  }
};

constexpr std::array<DispatcherSetup, 6> kDispatcherSetups{{
    {"functional", run_functionalized<Remove::Mutations>,
     "our pass, removing mutations, then our CPU kernels", functionalized<Remove::Mutations>},
    {"functional-copy", run_functionalized<Remove::MutationsAndViews>,
     "the same, removing views too", functionalized<Remove::MutationsAndViews>},
    {"cpu", run_eagerly, "our dispatcher and CPU kernels, eagerly"},
    {"cuda", run_functionalized<Remove::Mutations, run_on_gpu>,
     "our pass, then our CUDA kernels on a GPU"},
    {"cuda-emulated", run_functionalized<Remove::Mutations, run_on_emulator>,
     "the same kernels and launches, emulated on the host"},
    {"subclass", run_subclassed, "our nested wrapper subclasses, eagerly and functionalized"},
}};

class DispatcherTarget final : public Target {
 public:
  DispatcherTarget(const DispatcherSetup& setup, const std::vector<std::string>& fault_names)
      : setup_(setup), contract_(setup.run == run_subclassed ? subclass_contract() : Contract{}) {
    for (const std::string& fault_name : fault_names) {
      const faults::Fault& fault = faults::find_fault(fault_name);
      if (!setup.can_show(fault)) {
        fail<InputError>("fault `{}` cannot be planted in `{}`; use --target {}", fault_name,
                         setup.name, fault.target);
      }
      faults_.push_back(&fault);
    }
  }

  std::string name() const override { return std::string(setup_.name); }
  const Contract& contract() const override { return contract_; }

  // Whatever the system under test throws is its answer, a broken invariant included. Running out
  // of memory is not.
  Outcome run(const Program& program) override {
    faults::Planted planted;
    plant(planted);
    try {
      return setup_.run(program, faults_);
    } catch (const TargetError&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const ByteLimitError& error) {
      return {.kind = Outcome::Kind::OverLimit,
              .message = text("in `{}`: {}", setup_.name, error.what())};
    } catch (const LimitError& error) {
      return {.kind = Outcome::Kind::Unsupported, .message = error.what()};
    } catch (const std::exception& error) {
      return {.kind = Outcome::Kind::Raised, .message = error.what()};
    }
  }

  bool yields_graphs() const override { return setup_.graph != nullptr; }

  Graph graph(const Program& program) override {
    faults::Planted planted;
    plant(planted);
    try {
      return {setup_.graph(program, faults_)};
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      return {.failure = error.what()};
    }
  }

 private:
  void plant(faults::Planted& planted) const {
    for (const faults::Fault* fault : faults_) {
      if (fault->plant != nullptr) {
        fault->plant(planted);
      }
    }
  }

  const DispatcherSetup& setup_;
  Contract contract_;
  Faults faults_;
};

}  // namespace

std::unique_ptr<Target> make_builtin_target(const TargetOptions& options) {
  for (const DispatcherSetup& setup : kDispatcherSetups) {
    if (setup.name == options.name) {
      auto target = std::make_unique<DispatcherTarget>(setup, options.faults);
      if (setup.name == "cuda") {
        return in_own_process(std::move(target), options.timeout_seconds);
      }
      return target;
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

void set_builtin_thread_limit(int threads) { kernels::cpu::set_thread_limit(threads); }

}  // namespace viewsmith
