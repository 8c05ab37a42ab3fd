#pragma once

#include <string>
#include <string_view>

namespace viewsmith::fx {

// The text of a program or of an FX graph, in a program's form, with no operator looked up. That
// is for Python to read where the calls are foreign. Statements stay on their lines. `graph` is as
// in ReadOptions. Throws InputError.
std::string transcribe(std::string_view pasted, std::string_view file_name, int graph);

}  // namespace viewsmith::fx
