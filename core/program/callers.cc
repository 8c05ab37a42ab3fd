#include "core/program/callers.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/ops/caller.h"

namespace viewsmith {
namespace {

bool has_call_of(const Function& function, const Operator& op) {
  return std::ranges::any_of(function.body, [&](const Statement& statement) {
    return statement.call() != nullptr && statement.call()->op == &op;
  });
}

// Copies statements of `main`, and of `forward` in the place of its calls.
class CallWriter {
 public:
  explicit CallWriter(const Function& main)
      : main_(main), written_{.name = main.name}, meanings_(main.value_names.size()) {}

  void copy(const Statement& statement) { copy(statement, main_, meanings_, GradMode::Enabled); }

  // For a run to see the arguments.
  void keep_call(const Statement& call) {
    Statement kept = call;
    std::get<Call>(kept.action).op = &forward_operator();
    kept.result.reset();
    copy(kept);
  }

  void write_out(const Statement& call, const Function& forward) {
    const Handles<ValueId> arguments = arguments_of(call);
    std::vector<Meaning> own(forward.value_names.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      own[index_of(forward.parameters.at(i))] = {{arguments[i]}};
    }
    for (const Statement& statement : forward.body) {
      copy(statement, forward, own, call.mode);
    }
    if (call.result) {
      Meaning& results = meanings_[index_of(*call.result)];
      results.is_spelled_out = call.call()->op == &forward_operator();
      for (const ValueId value : forward.returns) {
        const Meaning& returned = own[index_of(value)];
        if (returned.is_list) {
          fail<LimitError>("with a `main`, `forward` must return the items of a list one by one");
        }
        results.values.push_back(returned.values.front());
      }
    }
  }

  // Takes the statement's gradients from the front.
  void give(const Statement& statement, std::span<const ObservedTensor>& gradients) {
    Meaning given{.is_spelled_out = true};
    for (size_t count = slots_of(statement.call()->at("inputs")).size(); count > 0; --count) {
      ensure(!gradients.empty(), "a backward pass has no gradients to stand for it");
      const Layout& layout = gradients.front().layout;
      std::vector<Scalar> values;
      values.reserve(static_cast<size_t>(layout.numel()));
      for (int64_t position = 0; position < layout.numel(); ++position) {
        values.push_back(gradients.front().value(position));
      }
      given.values.push_back(written_.add_call(
          BoundCall<ValueId>(literal_operator(), std::move(values), layout.size, layout.dtype)));
      gradients = gradients.subspan(1);
    }
    if (statement.result) {
      meanings_[index_of(*statement.result)] = std::move(given);
    }
  }

  Handles<ValueId> arguments_of(const Statement& call) const {
    return values_of(span_of(call.operands));
  }

  Handles<ValueId> values_of(std::span<const ValueId> names) const {
    Handles<ValueId> values;
    for (const ValueId name : names) {
      const Handles<ValueId>& meant = meanings_[index_of(name)].values;
      values.insert(values.end(), meant.begin(), meant.end());
    }
    return values;
  }

  Function finish(const Handles<ValueId>& returns) && {
    written_.returns.assign(returns.begin(), returns.end());
    return std::move(written_);
  }

 private:
  // What a name stands for in the new function: one value, or those that a call gave as a list.
  struct Meaning {
    Handles<ValueId> values;
    bool is_list = false;
    bool is_spelled_out = false;
  };

  void copy(const Statement& statement, const Function& from, std::vector<Meaning>& meanings,
            GradMode around) {
    const Call* call = statement.call();
    Statement copied{
        statement.action, {}, {}, statement.location, stricter(around, statement.mode)};
    if (call != nullptr) {
      BoundCall<ValueId> bound = rebound(*call, statement.operands, meanings);
      copied.action = std::move(bound.call);
      copied.operands = std::move(bound.tensors);
    } else if (const Meaning& list = meanings[index_of(statement.operands[0])];
               list.is_spelled_out) {
      const int64_t index = std::get<Item>(statement.action).index;
      const auto position =
          static_cast<size_t>(index < 0 ? index + std::ssize(list.values) : index);
      ensure(position < list.values.size(), "`main` takes a result that `forward` does not give");
      if (statement.result) {
        meanings[index_of(*statement.result)] = {{list.values[position]}};
      }
      return;
    } else {
      copied.operands = list.values;
    }
    if (statement.result) {
      copied.result = written_.add_value(from.value_names[index_of(*statement.result)]);
      meanings[index_of(*statement.result)] = {{*copied.result},
                                               call != nullptr && call->op->schema.returns_many()};
    }
    written_.body.push_back(std::move(copied));
  }

