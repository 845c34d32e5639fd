// Usage: app OPERATOR DATATYPE STORAGE HAS_HALVES IS_MALI
#include <executorch/backends/vulkan/runtime/graph/ComputeGraph.h>
#include <executorch/backends/vulkan/serialization/schema_generated.h>

extern void (*load_delegate)(vkcompute::ComputeGraph&, const vkgraph::OperatorCall&, vkgraph::VkDataType, int);

int main(int, char** words) {
  vkcompute::ComputeGraph graph;
  graph.gpu = {*words[4] == '1', *words[5] == '1'};
  try {
    load_delegate(graph, {{words[1]}}, vkgraph::VkDataType(*words[2] - '0'), *words[3] - '0');
  } catch (const std::string& message) {
    std::puts(message.c_str());
    return 1;
  }
}
