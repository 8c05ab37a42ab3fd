#include "core/program/parser.h"

#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "core/limits.h"
#include "core/program/fx/reader.h"
#include "core/program/fx/wrapping.h"
#include "core/program/syntax/module.h"
#include "core/spelling.h"

namespace viewsmith {
namespace {

[[noreturn]] void fail_too_large(std::string_view file_name) {
  fail<InputError>("{}: the file is larger than the limit of {} MiB", printable(file_name),
                   kMaxFileBytes >> 20);
}

[[noreturn]] void fail_unreadable(const std::string& path) {
  const std::string cause = std::generic_category().message(errno);
  fail<InputError>("{}: cannot read the file: {}", printable(path), cause);
}

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

// Reads in blocks, since a pipe has no size. Stops at a NUL, which the parser will refuse.
std::string read_text(const std::string& path) {
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rb"));
  if (!file) {
    fail_unreadable(path);
  }
  struct stat status{};
  if (fstat(fileno(file.get()), &status) == 0 && status.st_size > kMaxFileBytes) {
    fail_too_large(path);
  }
  std::string content;
  std::array<char, 16384> block{};
  for (bool more = true; more;) {
    const std::string_view got(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    content += got;
    more = got.size() == block.size() && got.find('\0') == std::string_view::npos &&
           std::ssize(content) <= kMaxFileBytes;
  }
  if (std::ferror(file.get()) != 0) {
    fail_unreadable(path);
  }
  return content;
}

bool contains(std::string_view content, std::string_view part) {
  return content.find(part) != std::string_view::npos;
}

bool takes_self(const Function& forward) {
  return !forward.parameters.empty() &&
         forward.value_names[index_of(forward.parameters[0])] == "self";
}

// For text that is not a faulty program, but something else.
std::string advice_for(std::string_view content, std::string_view file_name, const fx::Dump& dump) {
  if (dump.graphs.empty() && contains(content, "call_function[target=")) {
    return "\nThis looks like print(gm.graph). Paste gm.code or gm.print_readable() instead.";
  }
  if (contains(content, "aten.") && (dump.is_fx || contains(content, "aten = "))) {
    return "";
  }
  if (contains(content, "import torch") || contains(content, "from torch")) {
    return text(
        "\nIf this is ordinary PyTorch code, `viewsmith capture {}` runs it and prints it as a "
        "program.",
        printable(file_name));
  }
  return dump.is_fx && !contains(content, "aten.")
             ? "\nThis graph calls no ATen operator, as Dynamo's and symbolic_trace's do not. Take "
               "one from TORCH_LOGS=aot_graphs, make_fx or export."
             : "";
}

}  // namespace

Program parse_program(std::string_view source, std::string_view file_name,
                      const ReadOptions& options) {
  if (std::ssize(source) > kMaxFileBytes) {
    fail_too_large(file_name);
  }
  const syntax::Source checked(source, file_name);
  const std::string_view content = checked.content();
  std::string refusal;
  try {
    Program program = syntax::parse_module(checked);
    if (!takes_self(program.forward())) {
      return program;
    }
    refusal = text("{}: `forward` takes no `self`", printable(file_name));
  } catch (const InputError& error) {
    refusal = error.what();
  }
  const fx::Dump dump = fx::scan_dump(content);
  if (const std::optional<std::string> inner = dump.is_fx ? std::nullopt : fx::unwrapped(content)) {
    return parse_program(*inner, file_name, options);
  }
  const bool calls_aten = contains(content, "aten.");
  if (dump.is_fx && (calls_aten || !contains(content, "import "))) {
    try {
      return fx::read_graph(dump, file_name, options);
    } catch (const InputError& error) {
      refusal = error.what();
    }
  }
  throw InputError(refusal + advice_for(content, file_name, dump));
}

Program load_program(const std::string& path, const ReadOptions& options) {
  return parse_program(read_text(path), path, options);
}

}  // namespace viewsmith
