#pragma once

#include <string_view>

#include "core/program/fx/dump.h"
#include "core/program/parser.h"

namespace viewsmith::fx {

// Makes a program of one of the dump's graphs. Throws InputError.
Program read_graph(const Dump& dump, std::string_view file_name, const ReadOptions& options);

}  // namespace viewsmith::fx
