#pragma once
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#define VK_KERNEL_FROM_STR(name) ::vkcompute::api::shader_registry().get_shader_info(name)
#define VK_CHECK_COND(condition, message) \
  do {                                    \
    if (!(condition)) throw message;      \
  } while (false)

namespace vkcompute {
namespace vkapi {
struct ShaderInfo {
  template <typename... Flags>
  ShaderInfo(const char* name, const uint32_t* code, int, std::vector<int>, std::vector<int>, Flags...)
      : kernel_name(name), code(code) {}
  std::string kernel_name;
  const uint32_t* code;
};
}  // namespace vkapi

namespace api {
class ShaderRegistry {
  std::vector<vkapi::ShaderInfo> listings_;

 public:
  void register_shader(vkapi::ShaderInfo&& shader) { listings_.push_back(shader); }
  bool has_shader(const std::string& name) {
    for (const auto& each : listings_)
      if (each.kernel_name == name) return true;
    return false;
  }
  const vkapi::ShaderInfo& get_shader_info(const std::string& name) {
    std::printf("%s\n", name.c_str());
    for (const auto& each : listings_)
      if (each.kernel_name == name) return each;
    throw "Could not find ShaderInfo with name " + name;
  }
};

struct ShaderRegisterInit {
  ShaderRegisterInit(void (*run)()) { run(); }
};

inline ShaderRegistry& shader_registry() {
  static ShaderRegistry registry;
  return registry;
}
}  // namespace api
}  // namespace vkcompute
