#pragma once

#include <string>
#include <string_view>

#include "core/layout.h"
#include "core/program/syntax/lexer.h"

namespace viewsmith::fx {

// What a graph's text says of one of its arguments.
struct Described {
  std::string name;
  size_t offset = 0;  // of the description, in the text
  std::string dtype;  // as it follows `torch.`; it need not be one of ours
  Dims size;
  Dims stride;
  int64_t storage_offset = 0;
  std::string storage;  // arguments that name the same one share it; empty for one of its own
  int64_t storage_bytes = 0;
  std::string literal;  // a `torch.tensor(...)`, if the text gives the values
};

// Reads a string such as "f32[4, 6][6, 1]cpu". Without strides the tensor is contiguous.
Described read_annotation(const syntax::Source& source, const syntax::Token& annotation);

// Puts quotes around each annotation in a line of code, as PyTorch has done since 2.2.
std::string with_quoted_annotations(std::string_view line);

// 0 if PyTorch has no dtype of that name.
int64_t item_size_of(std::string_view dtype);

// Makes it contiguous if it has no strides, and gives how many elements its storage must have.
// Refuses a layout that no tensor can have.
int64_t settle_layout(const syntax::Source& source, Described& tensor, bool has_strides);

// Refuses the text at `offset`, which is `what`, and says how to get a graph without such sizes.
[[noreturn]] void fail_symbolic(const syntax::Source& source, size_t offset, std::string_view what);

}  // namespace viewsmith::fx
