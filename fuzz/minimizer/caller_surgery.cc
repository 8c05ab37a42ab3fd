#include "fuzz/minimizer/caller_surgery.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "core/ops/caller.h"
#include "core/program/callers.h"
#include "fuzz/minimizer/input_plan.h"

namespace viewsmith::minimizer {
namespace {

bool is_call_of(const Statement& statement, const Operator& op) {
  return statement.call() != nullptr && statement.call()->op == &op;
}

ptrdiff_t position_in(const Function& function, ValueId id) {
  return std::ranges::find(function.body, std::optional(id), &Statement::result) -
         function.body.begin();
}

ValueId insert_item(Function& main, ValueId list, size_t index) {
  const ptrdiff_t position = position_in(main, list) + 1;
  const ValueId item = main.add_value();
  main.body.insert(main.body.begin() + position,
                   {Item{static_cast<int64_t>(index)}, {list}, item, {}});
  return item;
}

void spell_out_list(Function& main, ValueId list, size_t length) {
  for (Statement& statement : main.body) {
    if (auto* item = std::get_if<Item>(&statement.action); item && statement.operands[0] == list) {
      *item = {item->index < 0 ? item->index + static_cast<int64_t>(length) : item->index};
    }
  }
  std::vector<ValueId> items(length);
  for (size_t i = length; i-- > 0;) {
    items[i] = insert_item(main, list, i);
  }
  for (Statement& statement : main.body) {
    Call* call = std::get_if<Call>(&statement.action);
    if (call == nullptr || std::ranges::count(statement.operands, list) == 0) {
      continue;
    }
    for (Argument& argument : call->arguments) {
      const auto* whole = std::get_if<ListSlot>(&argument);
      if (whole != nullptr && statement.operands[whole->slot] == list) {
        TensorSlots slots;
        for (const ValueId item : items) {
          slots.slots.push_back(static_cast<Slot>(statement.operands.size()));
          statement.operands.push_back(item);
        }
        argument = std::move(slots);
      }
    }
    renumber_slots(statement);
  }
  for (auto at = main.returns.begin(); at != main.returns.end();) {
    at = *at == list ? main.returns.insert(main.returns.erase(at), items.begin(), items.end())
                     : at + 1;
  }
}

// Takes out the roots, weights and leaves that are gone. Gives each old leaf's new position, or -1.
Dims shorten(Backward& backward, const std::set<ValueId>& gone) {
  Backward left{.retains_graph = backward.retains_graph};
  for (size_t i = 0; i < backward.roots.size(); ++i) {
    const bool has_weight = i < backward.weights.size();
    if (!gone.contains(backward.roots[i]) && !(has_weight && gone.contains(backward.weights[i]))) {
      left.roots.push_back(backward.roots[i]);
      left.weights.insert(left.weights.end(), has_weight ? 1 : 0,
                          has_weight ? backward.weights[i] : ValueId{});
    }
  }
  Dims positions;
  for (const ValueId leaf : backward.leaves) {
    positions.push_back(gone.contains(leaf) ? -1 : std::ssize(left.leaves));
    left.leaves.insert(left.leaves.end(), gone.contains(leaf) ? 0 : 1, leaf);
  }
  backward = std::move(left);
  return positions;
}

template <class Matches>
bool remove_matching(Function& main, Matches matches) {
  std::set<ValueId> gone;
  for (const Statement& statement : main.body) {
    if (matches(statement)) {
      gone.insert(id_of(statement));
    }
  }
  const bool is_any = !gone.empty();
  remove_from_main(main, std::move(gone));
  return is_any;
}

// The tensors that no chain of statements links to a call, or to a backward pass's weights or
// results. Eager alone computes them.
std::set<ValueId> find_unrelated(const Function& main) {
  std::vector<size_t> parents(main.value_names.size() + 1);
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](size_t each) {
    while (parents[each] != each) {
      each = parents[each] = parents[parents[each]];
    }
    return each;
  };
  const size_t related = main.value_names.size();
  for (const Statement& statement : main.body) {
    const std::optional<Backward> backward = Backward::of(statement);
    const size_t own = backward || calls_forward(statement) ? related : index_of(id_of(statement));
    parents[root_of(index_of(id_of(statement)))] = root_of(own);
    for (const ValueId operand : backward ? std::span(backward->weights)
                                          : std::span<const ValueId>(span_of(statement.operands))) {
      parents[root_of(index_of(operand))] = root_of(own);
    }
  }
  std::set<ValueId> unrelated;
  for (const Statement& statement : main.body) {
    if (root_of(index_of(id_of(statement))) != root_of(related)) {
      unrelated.insert(id_of(statement));
    }
  }
  return unrelated;
}

void drop_unneeded(Function& main) {
  std::set<ValueId> needed(main.returns.begin(), main.returns.end());
  std::vector<Statement> kept;
  for (auto statement = main.body.rbegin(); statement != main.body.rend(); ++statement) {
    if (needed.contains(id_of(*statement)) || !(is_pure(*statement) || is_leaf(*statement))) {
      needed.insert(statement->operands.begin(), statement->operands.end());
      kept.push_back(std::move(*statement));
    }
  }
  main.body.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
}

// The operands of a statement of `main` as they are just before it; none unless the run gets there.
std::vector<ObservedTensor> observe_operands(Program program, ptrdiff_t position) {
  Function& main = program.inputs();
  const Handles<ValueId>& operands = main.body[position].operands;
  main.returns.assign(operands.begin(), operands.end());
  main.body.resize(static_cast<size_t>(position));
  return reference::run(program).outputs;
}

ValueId insert_weight(Function& main, ValueId user, const Layout& like) {
  std::vector<Scalar> values;
  values.reserve(like.numel());
  for (int64_t i = 0; i < like.numel(); ++i) {
    values.emplace_back(counting_value(like.dtype, i).real());
  }
  using Bound = BoundCall<ValueId>;
  const ptrdiff_t position = position_in(main, user);
  const ValueId weight =
      main.add_call(values.empty() ? Bound(aten<"zeros.default">(), like.size, like.dtype)
                                   : Bound(literal_operator(), values, like.size, like.dtype));
  std::rotate(main.body.begin() + position, main.body.end() - 1, main.body.end());
  return weight;
}

// False if the statement is as good as it gets.
bool refit_backward(Function& main, ValueId id, Backward backward,
                    const std::vector<ObservedTensor>& operands) {
  const ValueId gone = main.add_value();
  const size_t first_weight = backward.roots.size() + backward.leaves.size();
  const bool has_weights = !backward.weights.empty();
  const bool needs_weights =
      has_weights || std::ranges::any_of(std::span(operands).first(backward.roots.size()),
                                         [](const auto& each) { return each.layout.numel() != 1; });
  bool is_changed = false;
  backward.weights.resize(needs_weights ? backward.roots.size() : 0);
  for (size_t i = 0; i < backward.weights.size(); ++i) {
    const Layout& root = operands[i].layout;
    const Layout* weight = has_weights ? &operands[first_weight + i].layout : nullptr;
    if (weight == nullptr || weight->size != root.size || weight->dtype != root.dtype) {
      backward.weights[i] = insert_weight(main, id, root);
      is_changed = true;
    }
  }
  for (size_t i = 0; i < first_weight; ++i) {
    if (!operands[i].requires_grad) {
      const size_t roots = backward.roots.size();
      (i < roots ? backward.roots[i] : backward.leaves[i - roots]) = gone;
      is_changed = true;
    }
  }
  backward.store(*find_statement(main, id));
  remove_from_main(main, {gone});
  return is_changed;
}

bool refit_statement(Program& program, ptrdiff_t position) {
  Function& main = program.inputs();
  const Statement statement = main.body[position];
  const ValueId id = id_of(statement);
  if (calls_forward(statement) || statement.call() == nullptr) {
    return false;
  }
  const std::vector<ObservedTensor> operands = observe_operands(program, position);
  const bool is_seen = operands.size() == statement.operands.size();
  if (const std::optional<Backward> backward = Backward::of(statement)) {
    return is_seen && refit_backward(main, id, *backward, operands);
  }
  const bool is_weighted = is_seen && is_call_of(statement, aten<"mul.Tensor">()) &&
                           operands.size() == 2 &&
                           operands[0].layout.size != operands[1].layout.size;
  if (is_weighted) {
    const ValueId weight = insert_weight(main, id, operands[0].layout);
    find_statement(main, id)->operands[1] = weight;
  } else {
    remove_from_main(main, {id});
  }
  return true;
}

}  // namespace

