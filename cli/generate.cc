#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <optional>
#include <vector>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/scope_options.h"
#include "cli/shared_options.h"
#include "core/errors.h"
#include "core/program/printer.h"
#include "fuzz/generator/byte_options.h"
#include "fuzz/generator/generator.h"
#include "reports/files.h"

namespace viewsmith::cli {
namespace {

std::vector<uint8_t> read_choice_bytes(const std::string& path) {
  constexpr size_t kMostBytes = size_t{16} << 20;
  std::ifstream file(path, std::ios::binary);
  std::vector<char> bytes(kMostBytes);
  file.read(bytes.data(), std::ssize(bytes));
  if (file.bad() || (file.fail() && !file.eof())) {
    fail<InputError>("cannot read {}: {}", path, std::strerror(errno));
  }
  return {bytes.begin(), bytes.begin() + file.gcount()};
}

class GenerateCommand : public Command {
 public:
  CommandHelp help() const override {
    return {"generate",
            "Write random programs that alias and overwrite tensors",
            {"viewsmith generate --seed 1 --count 100 --out programs",
             "viewsmith generate --seed 1 --first 42 --ops 6",
             "viewsmith generate --only-ops add_,select --dtypes int32 --plain-inputs"}};
  }

  void declare(Options& options) override {
    options.integer("--seed", "S", "Selects the sequence of programs (default: 0)", seed_);
    options.integer("--count", "N", "How many programs (default: 1)", count_, 1);
    options.integer("--first", "I", "The index of the first program (default: 0)", first_);
    options.integer("--ops", "K", text("Statements in forward (default: about {})", generator_.ops),
                    generator_.ops, 1, kMaxGeneratedOps);
    options.integer("--mechanisms", "PERCENT",
                    text("Programs with regions, callees, loops or prints (default: {})",
                         generator_.mechanisms),
                    generator_.mechanisms, 0, 100);
    declare_callers(options, gradients_, calls_);
    declare_max_elements(options, generator_.max_elements);
    scope_.declare(options);
    options.string("--out", "DIR", "Where to write them; without it, one program is printed", out_);
    options.string("--from-bytes", "FILE", "Take the choices from a libFuzzer input, not a seed",
                   from_bytes_);
  }

  Exit run() override {
    if (!from_bytes_.empty() && (count_ > 1 || !out_.empty())) {
      fail<InputError>("--from-bytes prints one program, so it takes neither --count nor --out");
    }
    generator_.scope = scope_.scope();
    // Scripts that read these files call `inputs()`, so a `main` comes only on request.
    generator_.gradients = gradients_.value_or(0);
    generator_.calls = calls_.value_or(0);
    if (gradients_ > 0 && !admits_gradients(generator_.scope)) {
      fail<InputError>("--gradients: only a float tensor has a gradient, and --dtypes allows none");
    }
    scope_.check(generator_);
    if (!out_.empty()) {
      write_programs();
    } else if (count_ > 1) {
      fail<InputError>("{} programs need a folder: add --out DIR", count_);
    } else if (from_bytes_.empty()) {
      print(program_text(first_));
    } else {
      const std::vector<uint8_t> bytes = read_choice_bytes(from_bytes_);
      ByteChoices choices(bytes);
      print(print_program(generate(choices, options_for_bytes(bytes, generator_)).program));
    }
    return Exit::Clean;
  }

 private:
  std::string program_text(uint64_t index) const {
    return print_program(generate(seed_, index, generator_).program);
  }

  void write_programs() const {
    std::error_code error;
    std::filesystem::create_directories(out_, error);
    if (error) {
      fail<InputError>("cannot create the folder {}: {}", out_, error.message());
    }
    for (uint64_t index = first_; index < first_ + count_; ++index) {
      write_whole_file(text("{}/{}-{:06}.py", out_, seed_, index), program_text(index));
    }
    print(text("Wrote {} program{} to {}\n", count_, count_ == 1 ? "" : "s", out_));
  }

  uint64_t seed_ = 0;
  uint64_t count_ = 1;
  uint64_t first_ = 0;
  GeneratorOptions generator_;
  std::optional<int> gradients_;
  std::optional<int> calls_;
  ScopeOptions scope_;
  std::string out_;
  std::string from_bytes_;
};

}  // namespace

std::unique_ptr<Command> make_generate_command() { return std::make_unique<GenerateCommand>(); }

}  // namespace viewsmith::cli
