#include "cli/campaign_result.h"

#include "cli/console.h"
#include "reports/campaign_report.h"

namespace viewsmith::cli {

Exit conclude_campaign(const Summary& summary) {
  print(render_summary(summary, output_palette()));
  if (summary.new_findings() > 0) {
    return Exit::Finding;
  }
  if (summary.tally.compared() == 0) {
    print_error("viewsmith: no program was compared\n");
    return Exit::BadInput;
  }
  return Exit::Clean;
}

}  // namespace viewsmith::cli
