#pragma once

#include <optional>
#include <string>

#include "core/program/program.h"

namespace viewsmith {

// A functionalized `forward` is a prologue of as_strided and view.dtype, a pure body, and an
// epilogue of views and write-backs to inputs. Names the first statement that breaks this, if one
// does.
std::optional<std::string> find_impurity(const Function& forward, bool body_may_alias);

}  // namespace viewsmith
