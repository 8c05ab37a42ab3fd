#include "fuzz/minimizer/resizing.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "fuzz/minimizer/callees.h"
#include "fuzz/minimizer/compaction.h"
#include "fuzz/minimizer/surgery.h"

namespace viewsmith::minimizer {
namespace {

// Up to here, every size is tried for a tensor that has to follow a change.
constexpr int64_t kMaxGuessedSize = 6;

// What becomes of an axis and of some groups.
struct Resizing {
  std::optional<Extent> dropped;
  std::vector<std::pair<Extent, int64_t>> sizes;
  std::set<size_t> lowered;  // the statements whose indices start again from 0
};

class Resizer {
 public:
  Resizer(const Axes& axes, const Resizing& resizing) : axes_(axes), resizing_(resizing) {}

  bool apply(Program& program) const {
    Function& forward = program.forward();
    std::set<ValueId> indices;
    for (const size_t position : resizing_.lowered) {
      lower_positions(forward.body[position], indices);
    }
    for (const Mention& mention : axes_.mentions) {
      Statement& statement = forward.body[mention.position];
      Call& call = std::get<Call>(statement.action);
      if (call.op == &literal_operator()) {
        resize_literal(call, mention.extents, indices.contains(id_of(statement)));
      } else {
        follow(mention, call);
        renumber_slots(statement);
      }
    }
    return replan_inputs(program, [&](InputPlan& plan) {
      const InputPlan before = plan;
      for (size_t i = 0; i < plan.inputs.size(); ++i) {
        PlannedInput& input = plan.inputs[i];
        if (input.layout.size.size() != axes_.inputs[i].size()) {
          return false;  // a later call's has another rank
        }
        if (const Layout layout = resized(input.layout, axes_.inputs[i]); layout != input.layout) {
          plan.reshape(input, layout);
        }
        if (indices.contains(input.parameter) && input.layout.dtype != DType::Bool) {
          plan.set_values(input, ranks_of(plan.values(input)));
        }
      }
      compact_pools(plan, before);
      return true;
    });
  }

 private:
  bool is_dropped(Extent extent) const { return axes_.extents[extent].axis == resizing_.dropped; }

  std::optional<int64_t> new_size(Extent extent) const {
    const auto found = std::ranges::find(resizing_.sizes, axes_.extents[extent].group,
                                         &std::pair<Extent, int64_t>::first);
    return found == resizing_.sizes.end() ? std::nullopt : std::optional(found->second);
  }

  template <class List>
  void erase_dropped(List& list, const Extents& extents) const {
    for (size_t i = std::min(list.size(), extents.size()); i-- > 0;) {
      if (is_dropped(extents[i])) {
        list.erase(list.begin() + static_cast<ptrdiff_t>(i));
      }
    }
  }

  Layout resized(Layout layout, const Extents& extents) const {
    for (size_t dim = 0; dim < extents.size(); ++dim) {
      layout.size[dim] = new_size(extents[dim]).value_or(layout.size[dim]);
    }
    erase_dropped(layout.size, extents);
    erase_dropped(layout.stride, extents);
    return layout;
  }

  // The smallest indices that are equal, and in order, where these are.
  static std::vector<Scalar> ranks_of(std::vector<Scalar> indices) {
    std::set<double> distinct;
    for (const Scalar& index : indices) {
      distinct.insert(index.real());
    }
    const std::vector<double> sorted(distinct.begin(), distinct.end());
    for (Scalar& index : indices) {
      index = std::ranges::lower_bound(sorted, index.real()) - sorted.begin();
    }
    return indices;
  }

  // Notes the statement's tensors of indices, for those who hold their values.
  static void lower_positions(Statement& statement, std::set<ValueId>& indices) {
    Call* call = std::get_if<Call>(&statement.action);
    if (call == nullptr) {
      std::get<Item>(statement.action) = {};
      return;
    }
    for (size_t i = 0; i < call->arguments.size(); ++i) {
      const Parameter& parameter = call->parameter(i);
      if (is_selector(parameter)) {
        for_each_slot(call->arguments[i],
                      [&](Slot slot) { indices.insert(statement.operands[slot]); });
      }
      if (parameter.type == ParameterType::Int &&
          std::holds_alternative<Scalar>(call->arguments[i]) &&
          (is_selector(parameter) || parameter.name == "start" ||
           parameter.name.ends_with("offset"))) {
        call->arguments[i] = Scalar(0);
      }
    }
  }

