// Every unit starts with this while it is analysed. It stands in for the header that opdeps writes,
// so that each case of a dtype switch asks its question, and it keeps every case.
#pragma once

#include <executorch/runtime/core/exec_aten/exec_aten.h>

inline constexpr bool should_include_kernel_dtype(const char*, executorch::aten::ScalarType) {
  return true;
}

#define EXECUTORCH_SELECTIVE_BUILD_DTYPE 1
#define ET_INTERNAL_CHECK_SELECTIVE_BUILD(dtype) should_include_kernel_dtype(et_switch_name, dtype)
