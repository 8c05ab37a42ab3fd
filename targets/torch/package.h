#pragma once

#include <span>
#include <string_view>

namespace viewsmith::pytorch {

struct PackageFile {
  std::string_view path;  // "viewsmith/worker/main.py"
  std::string_view content;
};

// The worker's Python source, which the build copies in from python/.
std::span<const PackageFile> package_files();

}  // namespace viewsmith::pytorch
