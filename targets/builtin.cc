#include "targets/builtin.h"

#include <algorithm>
#include <array>
#include <new>
#include <optional>
#include <string_view>
#include <utility>

#include "core/errors.h"
#include "core/program/effects.h"
#include "dispatch/run.h"
#include "kernels/cpu/threads.h"
#include "oracle/compare.h"
#include "oracle/symptom.h"
#include "reference/reference.h"
#include "targets/cuda_targets.h"
#include "targets/faults/fault.h"
#include "targets/isolation/forked_server.h"
#include "targets/locating/last_step.h"
#include "targets/locating/locate.h"
#include "targets/pure_graphs.h"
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

Observation run_subclassed(const Program& program) {
  Observation eager = run_on_subclasses(program, false);
  const std::vector<Mismatch> differences = compare(eager, run_on_subclasses(program, true));
  if (!differences.empty()) {
    fail("functionalizing changed the result on subclasses: {}",
         kind_name(differences.front().kind));
  }
  return eager;
}

// A TwoTensor runs a branch or an operator's body once for each half, as PyTorch's does.
Contract subclass_contract() {
  return {.excuses = [](const Mismatch& mismatch, const Program& program, const Observation&) {
    const Effects effects(program);
    const auto prints_twice = [&](const Statement& statement) {
      return statement.call() != nullptr && !statement.operands.empty() &&
             effects.prints(*statement.call());
    };
    return mismatch.kind == MismatchKind::Effects &&
           (std::ranges::any_of(program.forward().body, prints_twice) ||
            (program.has_main() && std::ranges::any_of(program.inputs().body, prints_twice)));
  }};
}

// No sound step takes nearly this long.
double patience_for(const Program& program) {
  const double started = monotonic_seconds();
  reference::run(program);
  return 0.05 + 10 * (monotonic_seconds() - started);
}

struct DispatcherSetup {
  std::string_view name;
  std::string_view description;
  std::optional<Remove> pass;
  Observation (*kernels)(const Program&) = dispatch::run_program;
  Observation (*subclasses)(const Program&) = nullptr;

  bool can_show(const faults::Fault& fault) const {
    return fault.target == "cpu" || name.starts_with(fault.target);
  }
};

constexpr std::array<DispatcherSetup, 6> kDispatcherSetups{{
    {"functional", "our pass, removing mutations, then our CPU kernels", Remove::Mutations},
    {"functional-copy", "the same, removing views too", Remove::MutationsAndViews},
    {"cpu", "our dispatcher and CPU kernels, eagerly"},
    {"cuda", "our pass, then our CUDA kernels on a GPU", Remove::Mutations, run_on_gpu},
    {"cuda-emulated", "the same kernels and launches, emulated on the host", Remove::Mutations,
     run_on_emulator},
    {.name = "subclass",
     .description = "our nested wrapper subclasses, eagerly and functionalized",
     .subclasses = run_subclassed},
}};

class DispatcherTarget final : public Target {
 public:
  DispatcherTarget(const DispatcherSetup& setup, const std::vector<std::string>& fault_names)
      : setup_(setup),
        contract_(setup.subclasses != nullptr ? subclass_contract() : Contract{}),
        pipeline_{setup.pass, {}, setup.kernels, setup.subclasses} {
    for (const std::string& fault_name : fault_names) {
      const faults::Fault& fault = faults::find_fault(fault_name);
      if (!setup.can_show(fault)) {
        fail<InputError>("fault `{}` cannot be planted in `{}`; use --target {}", fault_name,
                         setup.name, fault.target);
      }
      faults_.push_back(&fault);
      if (fault.rewrite != nullptr) {
        pipeline_.rewrites.push_back(fault.rewrite);
      }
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
      return run_stages(program);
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

  bool yields_graphs() const override {
    return setup_.pass && setup_.kernels == dispatch::run_program;
  }

  Graph graph(const Program& program) override {
    faults::Planted planted;
    plant(planted);
    try {
      return {functionalized(program).whole()};
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      return {.failure = error.what()};
    }
  }

  Located locate(const Program& program, const Mismatch& mismatch,
                 const Cause* /*expected*/) override {
    faults::Planted planted;
    plant(planted);
    if (is_fatal(mismatch.kind)) {
      return {locating::find_last_step([&] { run_stages(program); }, patience_for(program))};
    }
    return {locating::locate(pipeline_, program, mismatch)};
  }

 private:
  PureGraphs functionalized(const Program& program) const {
    PureGraphs graphs(program, pipeline_.pass.value());
    graphs.share_graphs();
    for (const auto rewrite : pipeline_.rewrites) {
      graphs.rewrite(rewrite);
    }
    return graphs;
  }

  Outcome run_stages(const Program& program) const {
    if (!pipeline_.pass) {
      const auto run = pipeline_.subclasses != nullptr ? pipeline_.subclasses : pipeline_.kernels;
      return {.observation = run_with_gradients(run, program, /*is_from_pass=*/false)};
    }
    PureGraphs graphs = functionalized(program);
    std::string impurity = graphs.find_impurity().value_or("");
    return {.observation = run_with_gradients(pipeline_.kernels, std::move(graphs).whole(),
                                              /*is_from_pass=*/true),
            .impurity = std::move(impurity)};
  }

  void plant(faults::Planted& planted) const {
    for (const faults::Fault* fault : faults_) {
      if (fault->plant != nullptr) {
        fault->plant(planted);
      }
    }
  }

  const DispatcherSetup& setup_;
  Contract contract_;
  locating::Pipeline pipeline_;
  std::vector<const faults::Fault*> faults_;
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