  void resize_literal(Call& call, const Extents& extents, bool holds_indices) const {
    const DType dtype = call.get<DType>("dtype");
    const auto& values = call.get<std::vector<Scalar>>("values");
    const Layout layout = resized(contiguous_layout(dtype, call.get<Dims>("size")), extents);
    std::vector<Scalar> kept;
    for (const int64_t offset : element_offsets(layout)) {
      kept.push_back(values.empty() ? counting_value(dtype, offset)
                                    : values[static_cast<size_t>(offset) % values.size()]);
    }
    if (holds_indices && dtype != DType::Bool) {
      kept = ranks_of(std::move(kept));
    }
    call = BoundCall<ValueId>(literal_operator(), std::move(kept), layout.size, dtype).call;
  }

  void renumber(Argument& argument, const Extents& frame) const {
    const int64_t rank = std::ssize(frame);
    const auto kept_before = [&](int64_t dim) {
      return std::count_if(frame.begin(), frame.begin() + dim,
                           [&](Extent extent) { return !is_dropped(extent); });
    };
    const int64_t kept = kept_before(rank);
    if (kept == rank) {
      return;
    }
    Dims renumbered;
    for (const int64_t number : numbers_in(argument)) {
      const int64_t dim = std::clamp<int64_t>(number < 0 ? number + rank : number, 0, rank - 1);
      if (std::holds_alternative<Scalar>(argument)) {
        const int64_t next = std::max<int64_t>(std::min(kept_before(dim), kept - 1), 0);
        argument = Scalar(number < 0 && kept > 0 ? next - kept : next);
      } else if (!is_dropped(frame[static_cast<size_t>(dim)])) {
        renumbered.push_back(kept_before(dim));
      }
    }
    if (auto* list = std::get_if<Dims>(&argument)) {
      *list = renumbered;
    }
  }

  void follow(const Mention& mention, Call& call) const {
    Argument& argument = call.arguments[mention.argument];
    const Extents& extents = mention.extents;
    auto* list = std::get_if<Dims>(&argument);
    auto* number = std::get_if<Scalar>(&argument);
    switch (mention.kind) {
      case Mention::Kind::Sizes:
      case Mention::Kind::Pieces:
        for (size_t i = 0; list != nullptr && i < std::min(list->size(), extents.size()); ++i) {
          (*list)[i] = (*list)[i] < 0 ? (*list)[i] : new_size(extents[i]).value_or((*list)[i]);
        }
        if (number != nullptr) {
          *number = new_size(extents.front()).value_or(number->integer());
        } else if (list != nullptr && mention.kind == Mention::Kind::Sizes) {
          erase_dropped(*list, extents);
        }
        break;
      case Mention::Kind::End:
        if (const auto size = new_size(extents.front()); size && number != nullptr) {
          // Unsigned, as a huge step may overflow. The result is only a proposal.
          const auto start = static_cast<uint64_t>(call.integer_or("start", 0));
          const auto step = static_cast<uint64_t>(call.integer_or("step", 1));
          *number = start + static_cast<uint64_t>(*size - 1) * step + 1;
        }
        break;
      case Mention::Kind::Entries:
        if (auto* indices = std::get_if<TensorSlots>(&argument)) {
          erase_dropped(indices->slots, extents);
        } else if (list != nullptr) {
          erase_dropped(*list, extents);
        }
        break;
      case Mention::Kind::Pads:
        if (list != nullptr) {
          Extents twice;
          for (auto extent = extents.rbegin(); extent != extents.rend(); ++extent) {
            twice.insert(twice.end(), 2, *extent);
          }
          erase_dropped(*list, twice);
        }
        break;
      case Mention::Kind::Numbers:
        renumber(argument, extents);
        break;
    }
  }

