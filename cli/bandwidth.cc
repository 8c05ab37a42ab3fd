#include "targets/bandwidth.h"

#include "cli/commands.h"
#include "cli/console.h"
#include "core/text.h"

namespace viewsmith::cli {
namespace {

class BandwidthCommand : public Command {
 public:
  CommandHelp help() const override {
    return {"bandwidth",
            "Time the CUDA kernels for copy_ and add_, in GB/s",
            {"viewsmith bandwidth --side 4096"}};
  }

  void declare(Options& options) override {
    options.choice("--target", {"cuda", "cuda-emulated"}, "Where they run (default: cuda)",
                   target_);
    options.integer("--side", "N", text("Use float32 tensors of N by N (default: {})", side_),
                    side_, 1, 11'000);
    options.integer("--calls", "N", text("Time this many calls of each (default: {})", calls_),
                    calls_, 1, 100'000);
  }

  Exit run() override {
    for (const Bandwidth& each : measure_bandwidth(side_, calls_, target_ != "cuda")) {
      print(text("{:16}  {:.4g}\n", each.name, each.gigabytes_per_second));
    }
    return Exit::Clean;
  }

 private:
  std::string target_ = "cuda";
  int64_t side_ = 8192;
  int calls_ = 200;
};

}  // namespace

std::unique_ptr<Command> make_bandwidth_command() { return std::make_unique<BandwidthCommand>(); }

}  // namespace viewsmith::cli