void spell_out_results(Program& program) {
  Function& main = program.inputs();
  for (const Statement& statement : std::vector(main.body)) {
    const ValueId id = id_of(statement);
    if (is_call_of(statement, bare_forward_operator())) {
      Statement& call = *find_statement(main, id);
      std::get<Call>(call.action).op = &forward_operator();
      const ValueId list = call.result.emplace(main.add_value());
      replace_uses(main, id, insert_item(main, list, 0));
    } else if (calls_forward(statement)) {
      spell_out_list(main, id, program.forward().returns.size());
    } else if (const std::optional<Backward> backward = Backward::of(*find_statement(main, id))) {
      spell_out_list(main, id, backward->leaves.size());
    }
  }
  // Only the items that were added in vain. Any other statement may be the one that matters.
  std::set<ValueId> used(main.returns.begin(), main.returns.end());
  for (const Statement& statement : main.body) {
    used.insert(statement.operands.begin(), statement.operands.end());
  }
  std::erase_if(main.body, [&](const Statement& statement) {
    return statement.call() == nullptr && !used.contains(id_of(statement));
  });
}

void restore_bare_calls(Program& program) {
  Function& main = program.inputs();
  if (!program.forward().returns_bare) {
    return;
  }
  std::set<ValueId> lists;
  std::vector<Statement> kept;
  for (Statement& statement : main.body) {
    if (statement.call() == nullptr && lists.contains(statement.operands[0])) {
      replace_uses(main, id_of(statement), statement.operands[0]);
      continue;
    }
    if (is_call_of(statement, forward_operator())) {
      std::get<Call>(statement.action).op = &bare_forward_operator();
      lists.insert(id_of(statement));
    }
    kept.push_back(statement);
  }
  main.body = std::move(kept);
}

