#include "functional/gradients/boundary.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "dispatch/context.h"
#include "functional/epilogue.h"
#include "functional/flat_buffer.h"
#include "functional/gradients/separation.h"
#include "functional/mode.h"

namespace viewsmith::functional {
namespace {

// The epilogue for memory with gradients. An ordinary one writes a storage back whole, which would
// give all of it one history.
class GradientEpilogue {
 public:
  GradientEpilogue(Lineages& lineages, Separation& separation, const WrappedInputs& inputs)
      : lineages_(lineages), separation_(separation), inputs_(inputs) {}

  std::vector<Tensor> run(TensorSpan outputs) {
    std::vector<Tensor> plain_outputs;
    for (const Tensor& output : outputs) {
      if (has_gradient(output)) {
        settle(output);
      } else {
        plain_outputs.push_back(output);
        copy_plain_result(output);
        mark_if_odd(output);
      }
    }
    const WrappedInputs plain_inputs = plan_write_backs();
    const std::vector<Tensor> plain_results = run_epilogue(plain_inputs, plain_outputs);

    // After the writes, autograd would refuse to view a piece. Before them, it would take a view of
    // what is still plain for a leaf.
    for (const Tensor& output : outputs) {
      const Lineage& lineage = lineages_[output];
      if (has_gradient(output) && lineage.argument == Lineage::kNoArgument) {
        root_of(output);
      } else if (has_gradient(output) &&
                 lineages_[inputs_.arguments[lineage.argument]].piece_since) {
        rebuild(output);
      }
    }
    write_back();
    std::vector<Tensor> results;
    auto next_plain = plain_results.begin();
    for (const Tensor& output : outputs) {
      results.push_back(has_gradient(output) ? rebuild(output) : *next_plain++);
      if (std::ranges::count(inputs_.arguments, results.back()) == 0) {
        Lineage lineage = lineages_[output];
        lineages_[results.back()] = std::move(lineage);
      }
    }
    update_layouts();
    return results;
  }

 private:
  // The values of a storage, or of a history that no argument has.
  struct Root {
    Tensor value;
    Tensor memory;  // once it is made
  };

  struct WriteBack {
    Tensor argument;
    Layout layout;
    Tensor value;
    GradMode mode = GradMode::Enabled;
  };

  bool has_gradient(const Tensor& wrapper) { return lineages_[wrapper].memory().has_gradient; }

  // The ordinary epilogue gives all tensors on a storage one history, which shows if the caller
  // later writes a gradient into one.
  void mark_if_odd(const Tensor& output) {
    const Lineage& lineage = lineages_[output];
    const History*& first = plain_histories_[&output.storage()];
    first = first != nullptr ? first : lineage.history.get();
    const bool is_new_view =
        argument_on(output) != nullptr && std::ranges::count(inputs_.wrappers, output) == 0;
    if (lineage.is_severed || first != lineage.history.get() || is_new_view) {
      lineages_.note_oddity(output, "a view that was returned before it had any");
    }
  }

  // The ordinary epilogue would make a home of the value itself. That may be an argument with
  // gradients, of which it is not told, or a tensor that backward needs.
  void copy_plain_result(const Tensor& output) {
    if (argument_on(output) == nullptr && !plain_histories_.contains(&output.storage())) {
      const Tensor whole = whole_of(output);
      commit(whole, without_history(sync(whole)));
    }
  }

  // Null unless it is on an argument's storage.
  const Tensor* argument_on(const Tensor& wrapper) const {
    const auto found = std::ranges::find(
        inputs_.storages, &wrapper.storage(),
        [](const InputStorage& each) -> const dispatch::Storage* { return each.shared.get(); });
    return found != inputs_.storages.end() ? &found->argument : nullptr;
  }

