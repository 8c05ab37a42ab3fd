#include "core/program/fx/dump.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "core/limits.h"
#include "core/program/fx/annotation.h"
#include "core/program/syntax/names.h"
#include "core/spelling.h"

namespace viewsmith::fx {
namespace {

constexpr std::string_view kGraphStart = "def forward(";
constexpr size_t kNowhere = std::string_view::npos;

std::string without_colours(std::string_view line) {
  std::string plain;
  for (size_t escape = line.find("\x1b["); escape != kNowhere; escape = line.find("\x1b[")) {
    plain += line.substr(0, escape);
    const size_t letter = line.find_first_not_of("0123456789;", escape + 2);
    line.remove_prefix(letter == kNowhere ? line.size() : letter + 1);
  }
  return plain.append(line);
}

// Web pages and chats keep indentation with no-break spaces.
std::string with_plain_spaces(std::string_view line) {
  constexpr std::string_view kNoBreak = "\xc2\xa0";
  std::string plain;
  for (size_t at = line.find(kNoBreak); at != kNowhere; at = line.find(kNoBreak)) {
    plain.append(line.substr(0, at)).append(" ");
    line.remove_prefix(at + kNoBreak.size());
  }
  return plain.append(line);
}

size_t indent_of(std::string_view line) {
  return std::min(line.find_first_not_of(" \t"), line.size());
}

std::string_view before_comment(std::string_view line) { return line.substr(0, line.find('#')); }

std::string_view leading_name(std::string_view rest) {
  return {rest.begin(), std::find_if_not(rest.begin(), rest.end(), syntax::is_name_character)};
}

// PyTorch's logger ends its prefix with the name of the artifact: "... [0/0] [__aot_graphs] ".
std::string_view without_logger(std::string_view line) {
  const size_t name = before_comment(line).find(" [__");
  const size_t end = name != kNowhere ? line.find(']', name) : kNowhere;
  return end != kNowhere ? line.substr(std::min(end + 2, line.size())) : line;
}

bool starts_preamble(std::string_view line) {
  return line.starts_with("def inputs(") || line.starts_with("from typing import ") ||
         line.starts_with("from torch import Tensor") || line.starts_with("@torch.library.") ||
         (line.starts_with('@') && line.find(".register_fake") != kNowhere);
}

class Scanner {
 public:
  Dump scan(std::string_view pasted) {
    while (!pasted.empty()) {
      const size_t end = std::min(pasted.find_first_of("\r\n"), pasted.size());
      add_line(with_plain_spaces(without_colours(pasted.substr(0, end))));
      pasted.remove_prefix(end);
      pasted.remove_prefix(pasted.starts_with("\r\n") ? 2 : std::min<size_t>(1, pasted.size()));
    }
    return std::move(dump_);
  }

 private:
  // A graph that a class further down may be nested in.
  struct Open {
    size_t graph = 0;
    size_t indent = 0;
    std::set<std::string, std::less<>> attributes;
  };

  void add_line(std::string_view whole) {
    ++line_;
    note_title(whole);
    const std::string kept = with_quoted_annotations(without_prefix(without_logger(whole)));
    const std::string_view line = kept;
    const std::string_view code = before_comment(line).substr(indent_of(line));
    if (code.starts_with(kGraphStart)) {
      add_graph(indent_of(line));
      in_heading_ = true;
    } else if (code.starts_with("class ")) {
      class_ = {std::string(leading_name(code.substr(6))), indent_of(line)};
    } else {
      note_attributes(code);
      note_tensor(code);
    }
    if (in_heading_) {
      note_heading(code);
    }
    in_signature_ = !dump_.outermost.empty() && !in_heading_ &&
                    !code.starts_with("Range constraints") &&
                    (in_signature_ || code.starts_with("Graph signature:"));
    if (in_signature_) {
      dump_.graphs[dump_.outermost.back()].signature.append(line).append("\n");
    }
    dump_.text.append(line).append("\n");
    dump_.preamble.append(is_preamble(line, code) ? line : "").append("\n");
  }

  // Other prefixes, such as a CI job's times or a quote's `>`, have one width throughout a graph.
  std::string_view without_prefix(std::string_view line) {
    if (const size_t start = before_comment(line).find(kGraphStart); start != kNowhere) {
      prefix_width_ = line.substr(0, start).find_last_not_of(" \t") + 1;
    } else if (const std::string_view code = line.substr(indent_of(line)); starts_preamble(code)) {
      prefix_width_ = 0;
      return code;  // gm.code ends with spaces, which indent whatever is appended to it
    }
    return line.substr(std::min(prefix_width_, line.size()));
  }

