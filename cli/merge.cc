#include "fuzz/campaign/merge.h"

#include "cli/campaign_result.h"
#include "cli/commands.h"
#include "cli/shared_options.h"

namespace viewsmith::cli {
namespace {

class MergeCommand : public Command {
 public:
  CommandHelp help() const override {
    return {"merge",
            "Join the shards of a campaign, or campaigns on several seeds, by cause",
            {"viewsmith merge shard-0 shard-1 shard-2 --require-all --out merged"}};
  }

  void declare(Options& options) override {
    options.strings("DIR", "DIR", "The campaigns' folders, which are never changed", folders_)
        .required = true;
    options.string("--out", "DIR", "A folder for the result", out_).required = true;
    options.flag("--require-all", "Exit 2 if a shard is missing or has not finished",
                 options_.requires_all);
    declare_min_passed(options, options_.min_passed);
    declare_detail(options, detail_);
  }

  Exit run() override {
    return conclude_campaign(merge_campaigns(folders_, out_, options_), detail_);
  }

 private:
  std::vector<std::string> folders_;
  std::string out_;
  MergeOptions options_;
  Detail detail_ = Detail::Brief;
};

}  // namespace

std::unique_ptr<Command> make_merge_command() { return std::make_unique<MergeCommand>(); }

}  // namespace viewsmith::cli