  const Axes& axes_;
  const Resizing& resizing_;
};

struct Attempt {
  Resizing resizing;
  Program program;
  size_t reached = 0;  // the statement of `forward` that is not ok, or their number
};

Attempt attempt(const Program& original, const Axes& axes, Resizing resizing) {
  Attempt made{std::move(resizing), original};
  Program& program = made.program;
  if (!Resizer(axes, made.resizing).apply(program) || !is_well_formed(program)) {
    return made;
  }
  Observation seen = reference::run(program);
  if (seen.status != Status::Ok && refit_fakes(program)) {
    seen = reference::run(program);
  }
  if (seen.status == Status::Ok) {
    made.reached = program.forward().body.size();
  } else if (seen.statement && seen.statement->function + 1 == std::ssize(program.functions)) {
    made.reached = static_cast<size_t>(seen.statement->statement);
  }
  return made;
}

// Sizes also agree as sums and as products, in a `cat` or a `view`. So if one went `from` `to`,
// another may have to lose as much, or as great a share.
std::vector<int64_t> guess_sizes(int64_t size, int64_t from, int64_t to) {
  std::vector<int64_t> guesses;
  const auto guess = [&](int64_t each) {
    if (each > 0 && each != size && std::ranges::count(guesses, each) == 0) {
      guesses.push_back(each);
    }
  };
  guess(from > 0 && size * to % from == 0 ? size * to / from : 0);
  guess(size - from + to);
  for (int64_t each = 2; each < std::min(size, kMaxGuessedSize + 1); ++each) {
    guess(each);
  }
  guess(1);
  return guesses;
}

// One more change, which gets the program past the statement that it stops at.
std::optional<Attempt> mend(const Program& original, const Axes& axes, const Attempt& stuck,
                            int64_t from, int64_t to) {
  std::vector<Resizing> remedies{stuck.resizing};
  const Extents free = free_groups(axes);
  std::set<Extent> seen;
  for (const auto& [group, size] : stuck.resizing.sizes) {
    seen.insert(group);
  }
  for (const Extents& tensor : axes.tensors[stuck.reached]) {
    for (const Extent extent : tensor) {
      const Axes::Member& member = axes.extents[extent];
      if (member.axis == stuck.resizing.dropped || !seen.insert(member.group).second ||
          !std::ranges::binary_search(free, member.group)) {
        continue;
      }
      for (const int64_t size : guess_sizes(member.size, from, to)) {
        remedies.emplace_back(stuck.resizing).sizes.emplace_back(member.group, size);
      }
    }
  }
  for (Resizing& remedy : remedies) {
    remedy.lowered.insert(stuck.reached);
    Attempt next = attempt(original, axes, remedy);
    if (next.reached <= stuck.reached) {
      continue;
    }
    remedy.lowered = stuck.resizing.lowered;
    Attempt gentler = attempt(original, axes, remedy);
    return std::move(gentler.reached > stuck.reached ? gentler : next);
  }
  return std::nullopt;
}

bool resize(Program& program, const Axes& axes, Resizing resizing, int64_t from, int64_t to) {
  if (!read_inputs(program)) {
    return false;  // too large to be written as literals, so nothing is worth mending
  }
  std::optional<Attempt> last = attempt(program, axes, std::move(resizing));
  while (last && last->reached < program.forward().body.size()) {
    last = mend(program, axes, *last, from, to);
  }
  if (last) {
    program = std::move(last->program);
  }
  return last.has_value();
}

}  // namespace

bool drop_axis(Program& program, const Axes& axes, Extent axis) {
  return resize(program, axes, {.dropped = axis}, axes.extents[axis].size, 1);
}

bool resize_group(Program& program, const Axes& axes, Extent group, int64_t size) {
  return resize(program, axes, {.sizes = {{group, size}}}, axes.extents[group].size, size);
}

Extents free_groups(const Axes& axes) {
  std::set<Extent> groups;
  const auto add = [&](const Extents& extents) {
    for (const Extent extent : extents) {
      groups.insert(axes.extents[extent].group);
    }
  };
  std::ranges::for_each(axes.inputs, add);
  for (const Mention& mention : axes.mentions) {
    if (mention.kind == Mention::Kind::Sizes || mention.kind == Mention::Kind::End ||
        mention.kind == Mention::Kind::Pieces) {
      add(mention.extents);
    }
  }
  return {groups.begin(), groups.end()};
}

}  // namespace viewsmith::minimizer
