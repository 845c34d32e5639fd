// Usage: run_all "SHADER..." OPERATOR...
// Before each call it prints "> OPERATOR DATATYPE STORAGE". Each lookup then prints its name.
#include <executorch/backends/vulkan/runtime/VulkanBackend.cpp>
#include <executorch/backends/vulkan/runtime/api/containers/Tensor.cpp>

#include "all.cpp"

int main(int count, char** words) {
  std::istringstream shaders(words[1]);
  for (string name; shaders >> name;)
    api::shader_registry().register_shader({name.c_str(), nullptr, 0, {}, {}});
  for (int at = 2; at < count; ++at)
    for (int datatype : {4, 5})
      for (int storage : {0, 1})
        for (int gpu : {0, 1, 2, 3}) {
          std::printf("> %s %d %d\n", words[at], datatype, storage);
          ComputeGraph graph;
          graph.gpu = {bool(gpu & 1), bool(gpu & 2)};
          load_delegate(graph, {{words[at]}}, vkgraph::VkDataType(datatype), storage);
        }
}
