#include <executorch/backends/vulkan/runtime/graph/ops/OperatorRegistry.h>

namespace vkcompute {
vkapi::ShaderInfo pick_copy_shader(ComputeGraph* graph, const std::vector<ArgGroup>& args) {
  const ValueRef tensor = args.at(0).refs.at(0);
  std::string name = graph->sizes_of(tensor).at(0) == 1 ? "copy_row" : "copy";
  add_dtype_suffix(name, graph->dtype_of(tensor));
  return VK_KERNEL_FROM_STR(name);
}

void copy(ComputeGraph& graph, const Refs& args) {
  graph.nodes.emplace_back(new DynamicDispatchNode(graph, pick_copy_shader, {{args[0], 0}}));
}

void scale(ComputeGraph& graph, const Refs& args) {
  std::string name = graph.gpu.is_made_by_arm() ? "scale_mali" : "scale";
  add_dtype_suffix(name, graph.dtype_of(args[0]));
  VK_KERNEL_FROM_STR(name);
  if (graph.is_buffer(args[0])) VK_GET_OP_FN("small.copy.default")(graph, args);
}

void fill(ComputeGraph&, const Refs&) { VK_KERNEL_FROM_STR("fill"); }

REGISTER_OPERATORS {
  VK_REGISTER_OP(small.copy.default, copy);
  VK_REGISTER_OP(small.scale.default, scale);
  VK_REGISTER_OP(small.fill.default, fill);
}
}  // namespace vkcompute
