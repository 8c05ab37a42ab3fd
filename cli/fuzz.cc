#include <optional>
#include <utility>

#include "cli/campaign_result.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/scope_options.h"
#include "cli/shared_options.h"
#include "cli/terminal.h"
#include "core/spelling.h"
#include "fuzz/campaign/campaign.h"
#include "reports/campaign_report.h"
#include "targets/prove.h"

namespace viewsmith::cli {
namespace {

constexpr int64_t kMostRuns = int64_t{1} << 48;

class FuzzCommand : public Command {
 public:
  CommandHelp help() const override {
    return {"fuzz",
            "Check random programs on a target; minimize what fails, and group it by cause",
            {"viewsmith fuzz --runs 200000",
             "viewsmith fuzz --target torch-aot-eager --python .venv/bin/python --time 10m",
             "viewsmith fuzz --target torch-compile:my_backend:compile --baseline torch-aot-eager",
             "viewsmith fuzz --skip-ops '_foreach_*' --dtypes float32,int64 --plain-inputs",
             "viewsmith fuzz --known known.toml --shard 0/4 --time 1h --out shard-0"}};
  }

  void declare(Options& options) override {
    options.integer("--seed", "S", "Chooses the programs (default: 0)", campaign_.seed);
    options.add("--runs", "N", "Stop after this many programs", [this](const std::string& value) {
      campaign_.runs = parse_integer(value, 1, kMostRuns);
    });
    options.add("--time", "TIME", "Stop after this long, such as 90s or 2h (default: 10s)",
                [this](const std::string& value) { campaign_.seconds = parse_seconds(value); });
    options.integer("--ops", "K", "Statements in forward (default: 16; 8 on external targets)",
                    campaign_.ops, 1, 100'000);
    options.add("--mechanisms", "PERCENT",
                "Programs with regions, callees, loops or prints (default: 20; 0 on "
                "external targets)",
                [this](const std::string& value) {
                  campaign_.mechanisms = static_cast<int>(parse_integer(value, 0, 100));
                });
    declare_callers(options, campaign_.gradients, campaign_.calls);
    declare_max_elements(options, campaign_.max_elements);
    scope_.declare(options);
    options.flag("--no-learning", "Only count refusals, and leave nothing out because of them",
                 skips_learning_);
    options.integer("--candidates", "N",
                    "Send an external target the most novel of every N programs",
                    campaign_.candidates, 1, 4096);
    options.integer("--pack", "N",
                    "Programs that are compiled as one function (default: 16); 1 runs each alone",
                    campaign_.pack, 1, 256);
    declare_min_passed(options, min_passed_);
    options.integer("-j,--jobs", "J", "Processes to run (default: one for each processor)",
                    campaign_.jobs, 1, 256);
    declare_known(options, campaign_.known);
    options.add("--shard", "I/N", "Check part I of N, from 0, of the campaign's programs",
                [this](const std::string& value) { take_shard(value); });
    options.add("--out", "DIR", "A folder for the results (default: viewsmith-out)",
                [this](const std::string& value) { folder_ = value; });
    options.flag("--resume", "Go on with the campaign in that folder, if there is one", resumes_);
    options.flag("--move-aside",
                 "Move a campaign in that folder to DIR.1 first (the default without --out)",
                 moves_aside_);
    declare_detail(options, detail_);
    options.flag("--stats", "Count the traits and operators of the programs", wants_statistics_);
    options.flag("--prove", "Also prove the target's graph of each program that passes",
                 campaign_.prove);
    declare_target(options, target_);
    declare_baseline(options, target_);
    declare_strict(options, campaign_.strict);
  }

  Exit run() override {
    choose_folder();
    ProgramStatistics statistics;
    campaign_.statistics = wants_statistics_ ? &statistics : nullptr;
    const Summary summary = run_with_progress();
    print(wants_statistics_ ? statistics.render() + "\n" : "");
    return conclude_campaign(summary, detail_);
  }

 private:
  void choose_folder() {
    if (resumes_ && moves_aside_) {
      fail<InputError>(
          "--resume goes on with a campaign and --move-aside starts afresh; choose one");
    }
    campaign_.folder = folder_.value_or(campaign_.folder);
    campaign_.if_taken = resumes_                   ? IfTaken::Resume
                         : moves_aside_ || !folder_ ? IfTaken::MoveAside
                                                    : IfTaken::Refuse;
  }

  void take_shard(const std::string& value) {
    const size_t slash = value.find('/');
    if (slash == std::string::npos) {
      fail<InputError>("{} is not of the form I/N, such as 0/4", quote(value));
    }
    const int64_t shards = parse_integer(value.substr(slash + 1), 1, kMostShards);
    campaign_.shard = parse_integer(value.substr(0, slash), 0, shards - 1);
    campaign_.shards = shards;
  }

  // A worker tells its profile only once it runs. So the first target that the campaign makes,
  // which it starts anyway, is the one that the flags are held against.
  std::unique_ptr<Target> make_checked_target() {
    std::unique_ptr<Target> target = make_target(target_);
    if (!std::exchange(is_scope_checked_, true)) {
      target->describe();
      const int usual = target->is_external() ? 0 : GeneratorOptions{}.mechanisms;
      scope_.check({.mechanisms = campaign_.mechanisms.value_or(usual)}, target->contract());
    }
    return target;
  }

  Summary run_with_progress() {
    ProgressLine progress;
    CampaignOptions campaign = campaign_;
    campaign.learns = !skips_learning_;
    campaign.scope = scope_.scope();
    campaign.make_target = [this] { return make_checked_target(); };
    campaign.target_flags = target_flags(target_, campaign.strict);
    campaign.min_passed = min_passed_.value_or(campaign.min_passed);
    const std::unique_ptr<Target> target = open_target(target_);
    if (campaign.prove) {
      target->describe();
      require_graphs(*target);
      campaign.target_flags.emplace_back("--prove");
    }
    campaign.timeout_seconds = target_.timeout_seconds;
    campaign.is_interrupted = is_interrupted;
    campaign.on_news = [&](const std::string& line) {
      progress.clear();
      print_error(line + "\n");
    };
    campaign.on_progress = [&](const Summary& summary, std::optional<double> seconds_left) {
      if (progress.is_due()) {
        progress.show(render_progress(summary, seconds_left));
      }
    };
    catch_interrupts();
    return run_campaign(campaign);
  }

  CampaignOptions campaign_;
  TargetOptions target_;
  ScopeOptions scope_;
  bool skips_learning_ = false;
  bool is_scope_checked_ = false;
  std::optional<std::string> folder_;
  std::optional<double> min_passed_;
  bool resumes_ = false;
  bool moves_aside_ = false;
  bool wants_statistics_ = false;
  Detail detail_ = Detail::Brief;
};

}  // namespace

std::unique_ptr<Command> make_fuzz_command() { return std::make_unique<FuzzCommand>(); }

}  // namespace viewsmith::cli
