#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/ops/operator.h"
#include "fuzz/generator/features.h"

// How alias features are numbered, and the kinds of operator that they tell apart.
namespace viewsmith::features {

enum class Item : uint8_t {
  WriteSeenThroughAlias,
  InputsOverlap,
  InputsDisjoint,
  InputTwice,
  InputsOfTwoDtypes,
  InputGapped,
  InputOffset,
  InputBroadcast,
  InputPermuted,
  InputChannelsLast,
  InputEmpty,
  InputScalar,
  InputInfinite,
  AsStridedOfView,
  ViewOfAsStrided,
  AsStridedPastInput,
  DeepChain,
  HiddenBytes,
  InPlaceView,
  InPlaceViewOnInput,
  ResizeShrinksBase,
  ResizeShrinksView,
  ResizeGrowsBase,
  ResizeGrowsView,
  ResizeWithLiveViews,
  ResizeInput,
  Set,
  SetOnInput,
  WriteAfterSet,
  OutStrided,
  OutResized,
  OutOtherDtype,
  OutSeveral,
  ForeachOnOneStorage,
  InPlaceNarrows,
  CompositeAliases,
  CompositeCopies,
  CompositeReturnsArgument,
  MaskIndex,
  WriteEmpty,
  WriteScalar,
  WriteSelfOverlapping,
  ReturnsInput,
  ReturnsAliases,
  ReturnsTwice,
  NoGrad,
  NoGradWrite,
  Inference,
  InferenceWrite,
  Print,
  PrintInCallee,
  CustomPure,
  CustomOnlyWrites,
  CustomWritesAndReturns,
  CustomWritesView,
  CustomWritesList,
  CustomReadsList,
  CustomOptional,
  CustomNone,
  CustomNumber,
  CustomWrittenOverlap,
  CustomReadOverlapsWritten,
  CustomCalledTwice,
  CustomInBody,
  CustomInBranch,
  Cond,
  CondNested,
  CondWrites,
  CondOperandsOverlap,
};

enum class ViewKind : uint8_t {
  Slice,
  Select,
  Reshape,
  Permute,
  Diagonal,
  Split,
  Alias,
  Expand,  // this and the rest are exotic

  Unfold,
  AsStrided,
  Dtype,
  Unsafe,
};

enum class WriteKind : uint8_t { Arithmetic, Copy, Fill, IndexPut, Scatter, Foreach, Out };

// What a pure operator does with the elements that it reads.
enum class ReadKind : uint8_t {
  Pointwise,
  Clone,
  Reorder,
  Join,
  Gather,
  Scatter,
  ViewScatter,
  Reduction,
};

inline constexpr size_t kViewKinds = static_cast<size_t>(ViewKind::Unsafe) + 1;
inline constexpr size_t kWriteKinds = static_cast<size_t>(WriteKind::Out) + 1;
inline constexpr size_t kReadKinds = static_cast<size_t>(ReadKind::Reduction) + 1;

ViewKind view_kind(const Operator& op);
WriteKind write_kind(const Operator& op);
ReadKind read_kind(const Operator& op);

// How a write stands to a pure operator.
enum class Relation : uint8_t {
  ReadAfter,      // it reads what was written
  WrittenBack,    // its result is written to the storage that it read
  SourceWritten,  // what it read is written later
  ResultWritten,  // its result is written
};

FeatureId id_of(Item item);
FeatureId written_dtype(DType dtype);
FeatureId returned_view(ViewKind view);
FeatureId write_through(WriteKind write, ViewKind view);
FeatureId write_after(WriteKind write, WriteKind earlier);
FeatureId related(Relation relation, WriteKind write, ReadKind read);

// Whether compilers often refuse a program that has the feature, or get it wrong for that alone.
bool is_exotic(FeatureId id);

}  // namespace viewsmith::features
