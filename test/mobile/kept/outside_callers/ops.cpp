#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>
#include <map>
#include <memory>
using at::Tensor;
using Fn = Tensor (*)(const Tensor&);
// Only code outside the library calls these. Each operator stands for one of them.

static Tensor untyped_fn(const Tensor& x) { return x.sinh(); }
extern "C" { void* oc_exports[] = {reinterpret_cast<void*>(&untyped_fn), nullptr}; }
static Tensor op_untyped_table(const Tensor& x) {
  return x;
}

static Tensor descriptor_fn(const Tensor& x) { return x.cosh(); }
struct Descriptor { Fn run; constexpr explicit Descriptor(Fn f) : run(f) {} };
Descriptor oc_descriptor(descriptor_fn);
static Tensor op_object_with_constructor(const Tensor& x) {
  return x;
}

struct Plugin { virtual Tensor run(const Tensor&) = 0; };
namespace { struct PluginImpl : Plugin { Tensor run(const Tensor& x) override { return x.tan(); } } plugin_impl; }
extern "C" { Plugin* oc_plugin = &plugin_impl; }
static Tensor op_interface_pointer(const Tensor& x) {
  return x;
}

struct Engine { virtual Tensor run(const Tensor&) = 0; };
namespace { struct EngineImpl : Engine { Tensor run(const Tensor& x) override { return x.tanh(); } }; }
extern "C" int oc_create_engine(Engine** out) { *out = new EngineImpl; return 0; }
static Tensor op_out_parameter(const Tensor& x) {
  return x;
}

struct Codec { virtual Tensor run(const Tensor&) = 0; };
namespace { struct CodecImpl : Codec { Tensor run(const Tensor& x) override { return x.asin(); } }; }
extern "C" void* oc_create_codec() { return static_cast<Codec*>(new CodecImpl); }
static Tensor op_untyped_factory(const Tensor& x) {
  return x;
}

struct Session { virtual Tensor run(const Tensor&) = 0; };
struct Runtime { virtual Session* open() = 0; };
namespace {
struct SessionImpl : Session { Tensor run(const Tensor& x) override { return x.acos(); } };
struct RuntimeImpl : Runtime { Session* open() override { return new SessionImpl; } };
}
extern "C" Runtime* oc_runtime() { return new RuntimeImpl; }
static Tensor op_second_interface(const Tensor& x) {
  return x;
}

struct Filter { virtual Tensor run(const Tensor&) = 0; };
namespace { struct FilterImpl : Filter { Tensor run(const Tensor& x) override { return x.atan(); } }; }
struct Created { int status; Filter* filter; };
Created oc_create_filter() { return {0, new FilterImpl}; }
static Tensor op_interface_in_struct(const Tensor& x) {
  return x;
}

template <class T> struct Runner { Tensor run(const Tensor& x) { return x.asinh(); } };
template struct Runner<float>;
static Tensor op_class_instantiation(const Tensor& x) {
  return x;
}

static Tensor filled_fn(const Tensor& x) { return x.acosh(); }
std::map<std::string, Fn> oc_handlers;
static const bool filled = (oc_handlers["a"] = filled_fn, true);
static Tensor op_filled_at_load(const Tensor& x) {
  return x;
}

Tensor oc_debug_dump(const Tensor& x) { return x.atanh(); }
static Tensor op_named_in_dead_branch(const Tensor& x) {
  if constexpr (sizeof(int) == 1) oc_debug_dump(x);
  return x;
}

static Tensor api_fn(const Tensor& x) { return x.erf(); }
struct Api { int version; Fn run; };
static const Api api{1, api_fn};
extern "C" const Api* oc_get_api() { return &api; }
static Tensor op_returned_table(const Tensor& x) {
  return x;
}

static Tensor aliased_fn(const Tensor& x) { return x.erfc(); }
Tensor (&oc_legacy_name)(const Tensor&) = aliased_fn;
static Tensor op_function_reference(const Tensor& x) {
  return x;
}

struct Context { virtual Tensor run(const Tensor&) = 0; };
namespace { struct ContextImpl : Context { Tensor run(const Tensor& x) override { return x.erfinv(); } }; }
extern "C" void oc_with_context(void (*use)(Context&, const Tensor&), const Tensor& x) { ContextImpl c; use(c, x); }
static Tensor op_callback_argument(const Tensor& x) {
  return x;
}

TORCH_LIBRARY(oc, m) {
  m.def("untyped_table", op_untyped_table);
  m.def("object_with_constructor", op_object_with_constructor);
  m.def("interface_pointer", op_interface_pointer);
  m.def("out_parameter", op_out_parameter);
  m.def("untyped_factory", op_untyped_factory);
  m.def("second_interface", op_second_interface);
  m.def("interface_in_struct", op_interface_in_struct);
  m.def("class_instantiation", op_class_instantiation);
  m.def("filled_at_load", op_filled_at_load);
  m.def("named_in_dead_branch", op_named_in_dead_branch);
  m.def("returned_table", op_returned_table);
  m.def("function_reference", op_function_reference);
  m.def("callback_argument", op_callback_argument);
}
