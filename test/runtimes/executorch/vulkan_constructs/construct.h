// Each operator here is given a tensor and the number 2. See test_vulkan_constructs.py.
#pragma once
#include <executorch/backends/vulkan/runtime/graph/ops/OperatorRegistry.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <optional>
#include <sstream>
#include <tuple>
#include <utility>

using namespace vkcompute;
using std::string;

#define OPERATOR(name)                                            \
  static void name(ComputeGraph&, const Refs&);                   \
  static void register_##name() { VK_REGISTER_OP(name, name); }   \
  static const api::ShaderRegisterInit at_load_##name(register_##name); \
  static void name(ComputeGraph& graph, const Refs& args)
// For these two, the analysis must drop the shader "decoy", or may keep it.
#define EXACT(name) OPERATOR(name)
#define WIDE(name) OPERATOR(name)
// For this one, it may also keep the backend whole.
#define WHOLE(name) OPERATOR(name)

#define USE(name) VK_KERNEL_FROM_STR(name)
#define EXPECT(condition) USE((condition) ? "a" : "decoy")
#define TEST(condition) USE((condition) ? "a" : "b")
#define TWO graph.get_int(args[1])
#define IS_BUFFER graph.is_buffer(args[0])

struct Named {
  string name;
};
