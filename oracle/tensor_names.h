#pragma once

#include <string>
#include <vector>

#include "oracle/listing.h"
#include "reference/reference.h"

namespace viewsmith {

// By TensorId, what the reader best knows each tensor of a run as: a parameter of `forward`, else
// its first name, else an item such as `rows[1]`. Empty for a tensor that nothing names.
std::vector<std::string> name_tensors(const Listing& listing, const reference::RunLog& log);

}  // namespace viewsmith
