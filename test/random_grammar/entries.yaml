# Ways to register the operator SPACE::SHORT.
registration:
  inferred_schema:
    register: TORCH_LIBRARY_FRAGMENT(SPACE, m) { m.def("SHORT", `kernel`); }
  schema_and_kernel:
    register: TORCH_LIBRARY_FRAGMENT(SPACE, m) { m.def("SPACE::SHORT(Tensor x) -> Tensor", `kernel`); }
  impl_block:
    weight: 2
    schema: m.def("SHORT(Tensor x) -> Tensor");
    register: TORCH_LIBRARY_IMPL(SPACE, CPU, m) { m.impl("SHORT", `kernel`); }
  selective:
    schema: m.def(TORCH_SELECTIVE_SCHEMA("SPACE::SHORT(Tensor x) -> Tensor"));
    register: TORCH_LIBRARY_IMPL(SPACE, CompositeExplicitAutograd, m) { m.impl(TORCH_SELECTIVE_NAME("SPACE::SHORT"), `kernel`); }
  chained_keys:
    register: |
      TORCH_LIBRARY_FRAGMENT(SPACE, m) {
        m.def("SHORT(Tensor x) -> Tensor")
            .impl("SHORT", c10::DispatchKey::CUDA, `dead kernel`)
            .impl("SHORT", torch::dispatch(c10::kCPU, `kernel`));
      }
  filled_elsewhere:
    declare: void fill$(torch::Library& m, const std::string& name);
    remote: void fill$(torch::Library& m, const std::string& name) { m.def(name.c_str(), `kernel`); }
    register: TORCH_LIBRARY_FRAGMENT(SPACE, m) { fill$(m, "SHORT"); }
  template_helper:
    define: template <class F> void add$(torch::Library& m, const char* name, F&& f) { m.impl(name, std::forward<F>(f)); }
    schema: m.def("SHORT(Tensor x) -> Tensor");
    register: TORCH_LIBRARY_IMPL(SPACE, CPU, m) { add$(m, "SHORT", `kernel`); }
  rows:
    define: |
      LOCAL Tensor f$(const Tensor& x) { if (enter(x)) { `run` } return x; }
      struct S$ { const char* name; Unary* kernel; };
      LOCAL const S$ k$[] = {{"SHORT", f$}};
    register: "TORCH_LIBRARY_FRAGMENT(SPACE, m) { for (const auto& row : k$) m.def(row.name, row.kernel); }"
  library_object:
    schema: m.def("SHORT(Tensor x) -> Tensor");
    register: static const auto k$ = [] { auto m = MAKE_TORCH_LIBRARY_IMPL(SPACE, CPU); m.impl("SHORT", `kernel`); return m; }();
  boxed:
    define: LOCAL void f$(const c10::OperatorHandle&, torch::jit::Stack* stack) { Tensor x = stack->back().toTensor(); if (enter(x)) { `run` } }
    schema: m.def("SHORT(Tensor x) -> Tensor");
    register: TORCH_LIBRARY_IMPL(SPACE, CPU, m) { m.impl("SHORT", torch::CppFunction::makeFromBoxedFunction<&f$>()); }
  legacy:
    define: LOCAL Tensor f$(const Tensor& x) { if (enter(x)) { `run` } return x; }
    register: static const auto k$ = c10::RegisterOperators().op("SPACE::SHORT", &f$);
  legacy_functor:
    define: "struct S$ : c10::OperatorKernel { Tensor operator()(const Tensor& x) { if (enter(x)) { `run` } return x; } };"
    register: |
      static const auto k$ = c10::RegisterOperators().op(
          c10::RegisterOperators::options().schema("SPACE::SHORT(Tensor x) -> Tensor").kernel<S$>(c10::DispatchKey::CPU));

kernel:
  address:
    define: LOCAL Tensor f$(const Tensor& x) { if (enter(x)) { `run` } return x; }
    use: "&f$"
  torch_fn:
    define: LOCAL Tensor f$(const Tensor& x) { if (enter(x)) { `run` } return x; }
    use: TORCH_FN(f$)
  remote_kernel:
    declare: Tensor f$(const Tensor& x);
    remote: Tensor f$(const Tensor& x) { if (enter(x)) { `run` } return x; }
    use: f$
  lambda_kernel:
    use: "[](const Tensor& x) -> Tensor { if (enter(x)) { `run` } return x; }"
  template_kernel:
    define: template <class T> T f$(const T& x) { if (enter(x)) { `run` } return x; }
    use: TORCH_FN(f$<Tensor>)
  static_method_kernel:
    define: struct S$ { static Tensor f(const Tensor& x) { if (enter(x)) { `run` } return x; } };
    use: "&S$::f"

# Code that runs when the library is loaded.
load:
  initialiser:
    register: static const bool k$ = [] { const Tensor x = current() = `ones`; `run` return true; }();
  global_object:
    register: static const struct S$ { S$() { const Tensor x = current() = `ones`; `run` } } k$;

# A function that the app may call.
export:
  exported_function:
    register: extern "C" C10_EXPORT void OWN_export() { const Tensor x = `ones`; if (enter(x)) { `run` } }
