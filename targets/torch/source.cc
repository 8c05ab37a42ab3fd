#include "targets/torch/source.h"

#include "core/program/printer.h"

namespace viewsmith::pytorch {
namespace {

// A call that has a tensor to follow, and names no device, needs none.
void name_device(Function& function, const std::string& device) {
  for (Statement& statement : function.body) {
    Call* call = std::get_if<Call>(&statement.action);
    const bool is_aten = call != nullptr && call->op->in_table();
    const auto parameter = is_aten ? call->op->schema.find("device") : std::nullopt;
    if (parameter && (statement.operands.empty() ||
                      !std::holds_alternative<None>(call->arguments[*parameter]))) {
      call->arguments[*parameter] = device;
    }
  }
}

// A literal has no parameter for its device, so that goes into the printed call.
std::string name_device_of_literals(const std::string& source, const std::string& device) {
  std::string moved;
  size_t copied = 0;
  for (size_t call = 0; (call = source.find("torch.tensor(", call + 1)) != std::string::npos;) {
    if (source[source.find_last_of("\"\n", call)] == '"') {
      continue;  // within a printed string
    }
    const size_t close = source.rfind(')', source.find('\n', call));
    moved.append(source, copied, close - copied);
    moved += text(", device=\"{}\")", device);
    copied = close + 1;
  }
  return moved.append(source, copied);
}

std::string print_with(const Program& program, const Program* fresh) {
  std::string source = print_program(program);
  if (fresh != nullptr) {
    Function inputs = fresh->inputs();
    inputs.name = "fresh_inputs";
    source += "\n\n" + print_function(inputs, fresh->functions);
  }
  return source;
}

Program on_device(Program program, const std::string& device) {
  for (Function& function : program.functions) {
    name_device(function, device);
  }
  return program;
}

}  // namespace

std::string print_source(const Program& program, const Program* fresh, const std::string& device) {
  if (device == "cpu") {
    return print_with(program, fresh);
  }
  const Program moved_fresh = fresh != nullptr ? on_device(*fresh, device) : Program();
  return name_device_of_literals(
      print_with(on_device(program, device), fresh != nullptr ? &moved_fresh : nullptr), device);
}

}  // namespace viewsmith::pytorch
