#include "cli/campaign_result.h"

#include "cli/console.h"
#include "reports/wording.h"

namespace viewsmith::cli {

void declare_detail(Options& options, Detail& detail) {
  options.add(
      "-v,--verbose", "",
      "Print each new finding in full, with its replay command and its entry for a known file",
      [&detail](const std::string& /*value*/) { detail = Detail::Full; });
}

Exit conclude_campaign(const Summary& summary, Detail detail) {
  print(render_summary(summary, output_palette(), detail));
  if (summary.new_findings() > 0) {
    return Exit::Finding;
  }
  const std::string shortfall = shortfall_text(summary);
  if (shortfall.empty()) {
    return Exit::Clean;
  }
  print_error(summary.tally.compared() == 0 ? "viewsmith: no program was compared\n"
                                            : text("viewsmith: {}\n", shortfall));
  const bool checked_too_little =
      summary.is_below_floor() || (summary.requires_all && summary.lacks_a_shard());
  return checked_too_little ? Exit::BadInput : Exit::Unknown;
}

}  // namespace viewsmith::cli