  static BoundCall<ValueId> rebound(const Call& call, const Handles<ValueId>& operands,
                                    const std::vector<Meaning>& meanings) {
    BoundCall<ValueId> bound;
    bound.start(*call.op);
    bound.call.inner = call.inner;
    for (const Argument& argument : call.arguments) {
      const auto* whole = std::get_if<ListSlot>(&argument);
      if (whole != nullptr && meanings[index_of(operands[whole->slot])].is_spelled_out) {
        bound.append(meanings[index_of(operands[whole->slot])].values);
        continue;
      }
      for_each_slot(bound.call.arguments.emplace_back(argument), [&](Slot& slot) {
        slot = bound.add(meanings[index_of(operands[slot])].values.front());
      });
    }
    return bound;
  }

  const Function& main_;
  Function written_;
  std::vector<Meaning> meanings_;  // by ValueId of `main`
};

}  // namespace

bool calls_forward(const Statement& statement) {
  return statement.call() != nullptr && calls_forward(*statement.call()->op);
}

bool takes_gradients(const Statement& statement) {
  return statement.call() != nullptr && statement.call()->op == &grad_operator();
}

std::vector<size_t> forward_calls(const Program& program) {
  const std::vector<Statement>& body = program.inputs().body;
  std::vector<size_t> positions;
  for (size_t i = 0; i < body.size(); ++i) {
    if (calls_forward(body[i])) {
      positions.push_back(i);
    }
  }
  return positions;
}

bool makes_leaves(const Program& program) { return has_call_of(program.inputs(), leaf_operator()); }

bool differentiates(const Program& program) {
  return has_call_of(program.inputs(), grad_operator());
}

Program call_alone(const Program& program, size_t call) {
  const Function& main = program.inputs();
  const size_t position = forward_calls(program).at(call);
  CallWriter writer(main);
  for (const Statement& statement : std::span(main.body).first(position)) {
    if (calls_forward(statement)) {
      writer.write_out(statement, program.forward());
    } else {
      writer.copy(statement);
    }
  }
  const Handles<ValueId> arguments = writer.arguments_of(main.body[position]);
  Program alone = program;
  alone.inputs() = std::move(writer).finish(arguments);
  alone.inputs().name = "inputs";
  alone.forward().returns_bare = false;
  for (Statement& statement : alone.forward().body) {
    statement.mode = stricter(statement.mode, main.body[position].mode);
  }
  return alone;
}

Program with_calls_written_out(const Program& program, std::span<const Function> forwards) {
  const Function& main = program.inputs();
  CallWriter writer(main);
  auto next = forwards.begin();
  for (const Statement& statement : main.body) {
    if (calls_forward(statement)) {
      ensure(next != forwards.end(), "a call has no function to stand for it");
      writer.keep_call(statement);
      writer.write_out(statement, *next++);
    } else {
      writer.copy(statement);
    }
  }
  const Handles<ValueId> returns = writer.values_of(main.returns);
  Program flat = program;
  flat.inputs() = std::move(writer).finish(returns);
  flat.forward().body.clear();
  flat.forward().returns.clear();
  flat.forward().returns_bare = false;
  return flat;
}

Program with_gradients_given(const Program& program, std::span<const ObservedTensor> gradients) {
  const Function& main = program.inputs();
  CallWriter writer(main);
  for (const Statement& statement : main.body) {
    if (takes_gradients(statement)) {
      writer.give(statement, gradients);
    } else {
      writer.copy(statement);
    }
  }
  const Handles<ValueId> returns = writer.values_of(main.returns);
  Program given = program;
  given.inputs() = std::move(writer).finish(returns);
  return given;
}

}  // namespace viewsmith
