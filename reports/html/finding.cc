#include <algorithm>

#include "core/program/printer.h"
#include "oracle/explain.h"
#include "reports/campaign_report.h"
#include "reports/cause_text.h"
#include "reports/excerpt.h"
#include "reports/html/parts.h"
#include "reports/known_file.h"
#include "reports/verdict_text.h"
#include "reports/wording.h"

namespace viewsmith::html {
namespace {

constexpr size_t kLongestExplanation = 8000;
constexpr size_t kLongestKnownEntry = 64'000;

// Our sentences put names in backquotes.
Markup with_code_spans(std::string_view sentence) {
  Markup spans;
  for (size_t open = sentence.find('`'); open != std::string_view::npos;
       open = sentence.find('`')) {
    const size_t close = sentence.find('`', open + 1);
    if (close == std::string_view::npos) {
      break;
    }
    spans += markup("{}<code>{}</code>", sentence.substr(0, open),
                    sentence.substr(open + 1, close - open - 1));
    sentence.remove_prefix(close + 1);
  }
  return spans += markup("{}", sentence);
}

// The statements that an explanation cites are in the listing below it. A target's own message is
// shown as it came.
Markup explanation_list(const Program& program, const Verdict& verdict) {
  const std::vector<Mismatch> shown = mismatches_to_explain(verdict);
  const std::vector<std::string> explanations = explain_all(program, shown);
  Markup items;
  for (size_t i = 0; i < shown.size(); ++i) {
    const std::string words = shortened(explanations[i], kLongestExplanation);
    items += markup(R"(<li><span class="badge kind">{}</span>{}</li>)", kind_name(shown[i].kind),
                    shown[i].place.part == Place::Part::Run
                        ? markup(R"(<p class="message">{}</p>)", words)
                        : markup("<p>{}</p>", with_code_spans(words.substr(0, words.find('\n')))));
  }
  Markup list = markup(R"(<ul class="explanations">{}</ul>)", items);
  if (verdict.with_tolerance) {
    list += markup(R"(<p class="note">The program is inexact, so PyTorch's default tolerances )"
                   "were applied.</p>");
  }
  return list;
}

Markup fact_list(const Finding& finding) {
  Markup facts;
  const auto add = [&](std::string_view name, const std::string& value) {
    facts += value.empty()
                 ? Markup()
                 : markup("<div><dt>{}</dt><dd>{}</dd></div>", name, shortened(value, 400));
  };
  add("Fails first in", finding.diagnosis.layer);
  add("Pass", pass_text(finding.cause()));
  add("Defect", finding.cause().defect);
  add("Frame", finding.cause().frame);
  add("Needs", essentials_text(finding));
  add("Seen", text("in {}, first after {}", counted(finding.count, "program"),
                   duration_text(finding.seconds)));
  add("Versions", finding.diagnosis.versions);
  if (is_web_address(finding.link)) {
    facts += markup(R"(<div><dt>Link</dt><dd><a href="{0}" rel="noreferrer">{0}</a></dd></div>)",
                    finding.link);
  } else {
    add("Link", finding.link);
  }
  return markup(R"(<dl class="facts">{}</dl>)", facts);
}

Markup panel(std::string_view title, std::string_view hint, const Markup& content) {
  return markup(R"(<section class="panel"><h4>{} <small>{}</small></h4>{}</section>)", title, hint,
                content);
}

// What the guilty pass does, and the target's own graphs around it.
Markup cause_panels(const Cause& cause) {
  Markup panels;
  if (!cause.rewrite.empty()) {
    panels = markup(R"(<ul class="explanations"><li><span class="badge kind">cause</span>)"
                    "<p>{}</p></li></ul>",
                    with_code_spans(shortened(cause.rewrite, kLongestExplanation)));
  }
  if (!cause.before.empty() && !cause.after.empty()) {
    const std::string name = shortened(cause.pass, 100);
    panels += markup(R"(<div class="pair">{}{}</div>)",
                     panel("Before", name, graph_listing(cause.before, cause.after)),
                     panel("After", name + "; lines that differ are marked",
                           graph_listing(cause.after, cause.before)));
  }
  return panels;
}

Markup listings(const Finding& finding, const Program& program, const AliasSketch& sketch,
                const Functionalizer& functionalize) {
  std::set<int32_t> writes;
  for (const AliasSketch::Storage& storage : sketch.storages) {
    for (const AliasSketch::Tensor& tensor : storage.tensors) {
      for (const AliasSketch::Step& write : tensor.writes) {
        writes.insert(write.line);
      }
    }
  }
  const std::optional<Program> pure = functionalize(program);
  return markup(R"(<div class="pair">{}{}</div>)",
                panel(finding.minimized ? "Minimal program" : "Program", "writes are marked",
                      program_listing(program, writes)),
                panel("Functionalized", "by viewsmith's pass, with the lines that it came from",
                      pure ? functionalized_listing(*pure, writes)
                           : markup(R"(<p class="note">The pass gave no result.</p>)")));
}

Markup pictures(const RunFacts& run, const AliasSketch& sketch, const Verdict& verdict) {
  Markup tables;
  for (const StorageGrid& grid : storage_grids(run, sketch, mismatches_to_explain(verdict))) {
    tables += storage_table(grid);
  }
  if (!tables.source.empty()) {
    tables += markup(R"(<p class="legend"><span class="wrong">wrong</span>)"
                     R"(<span class="written">written through this tensor</span>)"
                     R"(<span class="plain">covered, with its index</span></p>)");
    if (std::ranges::any_of(verdict.mismatches, &Mismatch::on_fresh_values)) {
      tables += markup(R"(<p class="note">Only a second call, on other values, goes wrong. )"
                       "The grid shows where.</p>");
    }
    tables = panel("Storage", "eager against the target", tables);
  }
  return markup(R"(<div class="pictures">{}{}</div>)",
                panel("Alias graph", "in eager", alias_picture(sketch, verdict.mismatches)),
                tables);
}

// The links hold while the page lies in the campaign's folder.
Markup replay_panel(const Summary& summary, const Finding& finding) {
  Markup links;
  const auto add = [&](bool exists, std::string_view name) {
    links += exists ? markup(R"(<a href="findings/{0}/{1}">{1}</a> )", finding.id, name) : Markup();
  };
  add(true, "program.py");
  add(!finding.users_code.foreign, "original.py");
  add(!finding.diagnosis.reproducer.empty(), "repro.py");
  add(!finding.diagnosis.draft_report.empty(), "report.md");
  add(true, "finding.json");
  Markup content = markup(R"(<pre class="command">{}</pre><p class="files">{}</p>)",
                          replay_command(summary, finding), links);
  const auto fold = [&](std::string_view title, const std::string& whole) {
    if (!whole.empty() && whole.size() <= kLongestKnownEntry) {
      content += markup(R"(<details><summary>{}</summary><pre class="command">{}</pre></details>)",
                        title, whole);
    }
  };
  fold("A script that needs no viewsmith", finding.diagnosis.reproducer);
  fold("To accept it, add this to your --known file",
       finding.known ? "" : render_known_entries(finding, summary.target));
  return panel("Replay", "", content);
}

}  // namespace

Markup status_badges(const Finding& finding) {
  Markup badges = finding.known ? Markup() : markup(R"(<span class="badge new">new</span>)");
  for (const std::string_view remark : finding_remarks(finding)) {
    badges += markup(R"(<span class="badge">{}</span>)", remark);
  }
  return badges;
}

Markup finding_section(const Summary& summary, const Finding& finding,
                       const Functionalizer& functionalize) {
  Program program = finding.program;
  locate_as_printed(program);
  Markup body = fact_list(finding);
  const bool is_foreign = finding.users_code.foreign.has_value();
  body += is_foreign ? Markup() : explanation_list(program, finding.verdict);
  if (const std::string words = is_foreign ? explain_finding(finding) : users_code_text(finding);
      !words.empty()) {
    body +=
        panel("In your code", "",
              markup(R"(<pre class="command">{}</pre>)", shortened(words, kLongestExplanation)));
  }
  body += cause_panels(finding.cause());
  if (is_foreign) {
    body += panel("Program", "",
                  markup(R"(<pre class="command">{}</pre>)", finding_excerpt(finding).joined()));
  } else if (const std::unique_ptr<RunFacts> run = run_for_facts(program)) {
    const AliasSketch sketch = sketch_aliases(*run);
    body += listings(finding, program, sketch, functionalize);
    body += pictures(*run, sketch, finding.verdict);
  }
  body += replay_panel(summary, finding);
  return markup(
      "<details class=\"card finding\"{0}><summary><h3>{1}</h3><code>{2}</code>{3}"
      "</summary><div id=\"finding-{2}\" class=\"body\">{4}</div></details>\n",
      finding.known ? "" : " open", symptom_text(finding), finding.id, status_badges(finding),
      body);
}

}  // namespace viewsmith::html
