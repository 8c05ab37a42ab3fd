#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/layout.h"
#include "core/program/program.h"
#include "core/scalar.h"

namespace viewsmith {

struct RunRecord;

using Bytes = std::vector<std::byte>;

enum class Status : uint8_t {
  Ok,
  Error,      // PyTorch eager raises too
  Undefined,  // eager runs, but promises no answer
  Invalid,    // not a program, or past a limit
};

std::string_view status_name(Status status);

// What an element of a gradient leaves open.
struct Latitude {
  double slack = 0;  // if the run is inexact: how far rounding in terms that cancel may move it
  bool is_convention = false;
};

struct ObservedTensor {
  Layout layout;
  int32_t storage = 0;  // equal for tensors that share memory
  Bytes elements;       // packed in row-major order
  bool requires_grad = false;

  // Set by the reference if it is a gradient or was computed from one. Its layout and its aliasing
  // then promise nothing.
  bool is_gradient = false;
  std::vector<Latitude> latitudes;  // then by row-major position

  // The element at a row-major position, as the Python number that it equals.
  Scalar value(int64_t position) const;
};

// What an observer can see beside the outputs' values, shapes and dtypes.
struct Shown {
  bool inputs = true;  // their values after the run
  bool storages = true;
  bool aliasing = true;
  bool strides = true;  // and offsets
  bool prints = true;
  bool gradients = true;  // and which tensors require one
};

// All that a caller can see of a run. Storages are numbered in order of first appearance: in the
// arguments before the run, in the arguments after it, and in the outputs. With a `main`, the
// arguments are those of every call in turn, and the outputs are what `main` returns.
struct Observation {
  Status status = Status::Ok;

  // Unless Ok: the cause, and the statement if there is one to blame.
  std::string message;
  std::optional<StatementRef> statement;

  std::vector<ObservedTensor> inputs;  // the arguments, after the run
  std::vector<ObservedTensor> outputs;

  // What now lies in each storage that the arguments had before the run, at its length then.
  std::vector<Bytes> storages;

  // Set by the reference if another correct executor could give other bits: a value was rounded, an
  // order of summation matters, or bits hang on a NaN's payload or the sign of a zero.
  bool inexact = false;

  // The lines that `forward` printed, without their line breaks.
  std::vector<std::string> effects;

  // Set by the reference if it is Invalid only because it does not know an operator's values.
  bool lacks_values = false;

  // Set by the reference if eager raises in backward, because a saved tensor was overwritten. The
  // run is then Ok all the same and has the true gradient, which a compiler may give instead.
  std::string overwritten;
  std::optional<StatementRef> overwritten_at;

  // Set by the reference if a gradient is only eager's convention: why, as at a kink.
  std::string convention;

  // Set by the reference: all that `autograd.grad` gave, as it was then.
  std::vector<ObservedTensor> gradients;

  // The other parts are empty or made up, and no comparison looks at them.
  Shown shown;

  // How an ok run came about, if the reference was asked to keep that. No comparison looks at it.
  std::shared_ptr<const RunRecord> record;
};

// The observation as eager ends the run: an error, if a saved tensor was overwritten.
Observation as_in_eager(Observation observation);

// Adds what `aten._print(printed)` writes: one line, or more if the text holds line breaks.
void add_printed_lines(std::vector<std::string>& lines, std::string_view printed);

// For showing values and for reading them from workers. Executors have their own conversions.
Scalar decode_element(DType dtype, const std::byte* element);
void encode_element(DType dtype, const Scalar& value, std::byte* element);

}  // namespace viewsmith
