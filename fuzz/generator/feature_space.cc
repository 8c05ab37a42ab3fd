#include "fuzz/generator/feature_space.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace viewsmith {
namespace features {
namespace {

constexpr auto kItemNames = std::to_array<std::string_view>({
    "writes one alias, then reads or returns another",
    "inputs overlap",
    "inputs share a storage but no byte",
    "one object is two inputs",
    "inputs share a storage under two dtypes",
    "input with gaps",
    "input at an offset",
    "input with stride 0",
    "input with permuted dimensions",
    "input in channels-last order",
    "empty input",
    "0-d input",
    "infinity in an input",
    "as_strided of a view",
    "view of as_strided",
    "as_strided reaches outside an input",
    "write through a chain deeper than 8",
    "result that carries hidden bytes",
    "in-place view",
    "in-place view on an input",
    "resize_ shrinks a base",
    "resize_ shrinks a view",
    "resize_ grows a base",
    "resize_ grows a view",
    "resize_ of a base that has views",
    "resize_ of an input",
    "set_",
    "set_ on an input",
    "write to an old alias after set_",
    "out= is strided",
    "out= is resized",
    "out= has another dtype than the operands",
    "out= is one of several",
    "foreach writes one storage twice",
    "in-place result is narrowed",
    "composite aliases",
    "composite copies",
    "composite returns its argument",
    "indexing by a mask",
    "write to an empty tensor",
    "write to a 0-d tensor",
    "write to a tensor that overlaps itself",
    "returns an input",
    "returns two tensors on one storage",
    "returns one object twice",
    "no_grad block",
    "write under no_grad",
    "inference_mode block",
    "write under inference_mode",
    "print",
    "print in a branch or a body",
    "custom operator only returns",
    "custom operator only writes",
    "custom operator writes and returns",
    "custom operator writes a view",
    "custom operator writes a list",
    "custom operator reads a list",
    "custom operator gets an optional tensor",
    "custom operator gets None",
    "custom operator gets a number",
    "custom operator writes arguments that overlap",
    "custom operator's read-only argument overlaps a written one",
    "custom operator is called twice",
    "custom operator in a body",
    "custom operator in a branch",
    "cond",
    "cond in a branch or a body",
    "cond writes an operand",
    "cond's operands overlap",
});
static_assert(kItemNames.size() == static_cast<size_t>(Item::CondOperandsOverlap) + 1);

constexpr std::array<std::string_view, kViewKinds> kViewNames{
    "slice", "select", "reshape", "permute",    "diagonal",   "split",
    "alias", "expand", "unfold",  "as_strided", "dtype view", "unsafe view"};
constexpr std::array<std::string_view, kWriteKinds> kWriteNames{
    "arithmetic", "copy_", "fill_", "index_put_", "scatter_", "foreach", "out="};
constexpr std::array<std::string_view, kReadKinds> kReadNames{
    "pointwise", "clone", "flip or roll", "join", "gather", "scatter", "view scatter", "reduction"};
constexpr std::array<std::string_view, 4> kRelationNames{
    "is read by", "writes back its own", "overwrites the source of", "writes the result of"};

constexpr size_t kFirstDtype = kItemNames.size();
constexpr size_t kFirstReturned = kFirstDtype + kDTypes.size();
constexpr size_t kFirstThrough = kFirstReturned + kViewKinds;
constexpr size_t kFirstAfter = kFirstThrough + kWriteKinds * kViewKinds;
constexpr size_t kFirstRelated = kFirstAfter + kWriteKinds * kWriteKinds;
static_assert(kFirstRelated + kRelationNames.size() * kWriteKinds * kReadKinds <= kMaxFeatures);

template <class Row, class Column>
FeatureId cell(size_t first, Row row, size_t columns, Column column) {
  return static_cast<FeatureId>(first + static_cast<size_t>(row) * columns +
                                static_cast<size_t>(column));
}

void name_pairs(std::vector<std::string>& names, std::string_view link,
                std::span<const std::string_view> columns) {
  for (const std::string_view write : kWriteNames) {
    for (const std::string_view column : columns) {
      names.push_back(text("{} {} {}", write, link, column));
    }
  }
}

std::vector<std::string> make_names() {
  std::vector<std::string> names(kItemNames.begin(), kItemNames.end());
  for (const DType dtype : kDTypes) {
    names.push_back(text("write to {}", dtype_name(dtype)));
  }
  for (const std::string_view view : kViewNames) {
    names.push_back(text("returns {} of a written storage", view));
  }
  name_pairs(names, "through", kViewNames);
  name_pairs(names, "after", kWriteNames);
  for (const std::string_view relation : kRelationNames) {
    name_pairs(names, relation, kReadNames);
  }
  return names;
}

template <class Kind>
using KindsByStem = std::initializer_list<std::pair<Kind, std::initializer_list<std::string_view>>>;

template <class Kind>
Kind by_stem(const Operator& op, Kind otherwise, KindsByStem<Kind> kinds) {
  for (const auto& [kind, stems] : kinds) {
    if (std::ranges::count(stems, op.stem) > 0) {
      return kind;
    }
  }
  return otherwise;
}

}  // namespace

ViewKind view_kind(const Operator& op) {
  if (op.full_name == "view.dtype") {
    return ViewKind::Dtype;
  }
  return by_stem(op, ViewKind::Alias,
                 {{ViewKind::Slice, {"slice", "narrow"}},
                  {ViewKind::Select, {"select"}},
                  {ViewKind::Reshape, {"view", "reshape", "flatten", "squeeze", "unsqueeze"}},
                  {ViewKind::Permute, {"permute", "transpose", "t", "movedim"}},
                  {ViewKind::Diagonal, {"diagonal"}},
                  {ViewKind::Split, {"split", "split_with_sizes", "chunk", "unbind"}},
                  {ViewKind::Expand, {"expand"}},
                  {ViewKind::Unfold, {"unfold"}},
                  {ViewKind::AsStrided, {"as_strided"}},
                  {ViewKind::Unsafe, {"_unsafe_view", "unsafe_split"}}});
}

WriteKind write_kind(const Operator& op) {
  if (op.form == Form::Out) {
    return WriteKind::Out;
  }
  switch (op.family) {
    case Family::Foreach:
      return WriteKind::Foreach;
    case Family::Indexed:
      return op.stem == "index_put" ? WriteKind::IndexPut : WriteKind::Scatter;
    case Family::Pointwise:
      return op.element ? WriteKind::Arithmetic
                        : (op.stem == "copy" ? WriteKind::Copy : WriteKind::Fill);
    default:
      return WriteKind::Arithmetic;
  }
}

ReadKind read_kind(const Operator& op) {
  switch (op.family) {
    case Family::ViewCopy:
    case Family::Composite:
      return ReadKind::Clone;
    case Family::ViewScatter:
      return ReadKind::ViewScatter;
    case Family::Reduction:
      return ReadKind::Reduction;
    default:
      return by_stem(op, op.family == Family::Indexed ? ReadKind::Scatter : ReadKind::Pointwise,
                     {{ReadKind::Clone, {"clone", "copy", "_to_copy"}},
                      {ReadKind::Reorder, {"flip", "roll"}},
                      {ReadKind::Join, {"cat", "stack", "repeat"}},
                      {ReadKind::Gather, {"index", "index_select", "gather"}}});
  }
}

FeatureId id_of(Item item) { return static_cast<FeatureId>(item); }
FeatureId written_dtype(DType dtype) { return cell(kFirstDtype, 0, 0, dtype); }
FeatureId returned_view(ViewKind view) { return cell(kFirstReturned, 0, 0, view); }

FeatureId write_through(WriteKind write, ViewKind view) {
  return cell(kFirstThrough, write, kViewKinds, view);
}

FeatureId write_after(WriteKind write, WriteKind earlier) {
  return cell(kFirstAfter, write, kWriteKinds, earlier);
}

FeatureId related(Relation relation, WriteKind write, ReadKind read) {
  return cell(cell(kFirstRelated, relation, kWriteKinds * kReadKinds, 0), write, kReadKinds, read);
}

bool is_exotic(FeatureId id) {
  if (id >= kFirstReturned && id < kFirstAfter) {
    return (id - kFirstReturned) % kViewKinds >= static_cast<size_t>(ViewKind::Expand);
  }
  const auto within = [&](Item first, Item last) {
    return id >= id_of(first) && id <= id_of(last);
  };
  return id == id_of(Item::InputsOfTwoDtypes) || id == id_of(Item::InputBroadcast) ||
         id == id_of(Item::ForeachOnOneStorage) || id == id_of(Item::WriteSelfOverlapping) ||
         within(Item::AsStridedOfView, Item::AsStridedPastInput) ||
         within(Item::InPlaceViewOnInput, Item::OutResized);
}

}  // namespace features

std::span<const std::string> feature_names() {
  static const std::vector<std::string> names = features::make_names();
  return names;
}

size_t item_feature_count() { return features::kFirstThrough; }

}  // namespace viewsmith
