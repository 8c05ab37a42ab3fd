#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include "reports/html/parts.h"
#include "reports/wording.h"

namespace viewsmith::html {
namespace {

constexpr double kPlotLeft = 34;
constexpr double kPlotRight = 430;
constexpr double kPlotTop = 12;
constexpr double kPlotBottom = 236;

// 1, 2 or 5 times a power of ten, which divides the range into at most five parts.
double round_step(double range) {
  const double power = std::pow(10.0, std::floor(std::log10(range / 5)));
  for (const double factor : {1, 2, 5}) {
    if (range <= 5 * factor * power) {
      return factor * power;
    }
  }
  return 10 * power;
}

struct Axes {
  double seconds = 1;
  double findings = 1;

  double x(double moment) const { return kPlotLeft + (kPlotRight - kPlotLeft) * moment / seconds; }
  double y(double count) const { return kPlotBottom - (kPlotBottom - kPlotTop) * count / findings; }
};

Markup axis_ticks(const Axes& axes) {
  Markup ticks;
  const auto rise = static_cast<int64_t>(std::max(round_step(axes.findings), 1.0));
  for (int64_t count = 0; count <= std::llround(axes.findings); count += rise) {
    ticks += markup(R"(<path class="rule" d="M{0} {2:.1f}H{1}"/>)"
                    R"(<text class="count" x="{3}" y="{4:.1f}">{5}</text>)",
                    kPlotLeft, kPlotRight, axes.y(count), kPlotLeft - 8, axes.y(count) + 4, count);
  }
  const double unit = axes.seconds >= 3 * 3600 ? 3600 : axes.seconds >= 3 * 60 ? 60 : 1;
  const double step = round_step(axes.seconds / unit);
  for (int i = 0; i * step * unit <= axes.seconds; ++i) {
    ticks +=
        markup(R"(<text class="moment" x="{:.1f}" y="{}">{:g} {}</text>)", axes.x(i * step * unit),
               kPlotBottom + 20, i * step, unit == 1 ? "s" : (unit == 60 ? "min" : "h"));
  }
  return ticks;
}

// From 0 for none to 4, by the logarithm of the count.
int heat_level(int64_t count, int64_t most) {
  return count == 0 ? 0 : 1 + static_cast<int>(3.999 * std::log1p(count - 1) / std::log1p(most));
}

std::string brief_count(int64_t count) {
  const auto real = static_cast<double>(count);
  return count < 10'000       ? text("{}", count)
         : count < 10'000'000 ? text("{:.0f}k", real / 1e3)
                              : text("{:.0f}M", real / 1e6);
}

}  // namespace

Markup findings_over_time(const Summary& summary) {
  std::vector<const Finding*> in_order;
  Axes axes{std::max(summary.seconds, 1e-3),
            std::max(static_cast<double>(summary.findings.size()), 1.0)};
  for (const Finding& finding : summary.findings) {
    in_order.push_back(&finding);
    axes.seconds = std::max(axes.seconds, finding.seconds);
  }
  std::ranges::sort(in_order, {},
                    [](const Finding* each) { return std::tie(each->seconds, each->id); });

  std::string steps = text("M{} {}", kPlotLeft, kPlotBottom);
  Markup dots;
  double count = 0;
  for (const Finding* finding : in_order) {
    const double x = axes.x(finding->seconds);
    const double y = axes.y(++count);
    steps += text("H{:.1f}V{:.1f}", x, y);
    dots += markup(R"(<a href="#finding-{0}"><circle class="{1}" cx="{2:.1f}" cy="{3:.1f}" r="5">)"
                   "<title>{0}, after {4}</title></circle></a>",
                   finding->id, finding->known ? "known" : "new", x, y,
                   duration_text(finding->seconds));
  }
  return markup(R"(<svg class="timeline" role="img" aria-label="{} in {}" viewBox="0 0 460 264">)"
                R"({}<path class="steps" d="{}H{}"/>{}</svg>)",
                findings_text(summary), duration_text(summary.seconds), axis_ticks(axes), steps,
                kPlotRight, dots);
}

Markup coverage_table(const Coverage& coverage) {
  if (coverage.programs == 0 || coverage.counts.empty()) {
    return markup(R"(<p class="note">No program was counted.</p>)");
  }
  const int64_t most = std::ranges::max(coverage.counts);
  Markup heading;
  for (const std::string& view : coverage.views) {
    heading += markup(R"(<th scope="col"><span>{}</span></th>)", view);
  }
  Markup rows;
  for (size_t write = 0; write < coverage.writes.size(); ++write) {
    Markup cells;
    for (size_t view = 0; view < coverage.views.size(); ++view) {
      const int64_t count = coverage.count(write, view);
      cells += markup(R"(<td class="heat{}" title="{} through {}: {}">{}</td>)",
                      heat_level(count, most), coverage.writes[write], coverage.views[view],
                      counted(count, "program"), brief_count(count));
    }
    rows += markup(R"(<tr><th scope="row">{}</th>{}</tr>)", coverage.writes[write], cells);
  }
  return markup(
      R"(<div class="scroll"><table class="coverage"><thead><tr><td></td>{}</tr></thead>)"
      R"(<tbody>{}</tbody></table></div><p class="note">{} of {} pairs, in {} counted.</p>)",
      heading, rows, std::ssize(coverage.counts) - std::ranges::count(coverage.counts, 0),
      coverage.counts.size(), counted(coverage.programs, "program"));
}

}  // namespace viewsmith::html
