#include "oracle/rewriting/history.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "core/ops/higher_order.h"
#include "core/overlap.h"
#include "core/program/effects.h"
#include "core/program/interpreter.h"
#include "oracle/compare.h"
#include "reference/positions.h"
#include "reference/runner.h"

namespace viewsmith::rewriting {
namespace {

using reference::Runner;
using reference::TensorPtr;

struct NamedTensor {
  TensorPtr tensor;
  std::string name;
  int32_t step = kNoStep;
};

// Whether the call reads through `slot` what it writes through `written[position]`, other than each
// element to compute itself.
bool reads_what_it_writes(const Step& step, std::span<const Slot> written, size_t position,
                          Slot slot) {
  const Held& read = step.operands[slot];
  const Held& target = step.operands[written[position]];
  const Family family = step.op().family;
  const bool elementwise = (family == Family::Pointwise || family == Family::Foreach) &&
                           slot % written.size() == written[position] % written.size();
  return family != Family::Metadata && slot != written[position] && read.touches(target) &&
         !(elementwise && same_placement(read.layout, target.layout));
}

class Historian {
 public:
  Historian(const Program& program, History& history) : program_(program), history_(history) {
    runner_.state.program = &program;
  }

  void run() {
    const std::vector<TensorPtr> arguments = runner_.run(program_.inputs(), {});
    runner_.begin_forward(arguments);
    runner_.drop_printed();
    const Function& forward = program_.forward();
    std::vector<NamedTensor> inputs;
    for (const TensorPtr& argument : arguments) {
      const size_t i = inputs.size();
      inputs.push_back({argument, i < forward.parameters.size()
                                      ? forward.value_names[index_of(forward.parameters[i])]
                                      : ""});
    }
    history_.arguments = hold(inputs);
    const std::vector<NamedTensor> outputs = follow(forward, "", inputs);
    history_.inputs = hold(inputs);
    history_.outputs = hold(outputs);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (history_.argument_on(history_.inputs[i].storage) == &history_.arguments[i]) {
        history_.storages.push_back(history_.inputs[i].whole());
      }
    }
    history_.seen = runner_.observe(span_of(tensors_of(outputs)));
    history_.seen.inexact = runner_.inexact;
  }

 private:
  static Handles<TensorPtr> tensors_of(std::span<const NamedTensor> named) {
    Handles<TensorPtr> tensors;
    for (const NamedTensor& each : named) {
      tensors.push_back(each.tensor);
    }
    return tensors;
  }

  Held hold(const NamedTensor& named) {
    const reference::Storage& storage = *named.tensor->storage;
    std::shared_ptr<const reference::Cells>& cells = contents_[storage.id];
    if (!cells) {
      cells = std::make_shared<reference::Cells>(storage.cells());
    }
    return {named.name, named.step, storage.id, named.tensor->layout, cells};
  }

  std::vector<Held> hold(std::span<const NamedTensor> named) {
    std::vector<Held> held;
    for (const NamedTensor& each : named) {
      held.push_back(hold(each));
    }
    return held;
  }

  std::vector<NamedTensor> follow(const Function& function, const std::string& prefix,
                                  std::span<const NamedTensor> arguments) {
    std::string name;
    const auto enter = [&](size_t position) {
      const bool named = position < function.body.size() && function.body[position].result;
      name = named ? function.value_names[index_of(*function.body[position].result)] : "";
    };
    const auto execute = [&](const Call& call, std::span<const NamedTensor> operands) {
      std::string full = prefix + (name.empty() ? call.op->stem : name);
      if (name.empty()) {
        full += text("#{}", ++unnamed_[full]);
      }
      return call.op == &cond_operator() ? take_branch(std::move(full), call, operands)
                                         : take_step(std::move(full), call, operands);
    };
    return interpret(function, arguments, execute, enter);
  }

  Handles<NamedTensor> take_branch(std::string name, const Call& call,
                                   std::span<const NamedTensor> operands) {
    const reference::Tensor& pred = *operands.front().tensor;
    if (pred.layout.numel() != 1 || !pred.at({}).known()) {
      fail("`pred` has no single value");
    }
    const bool truth = reference::scalar_of(pred.at({})).truth();
    const Function& branch = program_.at(call.get<FunctionRef>(truth ? "true_fn" : "false_fn"));
    history_.steps.push_back({std::move(name), call, hold(operands.first(1))});
    const std::vector<NamedTensor> results = follow(branch, branch.name + ".", operands.subspan(1));
    return {results.begin(), results.end()};
  }

