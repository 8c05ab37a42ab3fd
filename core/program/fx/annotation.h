#pragma once

#include <string_view>

#include "core/program/program.h"
#include "core/program/syntax/lexer.h"

namespace viewsmith::fx {

// Reads a string such as "f32[4, 6][6, 1]cpu". Without strides the tensor is contiguous.
Layout read_annotation(const syntax::Source& source, const syntax::Token& annotation);

// Refuses the text at `offset`, which is `what`, and says how to get a graph without such sizes.
[[noreturn]] void fail_symbolic(const syntax::Source& source, size_t offset, std::string_view what);

// Makes `inputs` return one more tensor, on a storage of its own. Floats and small integers get
// small values, none of them zero. Each row of an int32 or int64 tensor counts up from 0, so that
// it can serve as indices.
void add_input(Function& inputs, const syntax::Token& name, const Layout& layout);

}  // namespace viewsmith::fx
