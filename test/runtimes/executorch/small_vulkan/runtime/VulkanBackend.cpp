#include <executorch/backends/vulkan/runtime/graph/ops/OperatorRegistry.h>
#include <executorch/backends/vulkan/serialization/schema_generated.h>

using namespace vkcompute;

namespace {
ScalarType get_scalar_type(const vkgraph::VkDataType& type) {
  switch (type) {
    case vkgraph::VkDataType::INT32: return ScalarType::Int;
    case vkgraph::VkDataType::FLOAT16: return ScalarType::Half;
    case vkgraph::VkDataType::FLOAT32: return ScalarType::Float;
  }
  throw "no such datatype";
}
StorageType get_storage_type(int storage) { return storage ? StorageType::Texture : StorageType::Buffer; }
int get_memory_layout(int layout) { return layout; }

// A call takes a tensor of two dimensions, and the number 2. It is then resized to one row.
struct GraphBuilder {
  static void load(ComputeGraph& graph, const vkgraph::OperatorCall& call, vkgraph::VkDataType type, int storage) {
    const ValueRef tensor = graph.add_tensor({8, 8}, get_scalar_type(type), get_storage_type(storage), get_memory_layout(0));
    const ValueRef number = graph.add_scalar(2);
    graph.set_input_tensor(tensor, get_scalar_type(type));
    std::string name = call.name()->str();
    VK_GET_OP_FN(name)(graph, {tensor, number});
    graph.set_output_tensor(tensor, get_scalar_type(type));
    graph.set_output_value(number);
    graph.tensor(tensor).virtual_resize({1, 8});
    for (auto& node : graph.nodes) node->trigger_resize(&graph);
  }
};
}  // namespace

void (*load_delegate)(ComputeGraph&, const vkgraph::OperatorCall&, vkgraph::VkDataType, int) = GraphBuilder::load;
