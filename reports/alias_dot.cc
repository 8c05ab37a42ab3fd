#include "reports/alias_dot.h"

#include "reports/escaping.h"
#include "reports/wording.h"

namespace viewsmith {
namespace {

std::string dot_id(AliasGraph::Node node) { return text("t{}", static_cast<uint32_t>(node)); }

std::string dot_node(const AliasSketch::Tensor& tensor) {
  std::string label = tensor.name;
  label += tensor.places.empty() ? "" : text(" ({})", places_text(tensor.places));
  label += text("\n{}\n{}", tensor.shape, tensor.placement);
  label += tensor.source ? "" : "\nfrom " + steps_text({tensor.origin});
  label += tensor.writes.empty() ? "" : "\nwritten by " + steps_text(tensor.writes);
  return text("    {} [label={}{}{}];\n", dot_id(tensor.node), dot_string(label),
              tensor.writes.empty() ? "" : R"(, fillcolor="#fdecc8")",
              tensor.places.empty() ? "" : ", penwidth=2");
}

}  // namespace

std::string alias_dot(const AliasSketch& sketch, const std::string& title) {
  std::string dot = text(R"(digraph aliases {{
  graph [label={}, labelloc=t, fontname=Helvetica];
  node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica, fontsize=11];
  edge [fontname=Helvetica, fontsize=10];
)",
                         dot_string(title));
  for (size_t i = 0; i < sketch.storages.size(); ++i) {
    const AliasSketch::Storage& storage = sketch.storages[i];
    dot += text("  subgraph cluster_{} {{\n", i);
    dot += text(
        "    graph [label=\"storage {}: {}\", fontsize=11, style=\"rounded,filled\", "
        "color=\"#c9cfd8\", fillcolor=\"#f3f5f8\"];\n",
        i, counted(storage.bytes, "byte"));
    for (const AliasSketch::Tensor& tensor : storage.tensors) {
      dot += dot_node(tensor);
      if (tensor.source) {
        dot += text("    {} -> {} [label={}];\n", dot_id(storage.tensors[*tensor.source].node),
                    dot_id(tensor.node), dot_string(" " + steps_text({tensor.origin})));
      }
    }
    dot += "  }\n";
  }
  for (const AliasSketch::Flow& flow : sketch.flows) {
    dot += text("  {} -> {} [style=dashed, color=gray50];\n", dot_id(flow.from), dot_id(flow.to));
  }
  return dot + "}\n";
}

}  // namespace viewsmith
