// What flatc would declare for the schema, on plain structs.
#pragma once
#include <cstdint>
#include <vector>

namespace fb_xnnpack {

enum class XNNDatatype { xnn_datatype_invalid, xnn_datatype_fp32, xnn_datatype_fp16, xnn_datatype_qint8 };
enum class XNodeUnion { NONE, XNNAdd, XNNFullyConnected, XNNSoftmax, XNNSigmoid };

inline const char* EnumNameXNNDatatype(XNNDatatype datatype) {
  const char* names[] = {"xnn_datatype_invalid", "xnn_datatype_fp32", "xnn_datatype_fp16", "xnn_datatype_qint8"};
  return names[int(datatype)];
}

struct Fields {
  uint32_t second;
  uint32_t input_id() const { return 0; }
  uint32_t input1_id() const { return 0; }
  uint32_t input2_id() const { return second; }
  uint32_t output_id() const { return 2; }
};

struct XNode {
  XNodeUnion tag;
  Fields fields;
  XNodeUnion xnode_union_type() const { return tag; }
  const Fields* xnode_union_as_XNNAdd() const { return &fields; }
  const Fields* xnode_union_as_XNNSigmoid() const { return &fields; }
};

struct XNNTensorValue {
  XNNDatatype stored;
  uint32_t id;
  XNNDatatype datatype() const { return stored; }
  XNNDatatype dq_datatype() const { return XNNDatatype::xnn_datatype_invalid; }
  uint32_t id_out() const { return id; }
};

struct XNNQuantizedTensorValue {
  const XNNTensorValue* tensor_value() const { return nullptr; }
};

struct XValue {
  XNNTensorValue tensor;
  const XNNTensorValue* xvalue_union_as_XNNTensorValue() const { return &tensor; }
  const XNNQuantizedTensorValue* xvalue_union_as_XNNQuantizedTensorValue() const { return nullptr; }
};

struct XNNGraph {
  std::vector<const XNode*> nodes;
  std::vector<const XValue*> values;
  const std::vector<const XNode*>* xnodes() const { return &nodes; }
  const std::vector<const XValue*>* xvalues() const { return &values; }
};

}  // namespace fb_xnnpack
