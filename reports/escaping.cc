#include "reports/escaping.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "core/spelling.h"

namespace viewsmith {
namespace {

std::string with_replacements(std::string_view raw,
                              std::initializer_list<std::pair<char, std::string_view>> table) {
  std::string replaced;
  for (const char letter : visible_lines(raw)) {
    const auto* entry = std::ranges::find(table, letter, &std::pair<char, std::string_view>::first);
    replaced += entry == table.end() ? std::string_view(&letter, 1) : entry->second;
  }
  return replaced;
}

std::string backquotes_longer_than_any_in(std::string_view content, size_t least) {
  size_t run = 0;
  for (const char letter : content) {
    run = letter == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  return std::string(least, '`');
}

}  // namespace

size_t visible_length(std::string_view bytes) {
  const std::string_view first = bytes.substr(0, utf8_length(bytes));
  const auto is_within = [&](std::string_view least, std::string_view most) {
    return first >= least && first <= most;
  };
  // As UTF-8: DEL to U+009F, U+2028 to U+202E, U+2066 to U+2069, and U+FFFE and U+FFFF.
  const bool is_unseen =
      first < " " || is_within("\x7f", "\xc2\x9f") ||
      (first.starts_with("\xe2\x80") && first.back() >= '\xa8' && first.back() <= '\xae') ||
      (first.starts_with("\xe2\x81") && first.back() >= '\xa6' && first.back() <= '\xa9') ||
      is_within("\xef\xbf\xbe", "\xef\xbf\xbf");
  return is_unseen ? 0 : first.size();
}

std::string visible_lines(std::string_view raw) {
  std::string shown;
  while (!raw.empty()) {
    const size_t length = raw.front() == '\n' ? 1 : visible_length(raw);
    if (length == 0) {
      shown += text("\\x{:02x}", static_cast<unsigned char>(raw.front()));
    }
    shown += raw.substr(0, length);
    raw.remove_prefix(std::max<size_t>(length, 1));
  }
  return shown;
}

std::string escaped_for_markup(std::string_view raw) {
  return with_replacements(
      raw, {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}, {'\'', "&#39;"}});
}

std::string dot_string(std::string_view raw) {
  return text("\"{}\"", with_replacements(
                            raw, {{'\\', "\\\\"}, {'"', "\\\""}, {'&', "&amp;"}, {'\n', "\\n"}}));
}

// A table is split at `|` before its code is read, and readers differ on how to escape that.
std::string markdown_code(std::string_view raw) {
  const std::string line = with_replacements(raw, {{'\n', "\\x0a"}, {'|', "\\x7c"}});
  const std::string quotes = backquotes_longer_than_any_in(line, 1);
  const bool needs_room = line.empty() || quotes.size() > 1;
  return text("{0}{1}{2}{1}{0}", quotes, needs_room ? " " : "", line);
}

std::string markdown_block(std::string_view content, std::string_view language) {
  return text("{0}{1}\n{2}{3}{0}\n", backquotes_longer_than_any_in(content, 3), language,
              visible_lines(content), content.ends_with('\n') ? "" : "\n");
}

bool is_web_address(std::string_view link) {
  const auto is_plain = [](char letter) {
    return letter > ' ' && letter < '\x7f' &&
           std::string_view("<>\"'`|\\").find(letter) == std::string_view::npos;
  };
  return (link.starts_with("https://") || link.starts_with("http://")) &&
         std::ranges::all_of(link, is_plain);
}

}  // namespace viewsmith
