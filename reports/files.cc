#include "reports/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <system_error>

#include "core/errors.h"
#include "core/spelling.h"
#include "core/text.h"
#include "reports/escaping.h"

namespace viewsmith {
namespace {

std::string shell_word(const std::string& word) {
  constexpr std::string_view kSafe =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%";
  if (!word.empty() && word.find_first_not_of(kSafe) == std::string::npos) {
    return word;
  }
  // What a terminal or a page could not show is left to printf, which would lose a line break.
  std::string quoted = "'";
  for (std::string_view rest = word; !rest.empty();) {
    const size_t length = rest.front() == '\n' ? 1 : visible_length(rest);
    if (length == 0) {
      quoted += text(R"sh('"$(printf '\{:03o}')"')sh", static_cast<unsigned char>(rest.front()));
    } else {
      quoted += rest.front() == '\'' ? "'\\''" : rest.substr(0, length);
    }
    rest.remove_prefix(std::max<size_t>(length, 1));
  }
  return quoted + "'";
}

bool write_all(int descriptor, std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t written = write(descriptor, contents.data(), contents.size());
    if (written < 0 && errno != EINTR) {
      return false;
    }
    contents.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
  }
  return true;
}

// The file gets a name only once it is whole, so not even a kill leaves half of it. Not all file
// systems can do that.
bool write_then_name(const std::string& folder, const std::string& path,
                     std::string_view contents) {
  const int descriptor = open((folder + ".").c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    return false;
  }
  const bool named = write_all(descriptor, contents) &&
                     linkat(AT_FDCWD, text("/proc/self/fd/{}", descriptor).c_str(), AT_FDCWD,
                            path.c_str(), AT_SYMLINK_FOLLOW) == 0;
  return close(descriptor) == 0 && named;
}

bool name_then_write(const std::string& path, std::string_view contents) {
  const int descriptor = open(path.c_str(), O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    return false;
  }
  const bool written = write_all(descriptor, contents);
  return close(descriptor) == 0 && written;
}

}  // namespace

void write_whole_file(const std::string& path, std::string_view contents) {
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  const std::string staged = text("{}{}{}", folder, kStagedPrefix, getpid());
  const bool written =
      write_then_name(folder, staged, contents) || name_then_write(staged, contents);
  if (!written || std::rename(staged.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    std::remove(staged.c_str());
    throw std::system_error(cause, std::generic_category(), "cannot write " + printable(path));
  }
}

std::string read_whole_file(const std::string& path) {
  constexpr size_t kMaxBytes = size_t{64} << 20;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"),
                                                             std::fclose);
  std::string contents;
  std::array<char, 65536> block{};
  while (file && contents.size() <= kMaxBytes && std::feof(file.get()) == 0 &&
         std::ferror(file.get()) == 0) {
    contents.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) {
    fail<InputError>("{}: cannot read it: {}", printable(path), std::strerror(errno));
  }
  if (contents.size() > kMaxBytes) {
    fail<InputError>("{}: it has more than the limit of {} MiB", printable(path), kMaxBytes >> 20);
  }
  return contents;
}

std::string shell_command(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) {
    line += (line.empty() ? "" : " ") + shell_word(word);
  }
  return line;
}

}  // namespace viewsmith
