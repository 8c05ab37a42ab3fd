#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

#include "fuzz/minimizer/surgery.h"

// Changes to a `main` that is worked on. There, each call gives a list even if `forward` returns a
// bare tensor, and the results of a call or of `autograd.grad` are used only as items.
namespace viewsmith::minimizer {

// For with_all_results() and tidy(): into that form, and out of it.
void spell_out_results(Program& program);
void restore_bare_calls(Program& program);

// A call of `autograd.grad`.
struct Backward {
  static std::optional<Backward> of(const Statement& statement);
  void store(Statement& statement) const;

  std::vector<ValueId> roots;
  std::vector<ValueId> leaves;
  std::vector<ValueId> weights;  // one for each root, or none
  bool retains_graph = false;
};

bool is_leaf(const Statement& statement);

// Removes values and their users. A backward pass and a sum go on with the rest.
void remove_from_main(Function& main, std::set<ValueId> gone);

// Takes an item of the list just after that is made, and returns it.
void show_item(Function& main, ValueId list, size_t index);

// The values that these are computed from, and themselves. It does not look behind a call.
std::set<ValueId> ancestors_of(const Function& main, std::span<const ValueId> values);

// Each backward pass from here on that asks for one of `elders` now asks for `leaf` too.
void add_leaf(Function& main, ValueId leaf, const std::set<ValueId>* elders);

// These give false if there is nothing to do.
bool drop_backward_passes(Program& program);
bool drop_leaves(Program& program);  // literals take their places
bool drop_callers_writes(Program& program);
bool keep_only_call(Program& program, size_t call);

// After an edit of `forward`: each call's items follow the results, and new ones are returned.
void follow_results(Program& changed, const std::vector<ValueId>& old_returns);

// Drops what nothing uses, and what has nothing to do with any call.
void drop_idle_statements(Function& main);

// Fits `main` to what its calls now give: drops the roots that no longer require grad and the
// statements that now fail, and gives the weights their roots' sizes.
void refit_main(Program& program);

}  // namespace viewsmith::minimizer
