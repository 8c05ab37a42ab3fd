#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "oracle/traits/traits.h"
#include "reference/reference.h"

// Small changes to programs. While a program is worked on, every statement has a result, and no
// value is renumbered. So a ValueId names a statement across changes, and changes can be combined.
namespace viewsmith::minimizer {

// Gives every statement of `forward`, of `main`, of a branch and of a body a result.
Program with_all_results(Program program);

// Undoes that, and gives the values fresh numbers and plain names.
Program tidy(const Program& program);

// The result of a statement in a program that is worked on.
ValueId id_of(const Statement& statement);

// The arguments of the call that the record's statements are of.
const std::vector<TensorState>& first_arguments(const RunRecord& record);

// Null if it is gone.
Statement* find_statement(Function& function, ValueId id);

bool returns_list(const Statement& statement);

// A call outside the table is neither.
bool is_pure(const Statement& statement);
bool is_table_write(const Statement& statement);

// Names are bound before they are used, and lists and tensors stand only where each belongs. A
// `main` calls `forward`, and with as many arguments as that takes.
bool is_well_formed(const Program& program);

void replace_uses(Function& function, ValueId from, ValueId to);

// By ValueId: an operand that can take the place of a statement's result, being the same object or
// of the same size and dtype.
using StandIns = std::vector<std::optional<ValueId>>;
StandIns find_stand_ins(const Function& forward, const RunRecord& record);

// Removes the statements and rewires their users. A user that is left without an operand goes too.
void remove_statements(Function& function, const std::vector<ValueId>& ids,
                       const StandIns& stand_ins);

// Keeps the statement, and removes all that needs its result.
void remove_users(Function& function, ValueId id);

// Puts another call in the statement's place, with the same result.
void replace_call(Statement& statement, BoundCall<ValueId> bound);

// Makes the statement call `op`, with these arguments and otherwise its own of the same names.
// False if an argument is missing. Slots refer to the statement's operands.
using NamedArgument = std::pair<std::string_view, Argument>;
bool retarget(Statement& statement, const Operator& op,
              std::initializer_list<NamedArgument> given = {});

// Numbers the slots in order again, and drops the operands that no argument holds.
void renumber_slots(Statement& statement);

// Whether a change has left a target more than one right answer, for a reason that is new.
bool is_less_certain(const Observation& now, const Observation& before);

bool drop_parameter(Program& program, ValueId parameter);

// Drops what a change has left unused: functions, statements, and inputs that share no storage with
// a used one. What was unused before stays, since a call that raises needs no user.
// Then refits a `main`.
void prune(Program& changed, const Program& before, const RunRecord& record);

}  // namespace viewsmith::minimizer
