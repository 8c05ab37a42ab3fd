#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "fuzz/minimizer/input_plan.h"
#include "fuzz/minimizer/surgery.h"
#include "oracle/mismatch.h"
#include "oracle/name_sets.h"

// Passes only propose. An edit need not keep the program ok, nor make it smaller: the gate sees to
// that, and it costs the target nothing.
namespace viewsmith::minimizer {

struct Edit {
  uint64_t key = 0;  // the same for the same idea, also after other edits

  // Also applied to programs that other edits have changed. False if it no longer fits.
  std::function<bool(Program&)> apply;

  // It writes other values, so a failure with the same cause would not look the same.
  bool changes_evidence = false;
};

// What a pass sees, and where it puts its edits.
class Proposals {
 public:
  Proposals(const Program& program, const RunRecord& record, Place focus,
            DTypeSet dtypes = DTypeSet::all())
      : program(program),
        forward(program.forward()),
        record(record),
        focus(focus),
        dtypes(dtypes) {}

  template <class... Numbers>
  static uint64_t key(std::string_view idea, Numbers... numbers) {
    uint64_t mixed = std::hash<std::string_view>{}(idea);
    ((mixed = (mixed ^ (mixed >> 29) ^ static_cast<uint64_t>(numbers)) * 0x9e3779b97f4a7c15), ...);
    return mixed;
  }

  void add(uint64_t key, std::function<bool(Program&)> apply) {
    edits.push_back({key, std::move(apply)});
  }

  // An edit of one statement of `forward`.
  void add_for(ValueId id, uint64_t key, std::function<bool(Statement&, Program&)> apply);

  // An edit of one input, in one call.
  void add_for_input(ValueId parameter, size_t call, uint64_t key,
                     std::function<bool(InputPlan&, PlannedInput&)> apply);

  size_t call_count() const { return record.calls.empty() ? 1 : record.calls.size(); }

  const Program& program;
  const Function& forward;
  const RunRecord& record;
  Place focus;      // where the failure shows
  DTypeSet dtypes;  // those of the scope
  std::vector<Edit> edits;
};

using Pass = void (*)(Proposals&);

// structure.cc
void slice_to_focus(Proposals& proposals);
void drop_chunks(Proposals& proposals);
void drop_outputs_and_inputs(Proposals& proposals);
void stop_early(Proposals& proposals);
void bypass_statements(Proposals& proposals);
void lift_statements(Proposals& proposals);
void drop_set_up(Proposals& proposals);

// callers.cc
void drop_caller(Proposals& proposals);
void simplify_caller(Proposals& proposals);
void simplify_callers_values(Proposals& proposals);

// mechanisms.cc
void drop_mechanisms(Proposals& proposals);
void simplify_calls(Proposals& proposals);
void simplify_callees(Proposals& proposals);

// operators.cc
void simplify_writes(Proposals& proposals);
void simplify_reads(Proposals& proposals);
void simplify_views(Proposals& proposals);
void increment_for_fill(Proposals& proposals);

// arguments.cc
void reset_arguments(Proposals& proposals);
void shrink_arguments(Proposals& proposals);

// inputs.cc
void simplify_layouts(Proposals& proposals);
void simplify_dtypes(Proposals& proposals);
void simplify_values(Proposals& proposals);

// agreement.cc
void shrink_everything(Proposals& proposals);
void drop_axes(Proposals& proposals);
void shrink_groups(Proposals& proposals);

// shapes.cc
void shrink_ranks(Proposals& proposals);
void shrink_sizes(Proposals& proposals);

// The sizes to try in place of this one.
std::set<int64_t> plainer_sizes(int64_t size);

// The calls of `forward` and of its callees, but for literals.
std::vector<Call*> calls_after_set_up(Program& program);

// The parameters that hold indices or masks, in the order of the inputs.
std::vector<bool> find_selector_inputs(const Function& forward, const RunRecord& record);

}  // namespace viewsmith::minimizer