  void note_title(std::string_view line) {
    const size_t start = line.find("===== ");
    const size_t end = line.rfind(" =====");
    if (start != kNowhere && end != kNowhere && start + 6 < end) {
      title_ = line.substr(start + 6, end - start - 6);
    }
  }

  void note_heading(std::string_view code) {
    const std::string_view rest = code.substr(code.find('(') + 1);
    dump_.is_fx = dump_.is_fx || leading_name(rest.substr(indent_of(rest))) == "self" ||
                  (!has_inputs_ && rest.find(": \"") != kNowhere);
    in_heading_ = code.find(')') == kNowhere;
  }

  void note_attributes(std::string_view code) {
    constexpr std::string_view kSelf = "self.";
    for (size_t at = code.find(kSelf); at != kNowhere && !open_.empty();
         at = code.find(kSelf, at + 1)) {
      open_.back().attributes.emplace(leading_name(code.substr(at + kSelf.size())));
    }
  }

  void note_tensor(std::string_view code) {
    constexpr std::string_view kBuffer = "self.register_buffer(";
    const Line here{dump_.text.size(), line_};
    if (code.starts_with("def ")) {
      in_load_args_ = code.starts_with("def load_args(");
    } else if (in_load_args_ &&
               (code.starts_with("reader.") || code.find("= reader.") != kNowhere)) {
      dump_.loads.push_back(here);
    } else if (code.starts_with(kBuffer) && code.size() > kBuffer.size()) {
      dump_.tensors["self." + std::string(leading_name(code.substr(kBuffer.size() + 1)))] = here;
    } else if (code.starts_with("self.") && code.find(" = torch.nn.Parameter(") != kNowhere) {
      dump_.tensors[std::string(code.substr(0, code.find(' ')))] = here;
    }
  }

  void add_graph(size_t indent) {
    const size_t position = dump_.graphs.size();
    dump_.graphs.push_back({dump_.text.size(), line_, std::exchange(title_, {}), {}, {}});
    const auto holds_class = [&](const Open& outer) {
      return class_ && class_->second > 0 && outer.indent <= class_->second &&
             outer.attributes.contains(class_->first) && open_.size() <= kMaxNesting;
    };
    while (!open_.empty() && !holds_class(open_.back())) {
      open_.pop_back();
    }
    if (open_.empty()) {
      dump_.outermost.push_back(position);
    } else {
      dump_.graphs[open_.back().graph].subgraphs.emplace(class_->first, position);
    }
    open_.push_back({position, indent, {}});
    class_.reset();
  }

  // A block lasts until the next line that is not indented, but for the `def` below a decorator.
  bool is_preamble(std::string_view line, std::string_view code) {
    if (code.starts_with(kGraphStart) || code.starts_with("class ")) {
      in_preamble_ = false;
    } else if (!code.empty() && indent_of(line) == 0 && !code.starts_with(')')) {
      in_preamble_ = starts_preamble(line) || (decorated_ && line.starts_with("def "));
      decorated_ = in_preamble_ && line.starts_with('@');
      has_inputs_ = has_inputs_ || line.starts_with("def inputs(");
    }
    return in_preamble_;
  }

  Dump dump_;
  int32_t line_ = 0;
  size_t prefix_width_ = 0;
  std::string title_;
  std::optional<std::pair<std::string, size_t>> class_;  // the last one's name and indentation
  std::vector<Open> open_;
  bool in_heading_ = false;
  bool in_signature_ = false;
  bool in_load_args_ = false;
  bool in_preamble_ = false;
  bool decorated_ = false;
  bool has_inputs_ = false;
};

}  // namespace

Dump scan_dump(std::string_view pasted) { return Scanner().scan(pasted); }

size_t choose_graph(const Dump& dump, std::string_view file_name, int wanted) {
  constexpr size_t kMostListed = 20;
  const size_t count = dump.outermost.size();
  if (wanted == 0 ? count == 1 : wanted > 0 && static_cast<size_t>(wanted) <= count) {
    return dump.outermost[std::max(wanted, 1) - 1];
  }
  std::string listing;
  for (size_t i = 0; i < std::min(count, kMostListed); ++i) {
    const Graph& graph = dump.graphs[dump.outermost[i]];
    listing += text("\n  --graph {}  line {}{}", i + 1, graph.line,
                    graph.title.empty() ? "" : ", " + quote(graph.title));
  }
  fail<InputError>("{}: {}the file holds {} graph{}; choose with --graph N{}{}",
                   printable(file_name), wanted != 0 ? text("there is no graph {}: ", wanted) : "",
                   count, count == 1 ? "" : "s", listing, count > kMostListed ? "\n  ..." : "");
}

}  // namespace viewsmith::fx
