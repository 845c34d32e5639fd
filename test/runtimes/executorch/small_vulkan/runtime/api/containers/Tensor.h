#pragma once
#include <executorch/backends/vulkan/runtime/api/ShaderRegistry.h>

namespace vkcompute {
enum class ScalarType { Half, Int, Float };
enum class StorageType { Buffer, Texture };
constexpr int kDefaultAxisMap = 0;

struct Adapter {
  bool has_halves, is_mali;
  bool has_full_float16_buffers_support() const { return has_halves; }
  bool is_made_by_arm() const { return is_mali; }
};

class vTensor {
  ScalarType dtype_;
  StorageType storage_;
  std::vector<int64_t> sizes_, dim_order_;

 public:
  vTensor(const Adapter& gpu, const std::vector<int64_t>& sizes, ScalarType dtype, StorageType storage);
  ScalarType dtype() const { return dtype_; }
  StorageType storage() const { return storage_; }
  const std::vector<int64_t>& sizes() const { return sizes_; }
  void virtual_resize(const std::vector<int64_t>& new_sizes);
  void become(StorageType storage) { storage_ = storage; }
};
}  // namespace vkcompute