  // Contiguous, so that its bytes lie as eager's do.
  Tensor whole_value(const Tensor& wrapper, const std::shared_ptr<History>& history) {
    Tracks& tracks = separation_.tracks_of(wrapper);
    tracks.follow(history);
    const Tensor value = is_contiguous(tracks.whole().layout())
                             ? sync(tracks.whole())
                             : as_wrapper(wrapper).shared().flat();
    return invoke<"clone.default">(value, MemoryFormat::Contiguous);
  }

  void settle(const Tensor& output) {
    const Lineage& lineage = lineages_[output];
    const bool is_argument = std::ranges::count(inputs_.wrappers, output) > 0;
    if (lineage.is_severed && !is_argument) {
      fail_to_keep_gradients("a view that was taken without gradients and is returned");
    }
    if (lineage.argument != Lineage::kNoArgument || roots_.contains(lineage.history.get())) {
      return;
    }
    Root& root = roots_[lineage.history.get()];
    if (lineage.history->has_gradient) {
      root.value = whole_value(output, lineage.history);
    }
    if (argument_on(output) != nullptr) {
      return;
    }
    Home& home = homes_[&output.storage()];
    if (root.value && home.has_gradient) {
      fail_to_keep_gradients("two results that share it, each with a history of its own");
    }
    if (root.value || !home.memory) {
      home = {root.value ? root.value : whole_value(output, nullptr), lineage.history.get(),
              lineage.history->has_gradient};
    }
  }

  // Gives the inputs that are left to the ordinary epilogue.
  WrappedInputs plan_write_backs() {
    WrappedInputs plain;
    for (const InputStorage& storage : inputs_.storages) {
      if (has_gradient(storage.argument)) {
        plan_write_backs(storage);
      } else {
        plain.storages.push_back(storage);
      }
    }
    for (size_t i = 0; i < inputs_.arguments.size(); ++i) {
      if (!has_gradient(inputs_.arguments[i])) {
        plain.arguments.push_back(inputs_.arguments[i]);
        plain.wrappers.push_back(inputs_.wrappers[i]);
      }
    }
    return plain;
  }

  void plan_write_backs(const InputStorage& storage) {
    if (storage.shared->generation() == 0) {
      return;
    }
    std::vector<WriteBack> seen;
    bool is_covered = false;
    const Tensor* any = nullptr;
    for (size_t i = 0; i < inputs_.arguments.size(); ++i) {
      const Tensor& argument = inputs_.arguments[i];
      const Tensor& wrapper = inputs_.wrappers[i];
      any = &wrapper.storage() == storage.shared.get() ? &wrapper : any;
      if (any != &wrapper || !separation_.is_written_through(i)) {
        continue;
      }
      Tracks& tracks = separation_.tracks_of(wrapper);
      tracks.follow(lineages_[wrapper].history);
      const Layout layout = without_broadcast(argument.layout());
      const bool is_whole = same_placement(layout, tracks.whole().layout());
      seen.push_back(
          {argument, layout,
           is_whole ? sync(tracks.whole()) : read_absolute(storage.shared->flat(), layout)});
      is_covered = is_covered || covers(layout, storage.shared->bytes());
    }
    Tracks& tracks = separation_.tracks_of(*any);
    if (tracks.is_written() && !is_covered) {
      write_backs_.push_back(
          {storage.argument, tracks.whole().layout(), sync(tracks.whole()), GradMode::NoGrad});
    }
    write_backs_.insert(write_backs_.end(), seen.begin(), seen.end());
  }

  Tensor rebuild(const Tensor& output) {
    const auto wrapper = std::ranges::find(inputs_.wrappers, output);
    if (wrapper != inputs_.wrappers.end()) {
      return inputs_.arguments[static_cast<size_t>(wrapper - inputs_.wrappers.begin())];
    }
    Tensor& result = rebuilt_[&output.impl()];
    if (!result) {
      const Lineage& lineage = lineages_[output];
      const Tensor& base = lineage.argument != Lineage::kNoArgument
                               ? inputs_.arguments[lineage.argument]
                               : root_of(output);
      const bool is_base = !output.impl().origin.is_view && base.layout() == output.layout() &&
                           lineage.argument == Lineage::kNoArgument &&
                           taken_.insert(&base.impl()).second;
      result = is_base ? base : reach(base, output.layout());
    }
    return result;
  }

