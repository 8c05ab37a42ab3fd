#include "reports/cause_text.h"

#include "core/spelling.h"
#include "reports/excerpt.h"

namespace viewsmith {
namespace {

constexpr size_t kLongestRewrite = 1000;

}  // namespace

std::string place_of_fault(const Finding& finding) {
  const std::string& layer = finding.diagnosis.layer;
  const Cause& cause = finding.cause();
  if (!cause.names_a_pass() || finding.diagnosis.reference_wrong) {
    return layer;
  }
  return text("{}: {}", layer.empty() ? cause.layer : layer, cause.pass);
}

std::string pass_text(const Cause& cause) {
  return cause.names_a_pass() && cause.confirmed ? cause.pass + " (confirmed)" : cause.pass;
}

std::string render_cause(const Cause& cause) {
  // An exception's frame stands with its message, and says more than "unknown" does.
  if (cause.pass.empty() || (!cause.names_a_pass() && !cause.frame.empty())) {
    return "";
  }
  std::string lines =
      text("cause:  {}, pass {}\n", printable(cause.layer), printable(pass_text(cause)));
  if (!cause.rewrite.empty()) {
    lines += text("        {}\n", printable(shortened(cause.rewrite, kLongestRewrite)));
  }
  return lines;
}

}  // namespace viewsmith