  Handles<NamedTensor> take_step(std::string name, const Call& call,
                                 std::span<const NamedTensor> operands) {
    const auto number = static_cast<int32_t>(history_.steps.size());
    Step& step = history_.steps.emplace_back(Step{std::move(name), call, hold(operands)});
    const SmallVector<Slot, 4> written = written_slots(call);
    Handles<TensorPtr> tensors = tensors_of(operands);
    for (size_t position = 0; position < written.size(); ++position) {
      for (Slot slot = 0; slot < std::ssize(operands); ++slot) {
        if (reads_what_it_writes(step, span_of(written), position, slot)) {
          step.overlaps = true;
          if (step.reads_first()) {
            tensors[slot] = call_with(aten<"clone.default">(), tensors[slot]).front();
          }
        }
      }
    }
    const Handles<TensorPtr> made = execute(call, tensors);
    for (const Slot slot : written) {
      contents_.erase(operands[slot].tensor->storage->id);
    }
    for (const Slot slot : written) {
      step.written.push_back(hold(operands[slot]));
    }
    Handles<NamedTensor> results;
    for (const TensorPtr& result : made) {
      const std::string index = made.size() > 1 ? text("[{}]", results.size()) : "";
      results.push_back({result, step.name + index, number});
    }
    step.results = hold(span_of(results));
    return results;
  }

  template <class... Arguments>
  Handles<TensorPtr> call_with(const Operator& op, Arguments&&... arguments) {
    const BoundCall<TensorPtr> bound(op, std::forward<Arguments>(arguments)...);
    return runner_.execute(bound.call, span_of(bound.tensors));
  }

  Handles<TensorPtr> execute(const Call& call, const Handles<TensorPtr>& tensors) {
    if (call.op == &aten<"view.default">()) {
      return call_with(aten<"reshape.default">(), tensors.front(), call.get<Dims>("size"));
    }
    return runner_.execute(call, span_of(tensors));
  }

  const Program& program_;
  History& history_;
  Runner runner_;
  std::map<StorageId, std::shared_ptr<const reference::Cells>> contents_;  // since the last write
  std::map<std::string, int> unnamed_;
};

Observation as_only_output(const Held& held, bool inexact) {
  const Layout& layout = held.layout;
  const auto width = static_cast<size_t>(item_size(layout.dtype));
  Bytes elements(static_cast<size_t>(layout.numel()) * width);
  std::byte* next = elements.data();
  reference::for_each_position(layout.size, [&](const Dims& position) {
    const uint64_t bits =
        held.cells->load(layout.dtype, reference::offset_of(layout, position)).bits;
    std::memcpy(next, &bits, width);
    next += width;
  });
  Observation seen{.outputs = {{layout, 0, std::move(elements)}}, .inexact = inexact};
  seen.shown.strides = false;
  return seen;
}

}  // namespace

bool Held::touches(const Held& other) const {
  return storage == other.storage && share_bytes(layout, other.layout);
}

Held Held::whole() const {
  return {name, step, storage, contiguous_layout(DType::UInt8, {cells->size()}), cells};
}

Held Held::as_of(const Held& other) const { return {name, step, storage, layout, other.cells}; }

bool Step::is_view() const {
  return written.empty() && !results.empty() && !operands.empty() &&
         results.front().storage == operands.front().storage;
}

bool Step::writes(const Held& tensor) const {
  return std::ranges::any_of(written, [&](const Held& each) { return each.touches(tensor); });
}

bool Step::writes(StorageId storage) const {
  return std::ranges::find(written, storage, &Held::storage) != written.end();
}

History::History(const Program& program) {
  if (find_call_fault(program)) {
    seen.status = Status::Invalid;
    return;
  }
  try {
    Historian(program, *this).run();
  } catch (const Runner::Stopped& stopped) {
    seen = {stopped.status, stopped.reason};
  } catch (const EagerError& error) {
    seen = {Status::Error, error.what()};
  }
}

const Held* History::at(Place place) const {
  const std::vector<Held>& part = place.part == Place::Part::Input    ? inputs
                                  : place.part == Place::Part::Output ? outputs
                                                                      : storages;
  return place.part != Place::Part::Run && place.index < std::ssize(part) ? &part[place.index]
                                                                          : nullptr;
}

const Held* History::argument_on(StorageId storage) const {
  const auto found = std::ranges::find(arguments, storage, &Held::storage);
  return found != arguments.end() ? &*found : nullptr;
}

const Step* History::maker_of(StorageId storage) const {
  const auto found = std::ranges::find_if(steps, [&](const Step& step) {
    return std::ranges::find(step.results, storage, &Held::storage) != step.results.end();
  });
  return found != steps.end() && argument_on(storage) == nullptr ? &*found : nullptr;
}

std::vector<bool> History::steps_behind(std::vector<const Held*> needed) const {
  std::vector<bool> behind(steps.size());
  for (size_t i = steps.size(); i-- > 0;) {
    const Step& step = steps[i];
    behind[i] =
        &step.op() == &cond_operator() || std::ranges::any_of(needed, [&](const Held* each) {
          return step.writes(*each) || std::cmp_equal(each->step, i);
        });
    for (const Held& operand : behind[i] ? std::span(step.operands) : std::span<const Held>()) {
      needed.push_back(&operand);
    }
  }
  return behind;
}

bool same_values(const Held& a, const Held& b, bool inexact) {
  return a.layout.dtype == b.layout.dtype && a.layout.size == b.layout.size &&
         required_bytes(a.layout) <= a.cells->size() &&
         required_bytes(b.layout) <= b.cells->size() &&
         compare(as_only_output(a, inexact), as_only_output(b, inexact), 1).empty();
}

}  // namespace viewsmith::rewriting
