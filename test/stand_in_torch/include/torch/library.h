// Registering operators and their kernels.
#pragma once
#include <ATen/core/Tensor.h>

namespace c10 {
enum class DispatchKey { CatchAll, CPU, CUDA, QuantizedCUDA, Vulkan, Autograd };
}

namespace torch {
struct Library {
  Library& def(const char* schema);
  template <class Kernel>
  Library& def(const char* schema, Kernel&&) { return *this; }
  template <class Kernel>
  Library& impl(const char* name, Kernel&&) { return *this; }
};

namespace detail {
struct TorchLibraryInit {
  TorchLibraryInit(void (*block)(Library&), const char* space, c10::DispatchKey key);
};
}  // namespace detail
}  // namespace torch

#define STAND_IN_BLOCK(block, space, key, m)                                              \
  static void block(torch::Library&);                                                     \
  static torch::detail::TorchLibraryInit block##_runs(&block, #space, c10::DispatchKey::key); \
  void block(torch::Library& m)

#define TORCH_LIBRARY(space, m) STAND_IN_BLOCK(TORCH_LIBRARY_init_##space, space, CatchAll, m)
#define TORCH_LIBRARY_IMPL(space, key, m) \
  STAND_IN_BLOCK(TORCH_LIBRARY_IMPL_init_##space##_##key, space, key, m)
