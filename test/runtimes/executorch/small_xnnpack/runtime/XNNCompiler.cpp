#include <executorch/backends/xnnpack/serialization/schema_generated.h>
#include <executorch/runtime/core/error.h>
#include <xnnpack.h>

#include <unordered_map>

namespace executorch::backends::xnnpack::delegate {

using runtime::Error;
using Ids = std::unordered_map<uint32_t, uint32_t>;
using NodePtr = const fb_xnnpack::XNode*;
using GraphPtr = const fb_xnnpack::XNNGraph*;
using Handler = Error (*)(xnn_subgraph*, const Ids&, NodePtr, GraphPtr) noexcept;

static Error checked(xnn_status status) { return status ? Error::Internal : Error::Ok; }

static xnn_datatype converted(fb_xnnpack::XNNDatatype stored) {
  switch (stored) {
    case fb_xnnpack::XNNDatatype::xnn_datatype_fp32: return xnn_datatype_fp32;
    case fb_xnnpack::XNNDatatype::xnn_datatype_fp16: return xnn_datatype_fp16;
    case fb_xnnpack::XNNDatatype::xnn_datatype_qint8: return xnn_datatype_qint8;
    default: return xnn_datatype_invalid;
  }
}

void defineTensor(xnn_subgraph* subgraph, Ids& ids, const fb_xnnpack::XNNTensorValue* tensor) {
  uint32_t id;
  xnn_define_tensor_value(subgraph, converted(tensor->datatype()), &id);
  ids[tensor->id_out()] = id;
}

Error defineAddNode(xnn_subgraph* subgraph, const Ids& ids, NodePtr node, GraphPtr) noexcept {
  auto add = node->xnode_union_as_XNNAdd();
  return checked(xnn_define_add(
      subgraph, ids.at(add->input1_id()), ids.at(add->input2_id()), ids.at(add->output_id())));
}

Error defineSigmoidNode(xnn_subgraph* subgraph, const Ids& ids, NodePtr node, GraphPtr) noexcept {
  auto sigmoid = node->xnode_union_as_XNNSigmoid();
  return checked(xnn_define_unary(
      subgraph, xnn_unary_sigmoid, ids.at(sigmoid->input_id()), ids.at(sigmoid->output_id())));
}

Error refuseNode(xnn_subgraph*, const Ids&, NodePtr, GraphPtr) noexcept { return Error::NotImplemented; }

Handler getDefineNodeFunc(fb_xnnpack::XNodeUnion tag) {
  switch (tag) {
    case fb_xnnpack::XNodeUnion::XNNAdd: return &defineAddNode;
    case fb_xnnpack::XNodeUnion::XNNSigmoid: return &defineSigmoidNode;
    default: return &refuseNode;
  }
}

Error compileModel(GraphPtr graph) {
  xnn_subgraph* subgraph = xnn_create_subgraph();
  Ids ids;
  for (auto value : *graph->xvalues()) {
    defineTensor(subgraph, ids, value->xvalue_union_as_XNNTensorValue());
  }
  for (auto node : *graph->xnodes()) {
    Error error = getDefineNodeFunc(node->xnode_union_type())(subgraph, ids, node, graph);
    if (error != Error::Ok) return error;
  }
  return checked(xnn_create_runtime(subgraph, 0));
}

}  // namespace executorch::backends::xnnpack::delegate
