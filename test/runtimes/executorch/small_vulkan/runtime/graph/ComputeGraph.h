#pragma once
#include <executorch/backends/vulkan/runtime/api/containers/Tensor.h>

#include <functional>
#include <memory>

namespace vkcompute {
using ValueRef = int32_t;
using Refs = std::vector<ValueRef>;
constexpr ValueRef kDummyValueRef = -1;
class ComputeGraph;

class Value {
  std::shared_ptr<vTensor> tensor_;
  int64_t number_ = 0;

 public:
  explicit Value(vTensor tensor) : tensor_(std::make_shared<vTensor>(tensor)) {}
  explicit Value(int64_t number) : number_(number) {}
  bool isTensor() const { return tensor_ != nullptr; }
  vTensor& toTensor() const { return *tensor_; }
  int64_t toInt() const { return number_; }
};

struct ArgGroup {
  ArgGroup(ValueRef ref, int) : refs{ref} {}
  ArgGroup(const Refs& refs, int) : refs(refs) {}
  const Refs refs;
};

struct ExecuteNode {
  virtual ~ExecuteNode() = default;
  virtual void trigger_resize(ComputeGraph*) {}
};

class DynamicDispatchNode : public ExecuteNode {
  using PickShaderFn = std::function<vkapi::ShaderInfo(ComputeGraph*, const std::vector<ArgGroup>&)>;
  const PickShaderFn pick_shader_fn_;
  const std::vector<ArgGroup> args_;

 public:
  DynamicDispatchNode(ComputeGraph& graph, const PickShaderFn& pick_shader_fn, const std::vector<ArgGroup>& args)
      : pick_shader_fn_(pick_shader_fn), args_(args) {
    pick_shader_fn(&graph, args);
  }
  void trigger_resize(ComputeGraph* graph) override { pick_shader_fn_(graph, args_); }
};

inline void add_dtype_suffix(std::string& name, ScalarType dtype) {
  switch (dtype) {
    case ScalarType::Half: name += "_half"; break;
    case ScalarType::Int: name += "_int32"; break;
    case ScalarType::Float: name += "_float"; break;
  }
}

class ComputeGraph {
  std::vector<Value> values_;

 public:
  Adapter gpu;
  std::vector<std::unique_ptr<ExecuteNode>> nodes;

  ValueRef add_tensor(const std::vector<int64_t>& sizes, ScalarType dtype, StorageType storage,
                      int /*layout*/ = 0, int /*shared*/ = -1, int /*axis_map*/ = kDefaultAxisMap) {
    ValueRef index(static_cast<int>(values_.size()));
    values_.emplace_back(vTensor(gpu, sizes, dtype, storage));
    return index;
  }
  ValueRef add_scalar(int64_t number) {
    ValueRef index(static_cast<int>(values_.size()));
    values_.emplace_back(number);
    return index;
  }
  vTensor& tensor(ValueRef index) { return values_.at(index).toTensor(); }
  bool val_is_tensor(ValueRef index) const { return values_.at(index).isTensor(); }
  ScalarType dtype_of(ValueRef index) const { return values_.at(index).toTensor().dtype(); }
  bool is_buffer(ValueRef index) const { return values_.at(index).toTensor().storage() == StorageType::Buffer; }
  std::vector<int64_t> sizes_of(ValueRef index) const { return values_.at(index).toTensor().sizes(); }
  int64_t get_int(ValueRef index) const { return values_.at(index).toInt(); }

  void set_input_tensor(ValueRef index, ScalarType) {
    std::string name = "stage";
    add_dtype_suffix(name, dtype_of(index));
    VK_KERNEL_FROM_STR(name);
  }
  void set_output_tensor(ValueRef, ScalarType) {}
  void set_output_value(ValueRef) {}
};
}  // namespace vkcompute
