#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/program/syntax/source.h"
#include "core/program/syntax/value.h"

namespace viewsmith::syntax {

// What stands after a function's `return`.
enum class ReturnForm : uint8_t { Nothing, Tensor, Many };

// The operators outside the table and the branch functions that a file can name so far.
class Definitions {
 public:
  Definitions();

  // Under `torch.ops`, and under the name of its body.
  void add_operator(const Operator& op, const std::string& function_name);
  void add_branch(const std::string& name, FunctionRef function, ReturnForm form);

  // Under `name.apply`. The `backward` stands after `forward`.
  void add_class(const std::string& name, FunctionRef forward, ReturnForm form);

  // Null if there is none.
  const Operator* find_operator(const std::string& spelling) const;
  std::optional<FunctionRef> find_branch(const std::string& name) const;

  // "; did you mean ...?", or nothing.
  std::string guess(const std::string& spelling) const;

  ReturnForm return_form(FunctionRef branch) const { return forms_.at(branch.position); }

  // A call of the operator that find_operator() gives for the spelling.
  BoundCall<ValueId> bind(const Source& source, size_t offset, const std::string& spelling,
                          std::span<const Value> arguments) const;

  // Whether Python gets a tensor from the call, though its operator gives a list.
  bool gives_bare_tensor(const Call& call) const;

 private:
  BoundCall<ValueId> bind_cond(const Source& source, size_t offset,
                               std::span<const Value> arguments) const;

  BoundCall<ValueId> bind_loop(const Source& source, size_t offset, bool is_untraced,
                               std::span<const Value> arguments) const;

  std::unordered_map<std::string, const Operator*> operators_;
  std::unordered_map<std::string, FunctionRef> classes_;  // by the spelling of their `apply`
  std::unordered_map<std::string, FunctionRef> branches_;
  std::unordered_map<int32_t, ReturnForm> forms_;  // by position
};

}  // namespace viewsmith::syntax
