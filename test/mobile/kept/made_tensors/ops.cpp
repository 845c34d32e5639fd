#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>
#include <ATen/EmptyTensor.h>
#include <ATen/ops/_empty_affine_quantized.h>
#include <ATen/ops/_neg_view_native.h>
#include <ATen/ops/embedding_sparse_backward.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_meta_dispatch.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/_to_sparse_native.h>
#include <ATen/ops/zeros.h>
#include <cstring>
using at::Tensor;
namespace {

Tensor op_meta_method(const Tensor& x) {
  return x.meta().is_meta() ? x.sinh() : x;
}

Tensor op_meta_detail(const Tensor& x) {
  return Tensor(at::detail::empty_meta({1}, at::kFloat)).is_meta() ? x.cosh() : x;
}

Tensor op_meta_namespace(const Tensor& x) {
  return at::meta::empty({1}).is_meta() ? x.tan() : x;
}

Tensor op_meta_redispatch(const Tensor& x) {
  Tensor t = at::_ops::empty_memory_format::redispatch(c10::DispatchKeySet(c10::DispatchKey::Meta), {c10::SymInt(1)}, {}, {}, {}, {}, {});
  return t.is_meta() ? x.tanh() : x;
}

Tensor op_meta_from_key(const Tensor& x) {
  return at::empty({1}, c10::dispatchKeyToTensorOptions(c10::DispatchKey::Meta)).is_meta() ? x.asin() : x;
}

Tensor op_meta_emplace(const Tensor& x) {
  std::vector<c10::Device> devices; devices.emplace_back("meta");
  return x.to(devices[0]).is_meta() ? x.acos() : x;
}

Tensor op_meta_make_unique(const Tensor& x) {
  return x.to(*std::make_unique<c10::Device>("meta")).is_meta() ? x.atan() : x;
}

Tensor op_meta_string_range(const Tensor& x) {
  std::vector<std::string> names{"meta"}; std::vector<c10::Device> devices(names.begin(), names.end());
  return x.to(devices[0]).is_meta() ? x.asinh() : x;
}

Tensor op_meta_optional_in_place(const Tensor& x) {
  std::optional<c10::Device> device(std::in_place, "meta");
  return at::empty({1}, at::TensorOptions().device(device)).is_meta() ? x.acosh() : x;
}

template <c10::DeviceType type> Tensor empty_on() { return at::empty({1}, at::device(type)); }
Tensor op_meta_template_value(const Tensor& x) {
  return empty_on<c10::DeviceType::Meta>().is_meta() ? x.atanh() : x;
}

struct Placement { c10::DeviceType type; };
template <Placement p> Tensor placed() { return at::empty({1}, at::device(p.type)); }
Tensor op_meta_class_argument(const Tensor& x) {
  return placed<Placement{c10::kMeta}>().is_meta() ? x.erf() : x;
}

Tensor op_meta_braced_number(const Tensor& x) {
  c10::DeviceType type{14};
  return at::empty({1}, at::device(type)).is_meta() ? x.erfc() : x;
}

Tensor op_meta_substring(const Tensor& x) {
  const std::string spec = "cpu,meta";
  return x.to(c10::Device(spec.substr(4))).is_meta() ? x.erfinv() : x;
}

Tensor op_sparse_backend(const Tensor& x) {
  return at::empty({1}, at::TensorOptions(c10::layout_from_backend(c10::Backend::SparseCPU))).is_sparse() ? x.lgamma() : x;
}

Tensor op_sparse_native(const Tensor& x) {
  return at::native::dense_to_sparse(x, 1).is_sparse() ? x.digamma() : x;
}

Tensor op_sparse_gradient(const Tensor& x) {
  return at::embedding_sparse_backward(x.view({1, -1}), at::zeros({1}, at::kLong), 2, -1, false).is_sparse() ? x.i0() : x;
}

struct Header { c10::Layout layout; };
Tensor op_sparse_header_bytes(const Tensor& x) {
  const char bytes[] = {1}; Header header; std::memcpy(&header, bytes, 1);
  return at::empty({1}, at::layout(header.layout)).is_sparse() ? x.sinc() : x;
}

Tensor op_quantized_trait(const Tensor& x) {
  c10::ScalarType type = c10::CppTypeToScalarType<c10::quint8>();
  return at::empty({1}, at::dtype(type)).is_quantized() ? x.log10() : x;
}

Tensor op_quantized_ivalue(const Tensor& x) {
  c10::IValue saved(12);
  return at::empty({1}, at::dtype(saved.toScalarType())).is_quantized() ? x.log1p() : x;
}

Tensor op_quantized_type_meta_pointer(const Tensor& x) {
  auto make = &caffe2::TypeMeta::Make<c10::qint32>;
  return at::empty({1}, at::dtype(make())).is_quantized() ? x.exp2() : x;
}

Tensor op_complex_literal(const Tensor& x) {
  using namespace c10::complex_literals;
  return x.mul(1.0_id).is_complex() ? x.expm1() : x;
}

Tensor op_complex_scalar_list(const Tensor& x) {
  std::vector<c10::Scalar> factors; factors.emplace_back(c10::complex<double>(0, 1));
  return x.mul(factors[0]).is_complex() ? x.frac() : x;
}

Tensor op_complex_array(const Tensor& x) {
  const c10::complex<float> values[] = {{0, 1}};
  return at::tensor(c10::ArrayRef<c10::complex<float>>(values)).is_complex() ? x.trunc() : x;
}

Tensor op_complex_visit(const Tensor& x) {
  std::variant<double, c10::complex<double>> number = c10::complex<double>(0, 1);
  return x.mul(std::visit([](auto v) { return c10::Scalar(v); }, number)).is_complex() ? x.ceil() : x;
}

Tensor op_complex_function_result(const Tensor& x) {
  std::function<c10::Scalar()> factor = [] { return c10::complex<double>(0, 1); };
  return x.mul(factor()).is_complex() ? x.floor() : x;
}

Tensor op_complex_stream_read(const Tensor& x) {
  std::istringstream in("\x09"); c10::ScalarType type; in.read(reinterpret_cast<char*>(&type), 1);
  return x.to(type).is_complex() ? x.round() : x;
}

Tensor op_complex_next_enumerator(const Tensor& x) {
  auto type = at::kDouble; reinterpret_cast<int8_t&>(type) += 2;
  return x.to(type).is_complex() ? x.rsqrt() : x;
}

Tensor op_negative_native(const Tensor& x) {
  return at::native::_neg_view(x).is_neg() ? x.reciprocal() : x;
}

Tensor op_negative_member_pointer(const Tensor& x) {
  Tensor t = x.clone(); std::invoke(&at::TensorBase::_set_neg, t, true);
  return t.is_neg() ? x.sigmoid() : x;
}

Tensor op_negative_key_set(const Tensor& x) {
  auto keys = x.key_set().add(c10::DispatchKey::Negative);
  Tensor t = at::detail::make_tensor<c10::TensorImpl>(c10::Storage(x.storage()), keys, x.dtype());
  return t.is_neg() ? x.sign() : x;
}

Tensor op_conjugate_imaginary(const Tensor& x) {
  return at::scalar_tensor(1, at::kComplexFloat).view({1, 1}).mH().is_conj() ? x.signbit() : x;
}
}  // namespace

