#include "reports/report_files.h"

#include "reports/files.h"

namespace viewsmith {

void write_reports(const Summary& summary, const Functionalizer& functionalize) {
  write_whole_file(summary.folder + "/junit.xml", render_junit(summary));
  write_whole_file(summary.folder + "/summary.md", render_markdown(summary));
  write_whole_file(summary.folder + "/report.html", render_html(summary, functionalize));
}

}  // namespace viewsmith
