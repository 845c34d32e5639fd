// Written by opdeps for executorch-1.4.1. Do not edit; run `opdeps select` again.
#pragma once

#include <executorch/runtime/core/exec_aten/exec_aten.h>

// A case is compiled out only if the optimiser folds this call. It does, given these two builtins.
__attribute__((always_inline)) inline constexpr bool should_include_kernel_dtype(
    [[maybe_unused]] const char* tag,
    [[maybe_unused]] executorch::aten::ScalarType dtype) {
  using Type [[maybe_unused]] = executorch::aten::ScalarType;
  if (__builtin_strcmp(tag, "mul.out") == 0)
    return dtype == Type::Float;
  if (__builtin_strcmp(tag, "sigmoid.out") == 0)
    return dtype == Type::Float;
  return false;
}

// Most kernels do not include ExecuTorch's check, so this header has to come first, and bring it.
#ifndef EXECUTORCH_SELECTIVE_BUILD_DTYPE
#define EXECUTORCH_SELECTIVE_BUILD_DTYPE 1
#endif
#if __has_include(<executorch/kernels/portable/cpu/selective_build.h>)
#include <executorch/kernels/portable/cpu/selective_build.h>
#else // The wheel lacks that file.
#include <executorch/runtime/platform/assert.h>
#define ET_INTERNAL_CHECK_SELECTIVE_BUILD(dtype)           \
  ET_CHECK_MSG(                                            \
      should_include_kernel_dtype(et_switch_name, dtype),  \
      "dtype '%d' not selected for operator %s",           \
      static_cast<int>(dtype),                             \
      et_switch_name)
#endif

// opdeps-record {"runtime": "executorch-1.4.1", "sources_digest": "1ce30814bed8e28c2b7aea5a4921f1fc5312026d5c45dd3e71bfedbb05ad8f2f", "operators": {"aten::mul.out": "in float.pte", "aten::sigmoid.out": "in float.pte"},
// opdeps-record "libraries": {"portable": ["aten::mul.out", "aten::sigmoid.out"]},
// opdeps-record "backends": [],
// opdeps-record "cases": [["mul.out", "Float", "aten::mul.out", "float.pte", ["kernels/portable/cpu/op_mul.cpp:70"], "get_compute_type(promoteTypes(a.dtype, b.dtype))"],
// opdeps-record ["sigmoid.out", "Float", "aten::sigmoid.out", "float.pte", ["kernels/portable/cpu/op_sigmoid.cpp:45"], "get_compute_type(in.dtype or float32)"]],
// opdeps-record "unread": [],
// opdeps-record "slots": 3, "llm_slots": 9, "own_slots": 0, "primitive_macros": ["INCLUDE_ATEN_LOCAL_SCALAR_DENSE"],
// opdeps-record "kernel_sources": ["kernels/optimized/cpu/op_mul.cpp", "kernels/portable/cpu/op_mul.cpp", "kernels/portable/cpu/op_sigmoid.cpp"],
// opdeps-record "programs": [],
// opdeps-record "roots": ["aten::mul.out", "aten::sigmoid.out"],
// opdeps-record "own_sources": [],
// opdeps-record "own_graph": "", "own_digest": "", "is_incomplete": false, "version": 1}
