#include "targets/torch/layer.h"

#include <array>

#include "core/text.h"

namespace viewsmith::pytorch {
namespace {

struct LayerNames {
  std::string_view in_worker;
  std::string_view component;
};

constexpr std::array<LayerNames, static_cast<size_t>(Layer::Export) + 1> kLayerNames{{
    {"eager", "eager"},
    {"functionalize", "functionalization"},
    {"functionalize-copy", "functionalization (view removal)"},
    {"wrapper-eager", "eager, on WrapperSubclass"},
    {"two-tensor-eager", "eager, on TwoTensor"},
    {"dynamo", "Dynamo"},
    {"aot-eager", "AOTAutograd and functionalization"},
    {"wrapper", "compiling for WrapperSubclass"},
    {"two-tensor", "compiling for TwoTensor"},
    {"inductor", "the backend (Inductor)"},
    {"custom", "the backend"},
    {"export-trace", "export's tracing"},
    {"export", "export's functionalization (run_decompositions)"},
}};

}  // namespace

std::string_view layer_name(Layer layer) {
  return kLayerNames[static_cast<size_t>(layer)].in_worker;
}

std::string component_name(Layer layer, const Settings& settings) {
  const std::string_view component = kLayerNames[static_cast<size_t>(layer)].component;
  return layer == Layer::Custom
             ? text("{} ({}:{})", component, settings.backend_module, settings.backend_callable)
             : std::string(component);
}

std::vector<Layer> layers_below(Layer layer) {
  switch (layer) {
    case Layer::FunctionalizeCopy:
      return {Layer::Functionalize};
    case Layer::AotEager:
      return {Layer::Dynamo};
    case Layer::Wrapper:
    case Layer::TwoTensor:
    case Layer::Inductor:
    case Layer::Custom:
      return {Layer::Dynamo, Layer::AotEager};
    case Layer::Export:
      return {Layer::ExportTrace};
    default:
      return {};
  }
}

}  // namespace viewsmith::pytorch
