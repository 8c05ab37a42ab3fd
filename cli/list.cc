#include <algorithm>
#include <span>

#include "cli/commands.h"
#include "cli/console.h"
#include "core/ops/opaque.h"
#include "core/text.h"
#include "targets/registry.h"

namespace viewsmith::cli {
namespace {

std::vector<CatalogEntry> list_operators(std::span<const Operator> listed) {
  std::vector<CatalogEntry> entries;
  for (const Operator& op : listed) {
    if (&op != &literal_operator()) {
      entries.push_back({op.full_name, op.schema.text});
    }
  }
  return entries;
}

class ListCommand : public Command {
 public:
  CommandHelp help() const override {
    return {"list",
            "List the operators, opaque operators, targets or planted faults",
            {"viewsmith list targets"}};
  }

  void declare(Options& options) override {
    options.choice("WHAT", {"ops", "opaque", "targets", "faults"}, "What to list", what_).required =
        true;
  }

  Exit run() override {
    const std::vector<CatalogEntry> entries = what_ == "ops" ? list_operators(operators())
                                              : what_ == "opaque"
                                                  ? list_operators(opaque_operators())
                                              : what_ == "targets" ? list_targets()
                                                                   : list_faults();
    size_t width = 0;
    for (const CatalogEntry& entry : entries) {
      width = std::max(width, entry.name.size());
    }
    std::string lines;
    for (const CatalogEntry& entry : entries) {
      lines += text("{:{}}  {}\n", entry.name, width, entry.description);
    }
    print(lines);
    return Exit::Clean;
  }

 private:
  std::string what_;
};

}  // namespace

std::unique_ptr<Command> make_list_command() { return std::make_unique<ListCommand>(); }

}  // namespace viewsmith::cli
