#include <executorch/backends/vulkan/runtime/api/containers/Tensor.h>

namespace vkcompute {
static ScalarType stored_as(const Adapter& gpu, ScalarType dtype) {
  const bool is_widened = dtype == ScalarType::Half && !gpu.has_full_float16_buffers_support();
  return is_widened ? ScalarType::Float : dtype;
}

// The `const` before `dtype` is not in the declaration, and gives the two other USRs.
vTensor::vTensor(const Adapter& gpu, const std::vector<int64_t>& sizes, const ScalarType dtype, StorageType storage)
    : dtype_(stored_as(gpu, dtype)), storage_(storage), sizes_(sizes), dim_order_(sizes) {}

void vTensor::virtual_resize(const std::vector<int64_t>& new_sizes) {
  VK_CHECK_COND(new_sizes.size() == dim_order_.size(), "another rank");
  sizes_ = new_sizes;
}
}  // namespace vkcompute
