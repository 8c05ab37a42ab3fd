// Passes that put a plainer operator in a statement's place.

#include <algorithm>
#include <array>
#include <set>

#include "fuzz/minimizer/passes/passes.h"

namespace viewsmith::minimizer {
namespace {

using Bound = BoundCall<ValueId>;

// Beyond this, views are not matched element by element.
constexpr int64_t kMaxMatchedElements = 4096;

void propose_call(Proposals& proposals, ValueId id, const Bound& bound, int64_t variant = 0) {
  const ValueId last = bound.tensors.back();
  proposals.add_for(id, Proposals::key("call", bound.call.op->id, bound.tensors[0], last, variant),
                    [bound](Statement& statement, Program&) {
                      replace_call(statement, bound);
                      return true;
                    });
}

// The operands that hold data and are not written.
std::vector<ValueId> sources_of(const Statement& statement) {
  const SmallVector<Slot, 4> targets = written_slots(*statement.call());
  std::vector<ValueId> sources;
  for (size_t slot = 0; slot < statement.operands.size(); ++slot) {
    if (!is_selector(statement, slot) &&
        std::ranges::count(targets, static_cast<Slot>(slot)) == 0) {
      sources.push_back(statement.operands[slot]);
    }
  }
  return sources;
}

// Calls another form of the statement's operator, and returns the result if `shown`.
void propose_form(Proposals& proposals, const Statement& statement, const Operator* form,
                  bool shown) {
  const Operator* own = statement.call()->op;
  if (form == nullptr || form == own) {
    return;
  }
  const ValueId id = id_of(statement);
  proposals.add_for(
      id, Proposals::key("form", form->id, shown), [=](Statement& changed, Program& program) {
        if (shown) {
          program.forward().returns = {id};
        }
        return changed.call() != nullptr && changed.call()->op == own && retarget(changed, *form);
      });
}

// Takes the view that an in-place view operator makes, and uses that from there on.
void propose_new_view(Proposals& proposals, ValueId id, const Operator& view) {
  proposals.add_for(id, Proposals::key("new view"),
                    [=, &view](Statement& changed, Program& program) {
                      const ValueId base = changed.operands.front();
                      Function& forward = program.forward();
                      for (Statement& later :
                           std::span(forward.body).subspan(&changed - forward.body.data() + 1)) {
                        std::ranges::replace(later.operands, base, id);
                      }
                      std::ranges::replace(forward.returns, base, id);
                      return retarget(changed, view);
                    });
}

// Writes with a mask of all true. Like most indexed writes, masked_fill has a pure form with a
// layout of its own, so it stands for them.
void propose_masked_fill(Proposals& proposals, ValueId id, ValueId target) {
  proposals.add_for(id, Proposals::key("masked fill"), [=](Statement& statement, Program& program) {
    InputPlan plan{.inputs = {{}}};
    plan.relocate(plan.inputs[0], contiguous_layout(DType::Bool, {1}), {true});
    const ValueId mask = add_input(program, [&](size_t) -> const InputPlan& { return plan; });
    replace_call(statement, Bound(aten<"masked_fill_.Scalar">(), target, mask, 7));
    return true;
  });
  proposals.edits.back().changes_evidence = true;
}

// A pure form has another layout than a strided input if its operator makes one of its own. With
// gaps in the input, every operator does.
void propose_write_with_gaps(Proposals& proposals, ValueId id, ValueId target) {
  const auto spread = [target](InputPlan& plan) {
    PlannedInput* input = plan.find(target);
    if (input == nullptr || is_contiguous(input->layout)) {
      return false;
    }
    Layout layout = contiguous_layout(input->layout.dtype, input->layout.size);
    for (int64_t& stride : layout.stride) {
      stride *= 2;
    }
    plan.relocate(*input, layout, plan.values(*input));
    return true;
  };
  proposals.add_for(id, Proposals::key("with gaps"), [=](Statement& statement, Program& program) {
    replace_call(statement, Bound(aten<"add_.Tensor">(), target, 1));
    return replan_inputs(program, spread);
  });
  proposals.edits.back().changes_evidence = true;
}

// Returns a copy of what the statement would have written somewhere.
void propose_returned_copy(Proposals& proposals, ValueId id, ValueId source) {
  proposals.add_for(id, Proposals::key("returned copy", source),
                    [=](Statement& statement, Program& program) {
                      replace_call(statement, Bound(aten<"clone.default">(), source));
                      program.forward().returns = {id};
                      return true;
                    });
}

// One plain write for each tensor that the statement writes.
void propose_unrolled(Proposals& proposals, const Statement& statement) {
  const SmallVector<Slot, 4> targets = written_slots(*statement.call());
  const std::vector<ValueId> sources = sources_of(statement);
  std::array<std::vector<Bound>, 3> variants;
  for (size_t i = 0; i < targets.size(); ++i) {
    const ValueId target = statement.operands[targets[i]];
    variants[0].emplace_back(aten<"add_.Tensor">(), target, 1);
    if (i < sources.size()) {
      variants[1].emplace_back(aten<"copy_.default">(), target, sources[i]);
      variants[2].emplace_back(aten<"add_.Tensor">(), target, sources[i]);
    }
  }
  for (size_t variant = 0; variant < variants.size(); ++variant) {
    proposals.add_for(id_of(statement), Proposals::key("unroll", variant),
                      [calls = variants[variant]](Statement& rolled, Program& program) {
                        Function& forward = program.forward();
                        const ptrdiff_t position = &rolled - forward.body.data();
                        const GradMode mode = rolled.mode;
                        forward.body.erase(forward.body.begin() + position);
                        for (const Bound& call : calls) {
                          forward.add_call(call);
                          forward.body.back().mode = mode;
                        }
                        std::rotate(forward.body.begin() + position,
                                    forward.body.end() - std::ssize(calls), forward.body.end());
                        return true;
                      });
  }
}

void propose_foreach_add(Proposals& proposals, const Statement& statement) {
  const Operator& op = *statement.call()->op;
  const Operator* add = find_operator("_foreach_add" + op.full_name.substr(op.stem.size()));
  propose_form(proposals, statement, add, false);
  if (op.form == Form::InPlace) {
    proposals.add_for(
        id_of(statement), Proposals::key("foreach add"), [](Statement& each, Program&) {
          return retarget(each, aten<"_foreach_add_.Scalar">(), {{"scalar", Scalar(1)}});
        });
  }
}

// For a failure that needs some computed tensor, and no input, but does not care how it is
// computed.
void propose_any_result(Proposals& proposals, ValueId id) {
  proposals.add_for(id, Proposals::key("any result"), [id](Statement& statement, Program& program) {
    const auto position = static_cast<size_t>(&statement - program.forward().body.data());
    const std::optional<ValueId> input = copy_to_input(program, id, position + 1, false);
    if (input) {
      replace_call(statement, Bound(aten<"add.Tensor">(), *input, 1));
    }
    return input.has_value();
  });
}

// A pure scatter into a view copies the view's whole storage, and writes through the view there.
void propose_write_in_place(Proposals& proposals, ValueId id, ValueId view, TensorId object) {
  ValueId base = view;
  for (auto origin = proposals.record.origin(object); origin;
       origin = proposals.record.origin(origin->source)) {
    base = proposals.forward.body[origin->position].operands[0];
  }
  if (base == view) {
    return;
  }
  proposals.add_for(id, Proposals::key("in place"), [=](Statement& statement, Program& program) {
    replace_call(statement, Bound(aten<"fill_.Scalar">(), view, 0));
    program.forward().returns = {base};
    return true;
  });
  proposals.edits.back().changes_evidence = true;
}

// The one slice of `source` that has just the elements at `wanted`, if there is one.
std::optional<Bound> slice_reaching(ValueId value, const Layout& source,
                                    const std::set<int64_t>& wanted) {
  const std::vector<int64_t> offsets = element_offsets(source);
  const Dims steps = contiguous_strides(source.size);
  for (size_t dim = 0; dim < source.size.size(); ++dim) {
    std::set<int64_t> indices;
    for (size_t i = 0; i < offsets.size(); ++i) {
      if (wanted.contains(offsets[i])) {
        indices.insert(static_cast<int64_t>(i) / steps[dim] % source.size[dim]);
      }
    }
    if (!indices.empty() && std::ssize(indices) < source.size[dim]) {
      const int64_t start = *indices.begin();
      const int64_t step = indices.size() > 1 ? *std::next(indices.begin()) - start : 1;
      return Bound(aten<"slice.Tensor">(), value, dim, start, *indices.rbegin() + 1, step);
    }
  }
  return std::nullopt;
}

// The plainest views that reorder the dimensions of `source` into those of `result`.
void propose_reordering(Proposals& proposals, ValueId id, ValueId value, const Layout& source,
                        const Layout& result) {
  if (source.rank() != result.rank()) {
    return;
  }
  Dims order;
  Dims moved;
  for (int64_t to = 0; to < result.rank(); ++to) {
    for (int64_t from = 0; from < source.rank(); ++from) {
      if (source.size[from] == result.size[to] && source.stride[from] == result.stride[to] &&
          std::ranges::count(order, from) == 0) {
        order.push_back(from);
        break;
      }
    }
    if (std::ssize(order) <= to) {
      return;
    }
    if (order.back() != to) {
      moved.push_back(to);
    }
  }
  if (moved.size() == 2) {
    propose_call(proposals, id, Bound(aten<"t.default">(), value));
    propose_call(proposals, id, Bound(aten<"transpose.int">(), value, moved[0], moved[1]));
  } else if (!moved.empty()) {
    propose_call(proposals, id, Bound(aten<"permute.default">(), value, order));
  }
}

void propose_views(Proposals& proposals, ValueId id, ValueId value, const Layout& source,
                   const Layout& result) {
  propose_call(proposals, id, Bound(aten<"alias.default">(), value));
  if (source.dtype == result.dtype &&
      std::max(source.numel(), result.numel()) <= kMaxMatchedElements) {
    const std::vector<int64_t> reached = element_offsets(result);
    const std::set<int64_t> wanted(reached.begin(), reached.end());
    if (const std::optional<Bound> slice = slice_reaching(value, source, wanted)) {
      propose_call(proposals, id, *slice, 1);
      if (result.rank() + 1 == source.rank()) {
        const Call& call = slice->call;
        propose_call(
            proposals, id,
            Bound(aten<"select.int">(), value, call.integer("dim"), call.integer("start")));
      }
    }
    if (reached == element_offsets(source)) {
      const auto single = std::ranges::find(source.size, 1);
      if (single != source.size.end() && result.rank() + 1 == source.rank()) {
        propose_call(proposals, id,
                     Bound(aten<"select.int">(), value, single - source.size.begin(), 0), 1);
      }
      propose_call(proposals, id, Bound(aten<"view.default">(), value, result.size));
    }
    propose_reordering(proposals, id, value, source, result);
    if (has_broadcast_dim(result)) {
      propose_call(proposals, id, Bound(aten<"expand.default">(), value, result.size));
    }
  }
  propose_call(proposals, id, Bound(aten<"slice.Tensor">(), value, 0, 0, 1), 2);
  propose_call(proposals, id, Bound(aten<"slice.Tensor">(), value, 0, 1), 3);
  propose_call(proposals, id, Bound(aten<"t.default">(), value));
}

// The views that return many all cut along a dimension, as split does.
void propose_split(Proposals& proposals, const Statement& statement, const StatementRecord& seen) {
  const Argument* dim = statement.call()->find("dim");
  if (dim == nullptr || seen.results.empty()) {
    return;
  }
  const Layout& source = seen.operands[0].layout;
  const Layout& first = seen.results[0].layout;
  const int64_t along = wrap_dim(std::get<Scalar>(*dim).integer(), source.rank());
  const int64_t length = first.rank() == source.rank() ? first.size[along] : 1;
  propose_call(proposals, id_of(statement),
               Bound(aten<"split.Tensor">(), statement.operands[0], length, along));
}

}  // namespace

void simplify_writes(Proposals& proposals) {
  for (const Statement& statement : proposals.forward.body) {
    if (is_pure(statement)) {
      continue;
    }
    const Operator& op = *statement.call()->op;
    const ValueId id = id_of(statement);
    if (op.family == Family::Foreach || written_slots(*statement.call()).size() > 1) {
      propose_unrolled(proposals, statement);
    }
    if (op.family == Family::Foreach) {
      propose_foreach_add(proposals, statement);
    }
    for (const Slot slot : written_slots(*statement.call())) {
      const ValueId target = statement.operands[slot];
      propose_call(proposals, id, Bound(aten<"fill_.Scalar">(), target, 0));
      propose_call(proposals, id, Bound(aten<"fill_.Scalar">(), target, 9), 1);
      propose_call(proposals, id, Bound(aten<"add_.Tensor">(), target, 1));
      for (const ValueId source : sources_of(statement)) {
        propose_call(proposals, id, Bound(aten<"copy_.default">(), target, source));
        propose_call(proposals, id, Bound(aten<"add_.Tensor">(), target, source));
      }
      if (op.family == Family::Metadata) {
        propose_call(proposals, id, Bound(aten<"t_.default">(), target));
      } else if (op.family != Family::Foreach) {
        propose_masked_fill(proposals, id, target);
        propose_write_with_gaps(proposals, id, target);
      }
      if (op.form == Form::Out) {
        for (const ValueId source : sources_of(statement)) {
          propose_call(proposals, id, Bound(aten<"add.out">(), source, 1, 1, target));
        }
      }
    }
    if (op.family == Family::Metadata && op.pure != nullptr) {
      propose_new_view(proposals, id, *op.pure);
    }
    propose_form(proposals, statement, op.pure, true);
    propose_form(proposals, statement, op.pure, false);
    for (const ValueId source : sources_of(statement)) {
      propose_returned_copy(proposals, id, source);
    }
  }
}

void increment_for_fill(Proposals& proposals) {
  for (const Statement& statement : proposals.forward.body) {
    if (statement.call() != nullptr && statement.call()->op == &aten<"fill_.Scalar">()) {
      propose_call(proposals, id_of(statement),
                   Bound(aten<"add_.Tensor">(), statement.operands[0], 1));
    }
  }
}

void simplify_reads(Proposals& proposals) {
  for (const Statement& statement : proposals.forward.body) {
    const Call* call = statement.call();
    if (!is_pure(statement) || (call != nullptr && call->op->family == Family::View)) {
      continue;
    }
    const ValueId id = id_of(statement);
    if (!returns_list(statement)) {
      propose_any_result(proposals, id);
    }
    if (call == nullptr) {
      continue;
    }
    if (call->op->family == Family::Foreach) {
      propose_foreach_add(proposals, statement);
    }
    if (call->op->family == Family::ViewScatter) {
      const StatementRecord& seen =
          proposals.record.statements[&statement - proposals.forward.body.data()];
      propose_write_in_place(proposals, id, statement.operands[0], seen.operands[0].object);
    }
    if (call->op->family == Family::ViewCopy) {
      propose_form(proposals, statement, call->op->view, false);
    }
    const std::vector<ValueId> sources = sources_of(statement);
    if (call->op->family == Family::Composite && !sources.empty()) {
      // The plainest of the operators that copy for some strides, and alias for others.
      propose_call(proposals, id, Bound(aten<"contiguous.default">(), sources[0]));
    }
    for (const ValueId source : sources) {
      propose_call(proposals, id, Bound(aten<"clone.default">(), source));
      propose_call(proposals, id, Bound(aten<"add.Tensor">(), source, 1));
      if (call->op->element) {
        propose_call(proposals, id, Bound(aten<"add.Tensor">(), source, 0), 1);
      }
    }
    if (sources.size() > 1) {
      propose_call(proposals, id, Bound(aten<"add.Tensor">(), sources[0], sources[1]));
    }
  }
}

void simplify_views(Proposals& proposals) {
  const Function& forward = proposals.forward;
  for (size_t position = 0; position < forward.body.size(); ++position) {
    const Statement& statement = forward.body[position];
    const StatementRecord& seen = proposals.record.statements[position];
    if (!is_pure(statement) || seen.results.empty()) {
      continue;
    }
    // An item of a list is made where the list is.
    const std::optional<ViewOrigin>& origin = proposals.record.origin(seen.results[0].object);
    if (!origin || (origin->position != position && statement.call() != nullptr)) {
      continue;
    }
    if (returns_list(statement)) {
      propose_split(proposals, statement, seen);
    } else {
      propose_views(proposals, id_of(statement), forward.body[origin->position].operands[0],
                    proposals.record.statements[origin->position].operands[0].layout,
                    seen.results[0].layout);
    }
  }
}

}  // namespace viewsmith::minimizer
