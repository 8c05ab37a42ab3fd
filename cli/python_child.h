#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace viewsmith::cli {

// Calls main() of a module of the embedded package, in a child that shares our terminal and gets
// the signals that are sent to us. Its sys.argv is a scratch folder and then `words`, and its
// VIEWSMITH_BINARY is this executable. `afterwards` may read what it has left in that folder.
// Gives its exit status, or 128 and the signal that ended it.
int run_python(const std::string& python, std::string_view module,
               const std::vector<std::string>& words,
               const std::function<void(const std::string& folder)>& afterwards = {});

}  // namespace viewsmith::cli
