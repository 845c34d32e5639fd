#pragma once
#include <executorch/backends/vulkan/runtime/graph/ComputeGraph.h>

#define VK_GET_OP_FN(name) ::vkcompute::operator_registry().get_op_fn(name)
#define VK_REGISTER_OP(name, function) \
  ::vkcompute::operator_registry().register_op(#name, std::bind(&function, std::placeholders::_1, std::placeholders::_2))
#define REGISTER_OPERATORS                                       \
  static void register_all();                                    \
  static const ::vkcompute::api::ShaderRegisterInit at_load(&register_all); \
  static void register_all()

namespace vkcompute {
class OperatorRegistry {
  using OpFunction = std::function<void(ComputeGraph&, const Refs&)>;
  std::vector<std::pair<std::string, OpFunction>> table_;

 public:
  void register_op(const std::string& name, const OpFunction& function) { table_.push_back({name, function}); }
  const OpFunction& get_op_fn(const std::string& name) {
    for (const auto& each : table_)
      if (each.first == name) return each.second;
    throw "Could not find operator with name " + name;
  }
};

inline OperatorRegistry& operator_registry() {
  static OperatorRegistry registry;
  return registry;
}
}  // namespace vkcompute
