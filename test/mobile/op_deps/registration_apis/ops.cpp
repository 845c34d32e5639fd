// The less common ways to register an operator.
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/op_registration/op_registration.h>
#include <torch/csrc/jit/frontend/function_schema_parser.h>
#include <torch/library.h>

#include <memory>

namespace apis {
namespace {
using at::Tensor;
using c10::DispatchKey;

#define KERNEL(op) \
  Tensor op##_kernel(const Tensor& x) { return x.op(); }
KERNEL(sin) KERNEL(cos) KERNEL(tan) KERNEL(exp) KERNEL(log) KERNEL(erf) KERNEL(erfc)
KERNEL(ceil) KERNEL(floor) KERNEL(sinh) KERNEL(cosh) KERNEL(asin) KERNEL(acos) KERNEL(atan)
KERNEL(sqrt) KERNEL(digamma)

struct Boxed : c10::OperatorKernel {
  void operator()(const c10::OperatorHandle&, c10::DispatchKeySet, torch::jit::Stack* stack) {
    stack->back() = stack->back().toTensor().rsqrt();
  }
};

template <class F>
void implement(torch::Library& m, const char* name, DispatchKey key, F&& kernel) {
  m.impl(name, torch::dispatch(key, std::forward<F>(kernel)));
}

TORCH_LIBRARY(apis, m) {
  for (const char* name : {"key_argument", "device_type", "helper", "wrapped", "unboxed", "boxed",
                           "made", "on_heap", "overloads.first", "overloads.second"}) {
    m.def((std::string(name) + "(Tensor x) -> Tensor").c_str());
  }
  m.def(torch::schema("parsed(Tensor x) -> Tensor"), &sin_kernel);
  m.impl("key_argument", DispatchKey::CPU, &cos_kernel);
  m.impl("key_argument", DispatchKey::Meta, &digamma_kernel);
  m.impl("device_type", torch::dispatch(c10::kCPU, &tan_kernel));
  m.impl("device_type", torch::dispatch(c10::kCUDA, &digamma_kernel));
  implement(m, "helper", DispatchKey::CPU, TORCH_FN(exp_kernel));
  implement(m, "helper", DispatchKey::SparseCUDA, TORCH_FN(digamma_kernel));

  torch::CppFunction wrapped(&log_kernel);
  m.impl("wrapped", std::move(wrapped));
  m.impl("unboxed", torch::CppFunction::makeFromUnboxedFunction(&sqrt_kernel));
  m.impl("boxed", torch::CppFunction::makeFromBoxedFunctor(std::make_unique<Boxed>()));
  m.impl("overloads.first", &erf_kernel).impl("apis::overloads.second", &erfc_kernel);
}

TORCH_LIBRARY_IMPL(apis, AutogradCPU, m) { m.impl("wrapped", torch::CppFunction::makeFallthrough()); }

const auto kMade = [] {
  auto m = MAKE_TORCH_LIBRARY_IMPL(apis, CPU);
  m.impl("made", &ceil_kernel);
  return m;
}();

struct Owner {
  Owner() {
    library = std::make_unique<torch::Library>(
        torch::Library::IMPL, "apis", DispatchKey::CPU, __FILE__, __LINE__);
    library->impl("on_heap", &floor_kernel);
  }
  std::unique_ptr<torch::Library> library;
} owner;

const c10::RegisterOperators kConstructed("apis::legacy_constructor", &sinh_kernel);

const auto kOptions =
    torch::RegisterOperators()
        .op(torch::RegisterOperators::options()
                .schema("apis::legacy_options(Tensor x) -> Tensor")
                .kernel<decltype(cosh_kernel), &cosh_kernel>(DispatchKey::CPU)
                .kernel<decltype(digamma_kernel), &digamma_kernel>(DispatchKey::CUDA))
        .op("apis::legacy_catch_all", torch::RegisterOperators::options().catchAllKernel(&asin_kernel))
        .op("apis::legacy_lambda", [](const Tensor& x) { return acos_kernel(x); });

const auto kRawSchema = c10::Dispatcher::singleton().registerDef(
    torch::jit::parseSchema("apis::raw.out_of_band(Tensor x) -> Tensor"), "raw");
const auto kRawKernel = c10::Dispatcher::singleton().registerImpl(
    {"apis::raw", "out_of_band"},
    DispatchKey::CPU,
    c10::KernelFunction::makeFromUnboxedFunction(TORCH_FN(atan_kernel)),
    std::nullopt,
    nullptr,
    "raw");

}  // namespace
}  // namespace apis