  const Tensor& root_of(const Tensor& output) {
    const History* history = lineages_[output].history.get();
    Root& root = roots_.at(history);
    if (root.memory) {
      return root.memory;
    }
    const Tensor* argument = argument_on(output);
    if (argument == nullptr) {
      const Home& home = homes_.at(&output.storage());
      return root.memory =
                 home.history == history ? home.memory : invoke<"detach.default">(home.memory);
    }
    const Dims length{output.storage().bytes() / item_size(output.dtype())};
    const Layout whole =
        root.value ? root.value.layout() : contiguous_layout(output.dtype(), length);
    root.memory = invoke<"detach.default">(reach(invoke<"detach.default">(*argument), whole));
    if (root.value) {
      write_backs_.push_back({root.memory, whole, root.value});
    }
    return root.memory;
  }

  void write_back() {
    for (const auto& [argument, layout, value, mode] : write_backs_) {
      const dispatch::GradModeScope writing(mode);
      const bool is_itself =
          !argument.impl().origin.is_view && same_placement(argument.layout(), layout);
      invoke<"copy_.default">(is_itself ? argument : reach(argument, layout), value);
    }
  }

  void update_layouts() {
    for (size_t i = 0; i < inputs_.arguments.size(); ++i) {
      const Tensor& argument = inputs_.arguments[i];
      Lineage& lineage = lineages_[argument];
      lineage.may_lag =
          lineage.may_lag || (argument.impl().origin.is_view && lineage.history->has_gradient &&
                              !separation_.came_with_gradient(i));
      const Layout& layout = inputs_.wrappers[i].layout();
      if (layout != argument.layout()) {
        check_writable(lineage);
        invoke<"as_strided_.default">(inputs_.arguments[i], layout.size, layout.stride,
                                      layout.offset);
      }
    }
  }

  // The real memory of a storage that the function has made.
  struct Home {
    Tensor memory;
    const History* history = nullptr;
    bool has_gradient = false;
  };

  Lineages& lineages_;
  Separation& separation_;
  const WrappedInputs& inputs_;
  std::unordered_map<const History*, Root> roots_;
  std::unordered_map<const dispatch::Storage*, Home> homes_;
  std::unordered_map<const dispatch::Storage*, const History*> plain_histories_;
  std::unordered_map<const dispatch::TensorImpl*, Tensor> rebuilt_;
  std::unordered_set<const dispatch::TensorImpl*> taken_;
  std::vector<WriteBack> write_backs_;
};

}  // namespace

std::vector<Tensor> call_keeping_gradients(const dispatch::TensorFunction& function,
                                           TensorSpan arguments, Lineages& lineages,
                                           const Options& options, Report* report) {
  const dispatch::DisableModes callers({dispatch::Key::Mode});
  if (std::ranges::any_of(arguments, [](const Tensor& each) {
        return each.impl().origin.inference != Inference::Normal;
      })) {
    fail_to_keep_gradients("inference mode");
  }
  const GradientScope differentiable;
  FunctionalMode mode(options);
  mode.inputs.add(arguments);
  const std::vector<Tensor> wrappers = mode.inputs.wrappers;
  Separation separation(lineages, mode.inputs);
  const auto separated = [&](TensorSpan given) {
    const dispatch::EnterMode entered(separation);
    return function(given);
  };
  const std::vector<Tensor> outputs = mode.run(separated, wrappers);
  if (report != nullptr) {
    *report = make_report(mode.inputs, outputs);
    separation.correct(*report);
  }
  return GradientEpilogue(lineages, separation, mode.inputs).run(outputs);
}

}  // namespace viewsmith::functional
