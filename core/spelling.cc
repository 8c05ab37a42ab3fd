#include "core/spelling.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>

#include "core/text.h"

namespace viewsmith {
namespace {

constexpr size_t kLongestName = 64;

bool same_letter(char a, char b) {
  return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

// Insertions, deletions, replacements and swaps of neighbours, ignoring case.
size_t edit_distance(std::string_view a, std::string_view b) {
  using Row = std::array<size_t, kLongestName + 1>;
  Row older{};
  Row last{};
  std::iota(last.begin(), last.end(), size_t{0});
  for (size_t i = 1; i <= a.size(); ++i) {
    Row row{i};
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace = last[j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1);
      row[j] = std::min({replace, last[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
    older = last;
    last = row;
  }
  return last[b.size()];
}

}  // namespace

std::string did_you_mean(std::string_view typed, const std::vector<std::string_view>& candidates,
                         std::string_view prefix) {
  std::string_view best;
  size_t least = (typed.size() + 1) / 3 + 1;
  for (const std::string_view candidate : candidates) {
    if (std::max(typed.size(), candidate.size()) > kLongestName) {
      continue;
    }
    const size_t distance = edit_distance(typed, candidate);
    if (distance < least || (distance == least && !best.empty() && candidate < best)) {
      best = candidate;
      least = distance;
    }
  }
  return best.empty() ? "" : text("; did you mean `{}{}`?", prefix, best);
}

size_t utf8_length(std::string_view bytes) {
  const auto byte = [&](size_t i) -> uint32_t {
    return i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0;
  };
  if (byte(0) < 0x80) {
    return bytes.empty() ? 0 : 1;
  }
  if (byte(0) < 0xc0 || byte(0) >= 0xf8) {
    return 0;
  }
  const size_t length = byte(0) >= 0xf0 ? 4 : byte(0) >= 0xe0 ? 3 : 2;
  uint32_t code = byte(0) & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0U) != 0x80) {
      return 0;
    }
    code = (code << 6U) | (byte(i) & 0x3fU);
  }
  constexpr std::array<uint32_t, 5> kLeastByLength{0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return code >= kLeastByLength[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

std::string printable(std::string_view raw) {
  std::string shown;
  while (!raw.empty()) {
    const auto first = static_cast<unsigned char>(raw.front());
    const size_t length = utf8_length(raw);
    const bool control =
        first < ' ' || first == 0x7f ||
        (first == 0xc2 && length == 2 && static_cast<unsigned char>(raw[1]) < 0xa0);
    if (length == 0 || control) {
      shown += text("\\x{:02x}", first);
      raw.remove_prefix(1);
    } else {
      shown += raw.substr(0, length);
      raw.remove_prefix(length);
    }
  }
  return shown;
}

std::string quote(std::string_view raw) {
  return text("`{}{}`", printable(raw.substr(0, kLongestName)),
              raw.size() > kLongestName ? "..." : "");
}

}  // namespace viewsmith
