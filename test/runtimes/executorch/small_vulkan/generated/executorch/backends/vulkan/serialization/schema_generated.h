#pragma once
#include <string>

namespace flatbuffers {
struct String {
  std::string text;
  std::string str() const { return text; }
};
}  // namespace flatbuffers

namespace vkgraph {
enum class VkDataType { INT32 = 3, FLOAT16 = 4, FLOAT32 = 5 };
struct OperatorCall {
  flatbuffers::String stored;
  const flatbuffers::String* name() const { return &stored; }
};
}  // namespace vkgraph