std::optional<Backward> Backward::of(const Statement& statement) {
  if (!is_call_of(statement, grad_operator())) {
    return std::nullopt;
  }
  const Call& call = *statement.call();
  Backward backward{.retains_graph = call.get<Scalar>("retain_graph").truth()};
  for (const auto& [name, list] : {std::pair("outputs", &backward.roots),
                                   {"inputs", &backward.leaves},
                                   {"grad_outputs", &backward.weights}}) {
    if (std::holds_alternative<ListSlot>(call.at(name))) {
      return std::nullopt;
    }
    for (const Slot slot : slots_of(call.at(name))) {
      list->push_back(statement.operands[slot]);
    }
  }
  return backward;
}

void Backward::store(Statement& statement) const {
  const auto as_list = [](const std::vector<ValueId>& values) {
    return Handles<ValueId>(values.begin(), values.end());
  };
  using Bound = BoundCall<ValueId>;
  Bound bound = weights.empty()
                    ? Bound(grad_operator(), as_list(roots), as_list(leaves))
                    : Bound(grad_operator(), as_list(roots), as_list(leaves), as_list(weights));
  bound.with("retain_graph", Scalar(retains_graph));
  replace_call(statement, std::move(bound));
}

bool is_leaf(const Statement& statement) { return is_call_of(statement, leaf_operator()); }

void remove_from_main(Function& main, std::set<ValueId> gone) {
  const auto is_gone = [&](ValueId value) { return gone.contains(value); };
  std::map<ValueId, Dims> positions;  // by backward pass
  for (Statement& statement : main.body) {
    const ValueId id = id_of(statement);
    Handles<ValueId>& operands = statement.operands;
    auto* item = std::get_if<Item>(&statement.action);
    bool goes = std::ranges::any_of(operands, is_gone);
    if (std::optional<Backward> backward = Backward::of(statement); backward && goes) {
      positions[id] = shorten(*backward, gone);
      backward->store(statement);
      goes = backward->roots.empty() || backward->leaves.empty();
    } else if (item != nullptr && positions.contains(operands[0])) {
      item->index = positions[operands[0]][item->index];
      goes = goes || item->index < 0;
    } else if (goes && !is_gone(id) && is_call_of(statement, aten<"add.Tensor">())) {
      replace_uses(main, id, is_gone(operands.front()) ? operands.back() : operands.front());
    }
    if (goes) {
      gone.insert(id);
    }
  }
  std::erase_if(main.body, [&](const Statement& each) { return is_gone(id_of(each)); });
  std::erase_if(main.returns, is_gone);
}

void show_item(Function& main, ValueId list, size_t index) {
  const ValueId item = insert_item(main, list, index);
  main.returns.push_back(item);
}

std::set<ValueId> ancestors_of(const Function& main, std::span<const ValueId> values) {
  std::set<ValueId> found(values.begin(), values.end());
  for (auto statement = main.body.rbegin(); statement != main.body.rend(); ++statement) {
    if (statement->result && found.contains(*statement->result) && !calls_forward(*statement) &&
        !is_call_of(*statement, grad_operator())) {
      found.insert(statement->operands.begin(), statement->operands.end());
    }
  }
  return found;
}

