#include "cli/campaign_result.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "core/spelling.h"
#include "reports/campaign_json.h"
#include "reports/campaign_report.h"
#include "reports/report_files.h"
#include "targets/pure_form.h"

namespace viewsmith::cli {
namespace {

class ReportCommand : public Command {
 public:
  CommandHelp help() const override {
    return {"report",
            "Write a campaign's report.html, junit.xml and summary.md again, or print one",
            {"viewsmith report viewsmith-out",
             "viewsmith report viewsmith-out --format markdown >> \"$GITHUB_STEP_SUMMARY\""}};
  }

  void declare(Options& options) override {
    options.string("DIR", "DIR", "The folder of a campaign: finished, killed or running", folder_)
        .required = true;
    options.choice("--format", {"text", "html", "junit", "markdown"},
                   "Print this form, and leave the folder as it is", format_);
    declare_detail(options, detail_);
  }

  Exit run() override {
    const Summary summary = load_campaign(folder_);
    if (format_.empty() && detail_ == Detail::Brief) {
      write_reports(summary, make_pure_former());
      print(text("Wrote report.html, junit.xml and summary.md in {}\n", printable(summary.folder)));
    } else if (format_.empty() || format_ == "text") {
      print(render_summary(summary, output_palette(), detail_));
    } else if (format_ == "html") {
      print(render_html(summary, make_pure_former()));
    } else {
      print(format_ == "junit" ? render_junit(summary) : render_markdown(summary));
    }
    return Exit::Clean;
  }

 private:
  std::string folder_;
  std::string format_;
  Detail detail_ = Detail::Brief;
};

}  // namespace

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace viewsmith::cli
