#include "oracle/symptom.h"

#include <algorithm>
#include <cctype>

#include "core/ops/operator.h"
#include "core/spelling.h"

namespace viewsmith {
namespace {

constexpr size_t kMaxStemLength = 100;

// Few enough to end before a stem does, however long the names in it are.
constexpr size_t kWordsOfPattern = 8;

bool names_a_dtype(std::string word) {
  std::ranges::transform(word, word.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  return find_dtype(word) || word == "byte" || word == "char";
}

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// What stands in the stem for the word or sign that `rest` starts with, which it takes off.
std::string take_token(std::string_view& rest) {
  if (rest[0] == '[' || (rest[0] == '(' && rest.size() > 1 && !std::isalpha(rest[1] & 0x7f))) {
    const size_t close = rest.find(rest[0] == '[' ? ']' : ')');
    rest.remove_prefix(close == std::string_view::npos ? rest.size() : close + 1);
    return "#";
  }
  const auto letters =
      static_cast<size_t>(std::ranges::find_if_not(rest, is_word_letter) - rest.begin());
  const std::string token(rest.substr(0, std::max<size_t>(letters, 1)));
  rest.remove_prefix(token.size());
  const bool varies =
      token.find_first_of("0123456789") != std::string::npos || names_a_dtype(token);
  if (token == "-" && !rest.empty() && std::isdigit(static_cast<unsigned char>(rest[0])) != 0) {
    return "";
  }
  return varies ? "#" : token;
}

std::string without_varying_parts(std::string_view rest) {
  std::string stem;
  while (!rest.empty() && (stem.size() < kMaxStemLength || rest[0] != ' ')) {
    stem += take_token(rest);
  }
  return stem;
}

// A message names a line only if its program came from a file.
std::string without_lines(std::string line) {
  constexpr std::string_view kLabel = "line ";
  for (size_t at = 0; (at = line.find(kLabel, at)) != std::string::npos;) {
    const size_t end = line.find_first_not_of("0123456789#", at + kLabel.size());
    if (end > at + kLabel.size() && end != std::string::npos && line.compare(end, 2, ", ") == 0) {
      line.erase(at, end + 2 - at);
    } else {
      at += kLabel.size();
    }
  }
  return line;
}

// As `flip`, 'aten::flip', aten.flip.default or %copy_to do.
bool names_an_operator(std::string_view word) {
  if (word.find('%') != std::string_view::npos) {
    return true;
  }
  while (!word.empty()) {
    const std::string token = take_token(word);
    if (token == "aten" || token == "prims" || !find_overloads(token).empty()) {
      return true;
    }
  }
  return false;
}

// As autograd names the node of one: `SplitWithSizes`.
bool names_a_node(std::string_view word) {
  std::string name;
  for (const unsigned char letter : word) {
    name += std::isupper(letter) != 0 && !name.empty() ? "_" : "";
    name += static_cast<char>(std::tolower(letter));
  }
  return !find_overloads(name).empty();
}

template <class T>
bool agree_if_both_given(const T& one, const T& other) {
  return one == T{} || other == T{} || one == other;
}

}  // namespace

bool Symptom::identifies_cause() const {
  return cause.names_a_bug() || (kind == MismatchKind::Exception && !cause.frame.empty());
}

bool Symptom::has_same_cause(const Symptom& other) const {
  if (!identifies_cause() || !other.identifies_cause()) {
    return false;
  }
  // A pass's bug may show in any layer above it, and in any way.
  if (cause.names_a_bug() || other.cause.names_a_bug()) {
    return cause.layer == other.cause.layer && cause.pass == other.cause.pass &&
           cause.defect == other.cause.defect;
  }
  return may_share_layer_and_frame(other) &&
         (message == other.message || message_pattern(message) == message_pattern(other.message));
}

bool Symptom::may_share_layer_and_frame(const Symptom& other) const {
  return agree_if_both_given(depth, other.depth) &&
         agree_if_both_given(cause.frame, other.cause.frame);
}

bool Symptom::may_share_place(const Symptom& other) const {
  return may_share_layer_and_frame(other) &&
         (cause.pass.empty() || other.cause.pass.empty() ||
          (cause.pass == other.cause.pass &&
           (!cause.names_a_pass() || cause.defect == other.cause.defect)));
}

Symptom symptom_of(const Mismatch& worst) {
  return {worst.kind,
          worst.kind == MismatchKind::Exception ? message_stem(worst.actual) : "",
          {.frame = worst.frame}};
}

Symptom symptom_of(const Verdict& verdict) { return symptom_of(verdict.mismatches.front()); }

std::string message_stem(std::string_view message) {
  message.remove_prefix(std::min(message.find_first_not_of(" \t\r\n"), message.size()));
  // Known files hold stems, which are read as messages. So a stem must be its own stem, and one
  // pass does not give that: "f(u0)" becomes "f(#)", and then "f#".
  return without_varying_parts(without_varying_parts(
      without_lines(printable(message.substr(0, message.find_first_of("\r\n"))))));
}

std::string message_pattern(std::string_view stem) {
  std::string pattern;
  for (size_t words = 0; words < kWordsOfPattern && !stem.empty(); ++words) {
    const std::string_view word = stem.substr(0, stem.find(' '));
    stem.remove_prefix(std::min(word.size() + 1, stem.size()));
    const bool varies = names_an_operator(word) || word.find('#') != std::string_view::npos ||
                        (pattern.ends_with(" of") && names_a_node(word));
    pattern += text("{}{}", words == 0 ? "" : " ", varies ? "#" : word);
  }
  return pattern;
}

bool is_fatal(MismatchKind kind) { return kind <= MismatchKind::Hang; }

bool gave_a_result(MismatchKind kind) { return !is_fatal(kind) && kind != MismatchKind::Exception; }

bool is_wrong_data(MismatchKind kind) {
  return kind >= MismatchKind::Shape && kind <= MismatchKind::Storage;
}

MismatchKind gravity(MismatchKind kind) { return is_wrong_data(kind) ? MismatchKind::Value : kind; }

bool may_also_show_as(MismatchKind cause, MismatchKind seen) {
  if (gravity(cause) == gravity(seen)) {
    return true;
  }
  return cause > MismatchKind::Hang && cause < seen && cause != MismatchKind::Impure &&
         seen != MismatchKind::Impure;
}

}  // namespace viewsmith
