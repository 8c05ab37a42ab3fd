#include "dispatch/open_function.h"

#include <vector>

namespace viewsmith::dispatch {
namespace {

thread_local std::vector<const TensorFunction*> open_functions;

}  // namespace

OpenFunction::OpenFunction(const TensorFunction& function)
    : ref{static_cast<int32_t>(open_functions.size())} {
  open_functions.push_back(&function);
}

OpenFunction::~OpenFunction() { open_functions.pop_back(); }

const TensorFunction& function_of(const Call& call, std::string_view parameter) {
  return *open_functions.at(call.get<FunctionRef>(parameter).position);
}

}  // namespace viewsmith::dispatch
