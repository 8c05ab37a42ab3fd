#include "core/program/fx/annotation.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "core/limits.h"
#include "core/spelling.h"

namespace viewsmith::fx {
namespace {

// By DType.
constexpr std::array<std::string_view, kDTypes.size()> kAbbreviations{
    "b8", "u8", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64"};

class AnnotationReader {
 public:
  AnnotationReader(const syntax::Source& source, const syntax::Token& token)
      : source_(source), token_(token), rest_(token.text.substr(1, token.text.size() - 2)) {}

  Layout read() {
    const std::string_view type = rest_.substr(0, rest_.find('['));
    const auto* const known = std::ranges::find(kAbbreviations, type);
    if (known == kAbbreviations.end() || type == rest_) {
      source_.fail(token_.offset,
                   "{} does not describe a tensor of a dtype that viewsmith has, as "
                   "\"f32[4, 6][6, 1]cpu\" does",
                   quote(rest_));
    }
    rest_.remove_prefix(type.size());
    Layout layout{kDTypes[known - kAbbreviations.begin()], numbers()};
    try {
      layout.stride = rest_.starts_with('[') ? numbers() : contiguous_strides(layout.size);
      if (layout.stride.size() != layout.size.size()) {
        fail("it has {} sizes, but {} strides", layout.size.size(), layout.stride.size());
      }
      required_bytes(layout);
      layout.numel();
    } catch (const EagerError& error) {
      source_.fail(token_.offset, "no tensor fits this annotation: {}", error.what());
    }
    return layout;
  }

 private:
  size_t offset() const { return token_.offset + (rest_.data() - token_.text.data()); }

  Dims numbers() {
    Dims values;
    rest_.remove_prefix(1);
    for (skip(" "); !rest_.starts_with(']'); skip(", ")) {
      if (rest_.empty() || values.size() == kMaxRank) {
        source_.fail(offset(), "expected `]`, after at most {} dimensions", kMaxRank);
      }
      values.push_back(number());
    }
    rest_.remove_prefix(1);
    return values;
  }

  int64_t number() {
    std::string_view word = rest_.substr(0, rest_.find_first_of(",]"));
    word = word.substr(0, word.find_last_not_of(' ') + 1);
    if (word.find_first_of("su") != std::string_view::npos) {
      fail_symbolic(source_, offset(), word);
    }
    int64_t value = 0;
    const auto [end, problem] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (problem != std::errc{} || end != word.data() + word.size() || value < 0) {
      source_.fail(offset(), "{} is not a size or a stride", quote(word));
    }
    rest_.remove_prefix(word.size());
    return value;
  }

  void skip(std::string_view letters) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(letters), rest_.size()));
  }

  const syntax::Source& source_;
  const syntax::Token& token_;
  std::string_view rest_;
};

}  // namespace

Layout read_annotation(const syntax::Source& source, const syntax::Token& annotation) {
  return AnnotationReader(source, annotation).read();
}

void fail_symbolic(const syntax::Source& source, size_t offset, std::string_view what) {
  source.fail(offset,
              "{} stands for a symbolic size or value, but viewsmith needs fixed ones; trace again "
              "with torch.compile(dynamic=False), make_fx(tracing_mode=\"real\"), or export "
              "without dynamic_shapes, and with no call of item() or nonzero()",
              quote(what));
}

void add_input(Function& inputs, const syntax::Token& name, const Layout& layout) {
  constexpr int64_t kPeriod = 31;  // a prime, so that rows differ
  const auto add = [&](BoundCall<ValueId> call, std::string_view suffix) {
    const ValueId value = inputs.add_call(std::move(call), text("{}{}", name.text, suffix));
    inputs.body.back().location = name.location;
    return value;
  };
  const int64_t count = required_bytes(layout) / item_size(layout.dtype);
  const bool may_index = layout.dtype == DType::Int64 || layout.dtype == DType::Int32;
  const int64_t row = layout.size.empty() ? 1 : std::max<int64_t>(layout.size.back(), 1);
  const int64_t period = may_index ? row : layout.dtype == DType::Bool ? 2 : kPeriod;

  using Bound = BoundCall<ValueId>;
  ValueId values = add(Bound(aten<"arange.default">(), count), "_counts");
  if (period == kPeriod && !may_index) {
    values = add(Bound(aten<"add.Tensor">(), values, 7 * std::ssize(inputs.returns)), "_shifted");
  }
  values = add(Bound(aten<"remainder.Scalar">(), values, period), "_cycle");
  if (period == kPeriod && !may_index) {
    values = add(Bound(aten<"add.Tensor">(), values, 1), "_positive");
  }
  values = add(Bound(aten<"_to_copy.default">(), values, layout.dtype), "_storage");
  inputs.returns.push_back(
      add(Bound(aten<"as_strided.default">(), values, layout.size, layout.stride), ""));
}

}  // namespace viewsmith::fx