TORCH_LIBRARY(mt, m) {
  m.def("meta_method", op_meta_method);
  m.def("meta_detail", op_meta_detail);
  m.def("meta_namespace", op_meta_namespace);
  m.def("meta_redispatch", op_meta_redispatch);
  m.def("meta_from_key", op_meta_from_key);
  m.def("meta_emplace", op_meta_emplace);
  m.def("meta_make_unique", op_meta_make_unique);
  m.def("meta_string_range", op_meta_string_range);
  m.def("meta_optional_in_place", op_meta_optional_in_place);
  m.def("meta_template_value", op_meta_template_value);
  m.def("meta_class_argument", op_meta_class_argument);
  m.def("meta_braced_number", op_meta_braced_number);
  m.def("meta_substring", op_meta_substring);
  m.def("sparse_backend", op_sparse_backend);
  m.def("sparse_native", op_sparse_native);
  m.def("sparse_gradient", op_sparse_gradient);
  m.def("sparse_header_bytes", op_sparse_header_bytes);
  m.def("quantized_trait", op_quantized_trait);
  m.def("quantized_ivalue", op_quantized_ivalue);
  m.def("quantized_type_meta_pointer", op_quantized_type_meta_pointer);
  m.def("complex_literal", op_complex_literal);
  m.def("complex_scalar_list", op_complex_scalar_list);
  m.def("complex_array", op_complex_array);
  m.def("complex_visit", op_complex_visit);
  m.def("complex_function_result", op_complex_function_result);
  m.def("complex_stream_read", op_complex_stream_read);
  m.def("complex_next_enumerator", op_complex_next_enumerator);
  m.def("negative_native", op_negative_native);
  m.def("negative_member_pointer", op_negative_member_pointer);
  m.def("negative_key_set", op_negative_key_set);
  m.def("conjugate_imaginary", op_conjugate_imaginary);
}