void add_leaf(Function& main, ValueId leaf, const std::set<ValueId>* elders) {
  const std::vector<Statement> later(main.body.begin() + position_in(main, leaf), main.body.end());
  for (const Statement& statement : later) {
    std::optional<Backward> backward = Backward::of(statement);
    if (!backward || std::ranges::count(backward->leaves, leaf) > 0) {
      continue;
    }
    const auto is_elder = [&](ValueId each) { return elders == nullptr || elders->contains(each); };
    const auto takes_an_elders = [&](const Statement& each) {
      return each.call() == nullptr && each.operands[0] == id_of(statement) &&
             is_elder(backward->leaves[std::get<Item>(each.action).index]);
    };
    if (std::ranges::any_of(backward->leaves, is_elder)) {
      const bool is_shown = std::ranges::any_of(later, takes_an_elders);
      backward->leaves.push_back(leaf);
      backward->store(*find_statement(main, id_of(statement)));
      if (is_shown) {
        show_item(main, id_of(statement), backward->leaves.size() - 1);
      }
    }
  }
}

bool drop_backward_passes(Program& program) {
  return remove_matching(program.inputs(),
                         [](const Statement& each) { return is_call_of(each, grad_operator()); });
}

bool drop_leaves(Program& program) {
  const bool has_any = makes_leaves(program);
  drop_backward_passes(program);
  for (Statement& statement : program.inputs().body) {
    if (is_leaf(statement)) {
      statement.action = without_grad(*statement.call());
    }
  }
  return has_any;
}

bool drop_callers_writes(Program& program) {
  Function& main = program.inputs();
  bool is_after_a_call = false;
  std::set<ValueId> writes;
  for (Statement& statement : main.body) {
    is_after_a_call = is_after_a_call || calls_forward(statement);
    if (is_after_a_call && is_table_write(statement)) {
      writes.insert(id_of(statement));
      replace_uses(main, id_of(statement),
                   statement.operands[written_slots(*statement.call()).front()]);
    }
  }
  const bool is_any = !writes.empty();
  remove_from_main(main, std::move(writes));
  return is_any;
}

bool keep_only_call(Program& program, size_t call) {
  size_t number = 0;
  return remove_matching(program.inputs(), [&](const Statement& each) {
    return calls_forward(each) && number++ != call;
  });
}

void follow_results(Program& changed, const std::vector<ValueId>& old_returns) {
  const std::vector<ValueId>& returns = changed.forward().returns;
  if (!changed.has_main() || returns == old_returns) {
    return;
  }
  changed.forward().returns_bare &= returns.size() == 1;
  // A result that is new takes the place of one that is gone, as after replace_uses().
  std::vector<size_t> unclaimed;
  for (size_t i = returns.size(); i-- > 0;) {
    if (std::ranges::count(old_returns, returns[i]) == 0) {
      unclaimed.push_back(i);
    }
  }
  std::vector<size_t> positions;
  for (const ValueId value : old_returns) {
    positions.push_back(static_cast<size_t>(std::ranges::find(returns, value) - returns.begin()));
    if (positions.back() == returns.size() && !unclaimed.empty()) {
      positions.back() = unclaimed.back();
      unclaimed.pop_back();
    }
  }
  Function& main = changed.inputs();
  std::set<ValueId> calls;
  std::set<ValueId> gone;
  for (Statement& statement : main.body) {
    auto* item = std::get_if<Item>(&statement.action);
    if (calls_forward(statement)) {
      calls.insert(id_of(statement));
    } else if (item != nullptr && calls.contains(statement.operands[0])) {
      item->index = static_cast<int64_t>(positions[item->index]);
      if (item->index == std::ssize(returns)) {
        gone.insert(id_of(statement));
      }
    }
  }
  remove_from_main(main, std::move(gone));
  for (const ValueId call : calls) {
    for (size_t i = unclaimed.size(); i-- > 0 && find_statement(main, call) != nullptr;) {
      show_item(main, call, unclaimed[i]);
    }
  }
}

void drop_idle_statements(Function& main) {
  for (size_t before = 0; std::exchange(before, main.body.size()) != main.body.size();) {
    drop_unneeded(main);
    remove_from_main(main, find_unrelated(main));
  }
}

void refit_main(Program& program) {
  constexpr int kMostRepairs = 16;
  const int32_t main_number = static_cast<int32_t>(program.functions.size()) - 2;
  for (int repairs = 0; program.has_main(); ++repairs) {
    drop_idle_statements(program.inputs());
    if (repairs == kMostRepairs || !is_well_formed(program)) {
      return;
    }
    const Observation seen = reference::run(program);
    if (seen.status == Status::Ok || !seen.statement || seen.statement->function != main_number ||
        !refit_statement(program, seen.statement->statement)) {
      return;
    }
  }
}

}  // namespace viewsmith::minimizer
