#include "functional/gradients/lineage.h"

#include <algorithm>
#include <variant>

#include "core/errors.h"

namespace viewsmith::functional {
namespace {

void check_memory(const Memory& memory) {
  if (memory.has_gradient && !memory.oddity.empty()) {
    fail_to_keep_gradients(memory.oddity);
  }
}

bool resizes_its_out(const Call& call, TensorSpan tensors) {
  const Plan plan = dispatch::plan_for(call, tensors);
  return std::ranges::any_of(plan.steps, [&](const Step& step) {
    const auto* change = std::get_if<steps::Restride>(&step);
    return change != nullptr && change->target < std::ssize(tensors) &&
           change->layout != tensors[change->target].layout();
  });
}

// Empty if the call has none.
std::string_view oddity_of(const Call& call, TensorSpan tensors, GradMode mode) {
  const Operator& op = *call.op;
  if (!op.in_table()) {
    return "a call that runs a function of the program";
  }
  if (op.has(Tag::Retypes)) {
    return "a view as another dtype";
  }
  if (op.has(Tag::Rebinds) || op.has(Tag::Resizes) || op.stem == "set" || op.stem == "resize" ||
      op.stem == "resize_as" || (op.form == Form::Out && resizes_its_out(call, tensors))) {
    return "a resize or `set_`";
  }
  if (op.family == Family::Metadata && (op.stem == "detach" || mode != GradMode::Enabled)) {
    return "an in-place view that autograd does not see";
  }
  if (op.family == Family::Metadata && op.has(Tag::AddressesStorage)) {
    return "`as_strided_`";
  }
  if (op.form == Form::Out && op.stem.find("empty") != std::string::npos) {
    return "a write of uninitialised bytes";
  }
  const auto is_expanded = [&](Slot slot) { return has_broadcast_dim(tensors[slot].layout()); };
  if (op.has(Tag::Copies) && std::ranges::any_of(written_slots(call), is_expanded)) {
    return "a copy of an expanded tensor onto itself";
  }
  if (op.stem == "_unsafe_view" || op.stem == "unsafe_split") {
    return "a view that its schema does not declare";
  }
  return {};
}

}  // namespace

void fail_to_keep_gradients(std::string_view oddity) {
  fail<LimitError>("the pass cannot keep gradients in memory that also meets {}", oddity);
}

void check_writable(const Lineage& lineage) {
  if (lineage.may_lag) {
    fail_to_keep_gradients("a write to an argument whose base has only just gained one");
  }
}

void Lineages::note_leaf(const Tensor& leaf) { give_gradient(leaf); }

void Lineages::note_oddity(const Tensor& tensor, std::string_view oddity) {
  Memory& memory = (*this)[tensor].memory();
  memory.oddity = oddity;
  check_memory(memory);
}

void Lineages::note_function(TensorSpan arguments) {
  for (const Tensor& argument : arguments) {
    if ((*this)[argument].memory().has_gradient) {
      note_oddity(argument, "an `autograd.Function`");
    }
  }
}

void Lineages::give_gradient(const Tensor& tensor) {
  if (is_float(tensor.dtype())) {
    Lineage& lineage = (*this)[tensor];
    lineage.history->has_gradient = lineage.memory().has_gradient = true;
    check_memory(lineage.memory());
  }
}

bool Lineages::passes_gradient(const Call& call, TensorSpan tensors, GradMode mode) {
  const auto has_one = [&](const Tensor& each) { return (*this)[each].history->has_gradient; };
  if (call.op->stem.starts_with("logical_")) {
    tensors = tensors.first(1);
  }
  return mode == GradMode::Enabled && call.op->family != Family::Factory &&
         call.op->form != Form::Out && call.op->stem != "detach" &&
         std::ranges::any_of(tensors, has_one);
}

void Lineages::before(const Call& call, TensorSpan tensors, GradMode mode, bool passes) {
  const std::string_view oddity = oddity_of(call, tensors, mode);
  for (const Tensor& tensor : tensors) {
    // A function only borrows what it reads: that memory may still get a gradient later.
    if (!oddity.empty() && (call.op->in_table() || (*this)[tensor].memory().has_gradient)) {
      note_oddity(tensor, oddity);
    }
  }
  for (const Slot slot : written_slots(call)) {
    ++(*this)[tensors[slot]].memory().writes;
    if (passes) {
      check_writable((*this)[tensors[slot]]);
      give_gradient(tensors[slot]);
    }
  }
}

void Lineages::after(const Call& call, TensorSpan tensors, const Tensors& results, GradMode mode,
                     bool passes) {
  for (const Tensor& result : results) {
    if (std::ranges::count(tensors, result) > 0) {
      continue;
    }
    const auto shares = [&](const Tensor& each) { return &each.storage() == &result.storage(); };
    const auto source = std::ranges::find_if(tensors, shares);
    if (source == tensors.end()) {
      if (passes) {
        const Operator& op = *call.op;
        if (result.layout().numel() == 0 && (op.has(Tag::AddressesStorage) || op.has(Tag::Copies) ||
                                             op.family == Family::ViewScatter)) {
          note_oddity(result, "an empty copy of part of a storage");
        }
        give_gradient(result);
      }
      continue;
    }
    Lineage lineage = (*this)[*source];
    if (call.op->stem == "detach") {
      lineage = {std::make_shared<History>(lineage.history->memory)};
    } else {
      lineage.may_lag = false;
      lineage.is_severed = lineage.is_severed || mode != GradMode::Enabled;
      if (lineage.piece_since || call.op->schema.returns_many()) {
        lineage.piece_since = lineage.memory().writes;
      }
    }
    (*this)[result] = std::move(lineage);
  }
}

std::string Lineages::describe(TensorSpan arguments) {
  std::unordered_map<const History*, size_t> numbers;
  std::string words;
  for (const Tensor& argument : arguments) {
    const Lineage& lineage = (*this)[argument];
    words += text("history {} ({}, {}, {}); ",
                  numbers.emplace(lineage.history.get(), numbers.size()).first->second,
                  lineage.history->has_gradient, lineage.memory().has_gradient, lineage.is_severed);
  }
  return words;
}

}  // namespace viewsmith::functional
