#include "core/program/fx/annotation.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "core/limits.h"
#include "core/spelling.h"

namespace viewsmith::fx {
namespace {

struct Abbreviation {
  std::string_view letters;
  std::string_view dtype;
  int64_t item_size;
};

constexpr std::array<Abbreviation, 17> kAbbreviations{{{"b8", "bool", 1},
                                                       {"u8", "uint8", 1},
                                                       {"i8", "int8", 1},
                                                       {"i16", "int16", 2},
                                                       {"i32", "int32", 4},
                                                       {"i64", "int64", 8},
                                                       {"f16", "float16", 2},
                                                       {"bf16", "bfloat16", 2},
                                                       {"f32", "float32", 4},
                                                       {"f64", "float64", 8},
                                                       {"u16", "uint16", 2},
                                                       {"u32", "uint32", 4},
                                                       {"u64", "uint64", 8},
                                                       {"c64", "complex64", 8},
                                                       {"c128", "complex128", 16},
                                                       {"f8e4m3fn", "float8_e4m3fn", 1},
                                                       {"f8e5m2", "float8_e5m2", 1}}};

const Abbreviation* find_abbreviation(std::string_view annotation) {
  const size_t bracket = annotation.find('[');
  const auto* const found =
      std::ranges::find(kAbbreviations, annotation.substr(0, bracket), &Abbreviation::letters);
  return found != kAbbreviations.end() && bracket != std::string_view::npos ? found : nullptr;
}

// Of the annotation that `code` starts with, or 0.
size_t length_of_bare_annotation(std::string_view code) {
  constexpr size_t kLongestStart = 10;
  if (!code.starts_with("Sym(") && find_abbreviation(code.substr(0, kLongestStart)) == nullptr) {
    return 0;
  }
  int depth = 0;
  const auto ends = [&](char letter) {
    depth += letter == '[' || letter == '(' ? 1 : letter == ']' || letter == ')' ? -1 : 0;
    return depth < 0 || (depth == 0 && std::string_view(" ,;=").find(letter) != std::string::npos);
  };
  return static_cast<size_t>(std::ranges::find_if(code, ends) - code.begin());
}

class AnnotationReader {
 public:
  AnnotationReader(const syntax::Source& source, const syntax::Token& token)
      : source_(source), token_(token), rest_(token.text.substr(1, token.text.size() - 2)) {}

  Described read() {
    const Abbreviation* const known = find_abbreviation(rest_);
    if (known == nullptr) {
      source_.fail(token_.offset,
                   "{} does not describe a tensor of a dtype that viewsmith has, as "
                   "\"f32[4, 6][6, 1]cpu\" does",
                   quote(rest_));
    }
    rest_.remove_prefix(known->letters.size());
    Described tensor{
        .offset = token_.offset, .dtype = std::string(known->dtype), .size = numbers()};
    const bool has_strides = rest_.starts_with('[');
    if (has_strides) {
      tensor.stride = numbers();
    }
    settle_layout(source_, tensor, has_strides);
    return tensor;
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

Described read_annotation(const syntax::Source& source, const syntax::Token& annotation) {
  return AnnotationReader(source, annotation).read();
}

void fail_symbolic(const syntax::Source& source, size_t offset, std::string_view what) {
  source.fail(offset,
              "{} stands for a symbolic size or value, but viewsmith needs fixed ones; trace again "
              "with torch.compile(dynamic=False), make_fx(tracing_mode=\"real\"), or export "
              "without dynamic_shapes, and with no call of item() or nonzero()",
              quote(what));
}

std::string with_quoted_annotations(std::string_view line) {
  std::string quoted;
  size_t code_left = std::min(line.find('#'), line.size());
  for (size_t at = line.find(": "); at < code_left; at = line.find(": ")) {
    const size_t start = at + 2;
    const size_t length = length_of_bare_annotation(line.substr(start));
    const std::string_view mark = length > 0 ? "\"" : "";
    quoted.append(line.substr(0, start))
        .append(mark)
        .append(line.substr(start, length))
        .append(mark);
    line.remove_prefix(start + length);
    code_left -= std::min(code_left, start + length);
  }
  return quoted.append(line);
}

int64_t item_size_of(std::string_view dtype) {
  const auto* const found = std::ranges::find(kAbbreviations, dtype, &Abbreviation::dtype);
  return found != kAbbreviations.end() ? found->item_size : 0;
}

int64_t settle_layout(const syntax::Source& source, Described& tensor, bool has_strides) {
  try {
    if (!has_strides) {
      tensor.stride = contiguous_strides(tensor.size);
    }
    if (tensor.stride.size() != tensor.size.size()) {
      fail("it has {} sizes, but {} strides", tensor.size.size(), tensor.stride.size());
    }
    const Layout in_bytes{DType::UInt8, tensor.size, tensor.stride, tensor.storage_offset};
    const int64_t elements = required_bytes(in_bytes);
    checked_mul(elements, item_size_of(tensor.dtype));
    in_bytes.numel();
    return elements;
  } catch (const EagerError& error) {
    source.fail(tensor.offset, "no tensor fits this annotation: {}", error.what());
  }
}

}  // namespace viewsmith::fx
