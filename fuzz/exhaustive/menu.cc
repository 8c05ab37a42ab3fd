#include "fuzz/exhaustive/menu.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "core/program/parser.h"
#include "reference/reference.h"

namespace viewsmith::exhaustive {
namespace {

// Each of `a` and `b` stands for any tensor that the program has so far.
constexpr std::array<std::string_view, 23> kStatementMenu{
    "aten.slice.Tensor(a, 0, 1)",
    "aten.slice.Tensor(a, -1, 0, None, 2)",
    "aten.select.int(a, -1, 1)",
    "aten.t.default(a)",
    "aten.reshape.default(a, [-1])",
    "aten.expand.default(a, [2, -1])",
    "aten.diagonal.default(a)",
    "aten.unfold.default(a, -1, 2, 2)",
    "aten.as_strided.default(a, [2], [3], 1)",
    "aten.view.dtype(a, torch.int16)",
    "aten.split.Tensor(a, 2, -1)",
    "aten.contiguous.default(a)",
    "aten.mul.Tensor(a, 2)",
    "aten.add_.Tensor(a, 1)",
    "aten.fill_.Scalar(a, 7)",
    "aten.cumsum_.default(a, 0)",
    "aten.tril_.default(a)",
    "aten.t_.default(a)",
    "aten.resize_.default(a, [3])",
    "aten.copy_.default(a, b)",
    "aten.mul_.Tensor(a, b)",
    "aten.neg.out(a, out=b)",
    "aten.set_.source_Tensor(a, b)",
};

// Each is the body of an `inputs()` on `pool`, which holds 12 float32 values.
constexpr std::array<std::string_view, 8> kInputMenu{
    "x = aten.view.default(pool, [3, 4])\n    return (x,)",
    "x = aten.as_strided.default(pool, [4, 3], [1, 4])\n    return (x,)",
    "x = aten.as_strided.default(pool, [2, 2], [6, 2], 1)\n    return (x,)",
    "x = aten.as_strided.default(pool, [2, 3], [0, 1], 2)\n    return (x,)",
    "x = aten.view.default(pool, [3, 4])\n    y = aten.clone.default(x)\n    return (x, y)",
    "x = aten.as_strided.default(pool, [2, 3], [3, 1])\n"
    "    y = aten.as_strided.default(pool, [2, 3], [1, 2], 4)\n    return (x, y)",
    "x = aten.as_strided.default(pool, [2, 3], [4, 1], 1)\n"
    "    y = aten.view.dtype(pool, torch.int32)\n    return (x, y)",
    "return (pool, pool)",
};

Program parse_menu_program(std::string_view inputs, std::string_view parameters,
                           std::string_view statement) {
  return parse_program(
      text("import torch\naten = torch.ops.aten\ndef inputs():\n"
           "    pool = torch.tensor([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], dtype=torch.float32)\n"
           "    {}\ndef forward({}):\n    {}\n    return ()\n",
           inputs, parameters, statement));
}

// The operands of each are `a`, or `a` and then `b`.
const std::vector<Call>& menu_calls() {
  static const std::vector<Call> calls = [] {
    std::vector<Call> parsed;
    parsed.reserve(kStatementMenu.size());
    for (const std::string_view statement : kStatementMenu) {
      const Program program = parse_menu_program("return (pool, pool)", "a, b", statement);
      parsed.push_back(*program.forward().body.front().call());
    }
    return parsed;
  }();
  return calls;
}

// Of a list of views, the program takes the last.
void append_menu_call(Function& forward, const Call& call, Handles<ValueId> operands) {
  BoundCall<ValueId> bound;
  bound.call = call;
  bound.tensors = std::move(operands);
  if (call.op->form != Form::Pure) {
    forward.add_effect(std::move(bound));
    return;
  }
  const ValueId result = forward.add_call(std::move(bound));
  forward.returns.push_back(call.op->schema.returns_many() ? forward.add_item(result, -1) : result);
}

class Extender {
 public:
  Extender(Program start, const Visit& visit) : program_(std::move(start)), visit_(visit) {}

  void extend(int statements) {
    const Function& forward = program_.forward();
    std::vector<ValueId> tensors = forward.parameters;
    tensors.insert(tensors.end(), forward.returns.begin(), forward.returns.end());
    for (const Call& call : menu_calls()) {
      const auto operands = std::ranges::count_if(call.arguments, [](const Argument& argument) {
        return std::holds_alternative<TensorSlot>(argument);
      });
      for (const ValueId a : tensors) {
        for (size_t b = 0; b < (operands == 2 ? tensors.size() : 1); ++b) {
          try_call(call, operands == 2 ? Handles<ValueId>{a, tensors[b]} : Handles<ValueId>{a},
                   statements - 1);
        }
      }
    }
  }

 private:
  void try_call(const Call& call, Handles<ValueId> operands, int further) {
    Function& forward = program_.forward();
    const std::array lengths{forward.body.size(), forward.returns.size(),
                             forward.value_names.size()};
    append_menu_call(forward, call, std::move(operands));
    if (const Observation expected = reference::run(program_); expected.status == Status::Ok) {
      visit_(program_, expected);
      if (further > 0) {
        extend(further);
      }
    }
    forward.body.resize(lengths[0]);
    forward.returns.resize(lengths[1]);
    forward.value_names.resize(lengths[2]);
  }

  Program program_;
  const Visit& visit_;
};

}  // namespace

std::vector<Program> empty_programs() {
  std::vector<Program> programs;
  for (const std::string_view inputs : kInputMenu) {
    Program& program = programs.emplace_back(
        parse_menu_program(inputs, inputs.ends_with(",)") ? "x" : "x, y", ""));
    for (Statement& statement : program.inputs().body) {
      statement.location = {};
    }
  }
  return programs;
}

void extend(const Program& start, int statements, const Visit& visit) {
  if (statements > 0) {
    Extender(start, visit).extend(statements);
  }
}

}  // namespace viewsmith::exhaustive
