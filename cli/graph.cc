#include "cli/commands.h"
#include "cli/console.h"
#include "cli/program_files.h"
#include "cli/shared_options.h"
#include "core/spelling.h"
#include "reports/alias_dot.h"
#include "reports/graphviz.h"

namespace viewsmith::cli {
namespace {

// Graphviz takes minutes over larger graphs.
constexpr size_t kMostTensorsInSvg = 1000;

class GraphCommand : public Command {
 public:
  CommandHelp help() const override {
    return {
        "graph",
        "Draw a program's alias graph: its storages, views and writes",
        {"viewsmith graph program.py > aliases.dot", "viewsmith graph program.py -o aliases.svg"}};
  }

  void declare(Options& options) override {
    options.string("FILE", "FILE", "The program", path_).required = true;
    options.choice("--format", {"dot", "svg"},
                   "SVG needs Graphviz (default: svg if -o names a .svg file, else dot)", format_);
    options.string("-o,--output", "FILE", "Write it here (default: print it)", output_path_);
    declare_graph(options, read_);
    declare_max_bytes(options);
  }

  Exit run() override {
    refuse_to_overwrite(path_, output_path_);
    const ProgramFile file = open_program(path_, read_);
    if (file.expected.status != Status::Ok) {
      print_error(file.expected.message + "\n");
      return Exit::BadInput;
    }
    const AliasSketch sketch = sketch_aliases(*run_for_facts(file.program));
    std::string picture = alias_dot(sketch, path_);
    if (format_ == "svg" || (format_.empty() && output_path_.ends_with(".svg"))) {
      check_size(sketch);
      picture = dot_to_svg(picture);
    }
    output_path_.empty() ? print(picture) : write_output(output_path_, picture);
    return Exit::Clean;
  }

 private:
  void check_size(const AliasSketch& sketch) const {
    size_t tensors = 0;
    for (const AliasSketch::Storage& storage : sketch.storages) {
      tensors += storage.tensors.size();
    }
    if (tensors > kMostTensorsInSvg) {
      fail<LimitError>("{} has {} tensors, and SVG takes at most {}; --format dot has no limit",
                       printable(path_), tensors, kMostTensorsInSvg);
    }
  }

  std::string path_;
  ReadOptions read_;
  std::string format_;
  std::string output_path_;
};

}  // namespace

std::unique_ptr<Command> make_graph_command() { return std::make_unique<GraphCommand>(); }

}  // namespace viewsmith::cli
