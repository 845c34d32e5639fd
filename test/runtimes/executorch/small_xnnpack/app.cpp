// Usage: app TAG DATATYPE SECOND_INPUT
#include <executorch/backends/xnnpack/serialization/schema_generated.h>
#include <executorch/runtime/core/error.h>
#include <xnnpack.h>

#include <cstdio>
#include <cstdlib>

namespace executorch::backends::xnnpack::delegate {
runtime::Error compileModel(const fb_xnnpack::XNNGraph*);
}

namespace executorch::runtime::internal {
et_timestamp_t get_log_timestamp() { return 0; }
void vlogf(LogLevel, et_timestamp_t, const char*, const char*, size_t, const char* format, va_list arguments) {
  vprintf(format, arguments);
}
}

int main(int, char** words) {
#ifdef USES_XNNPACK_ITSELF
  xnn_subgraph* own = xnn_create_subgraph();
  uint32_t id;
  xnn_define_tensor_value(own, xnn_datatype_fp16, &id);
  xnn_define_unary(own, xnn_unary_sigmoid, id, id);
  xnn_create_runtime(own, 0);
#endif
  using namespace fb_xnnpack;
  const XNode node{XNodeUnion(atoi(words[1])), {uint32_t(atoi(words[3]))}};
  const auto datatype = XNNDatatype(atoi(words[2]));
  const XValue values[] = {{{datatype, 2}}, {{datatype, 0}}, {{datatype, 1}}};
  const XNNGraph graph{{&node}, {values, values + 1, values + 2}};
  return int(executorch::backends::xnnpack::delegate::compileModel(&graph));
}
