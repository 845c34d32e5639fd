"""Exported symbols, load-time code, dispatch keys and custom classes."""

import json

import pytest

EXPORTS = """
    namespace app {
    TORCH_API Tensor api(const Tensor& x) { return x.sin(); }
    C10_EXPORT Tensor exported(const Tensor& x) { return x.cos(); }
    CAFFE2_API Tensor legacy(const Tensor& x) { return x.tan(); }
    struct TORCH_API Model {
      Tensor run(const Tensor& x);
      Tensor peek(const Tensor& x) { return x.log(); }
    };
    Tensor Model::run(const Tensor& x) { return x.exp(); }
    Tensor plain(const Tensor& x) { return x.erf(); }
    struct Private { Tensor run(const Tensor& x) { return x.erfc(); } };
    }
    extern "C" void Java_org_app_Model_forward(Tensor* x) { x->ceil(); }
    int main() { Tensor().floor(); }
"""
KEYS = """
    TORCH_LIBRARY(ns, m) { m.def("op(Tensor x) -> Tensor"); }
    #define KERNEL(key, f) \\
      TORCH_LIBRARY_IMPL(ns, key, m) { m.impl("op", [](const Tensor& x) { return x.f(); }); }
    KERNEL(CPU, sin) KERNEL(Autograd, cos) KERNEL(Vulkan, tan) KERNEL(QuantizedCUDA, exp)
"""


def aten(names):
    return {f"aten::{name}" for name in names.split()}


def test_exported_symbols_are_roots_and_others_are_not(project):
    project.source(EXPORTS)
    run = project.analyze("--", "-fvisibility=hidden")
    assert run.edges["__ROOT__"] == aten("sin cos tan exp log ceil floor")
    assert run.edges["__BASE__"] == {"aten::erf"}
    assert 'exports.exclude = ["app::plain"]' in run.stderr
    assert project.analyze().edges["__ROOT__"] == aten("sin cos tan exp log ceil floor erf")


@pytest.mark.stand_in_torch
def test_what_an_export_hands_out_is_a_root_too(project):
    project.source(
        """
        #include <memory>
        struct Engine { virtual Tensor run(const Tensor& x) = 0; };
        struct Fast : Engine { Tensor run(const Tensor& x) override { return x.sin(); } };
        TORCH_API std::unique_ptr<Engine> make_engine() { return std::make_unique<Fast>(); }
        static Tensor cosine(const Tensor& x) { return x.cos(); }
        TORCH_API Tensor (*entry)(const Tensor&) = cosine;
        __attribute__((visibility("protected"))) Tensor guarded(Tensor x) { return x.tan(); }
        """
    )
    assert project.analyze().edges["__ROOT__"] == aten("sin cos tan")


@pytest.mark.stand_in_torch
def test_settings_filter_the_roots(project):
    project.source(EXPORTS)
    project.write(
        "pyproject.toml",
        """
        [tool.opdeps.exports]
        include = ["app::*"]
        exclude = ["app::Model::*"]
        also = ["app::plain", "app::gone"]
        """,
    )
    run = project.analyze()
    assert run.edges["__ROOT__"] == aten("sin cos tan erf")
    assert "'app::gone' matches no function" in run.stderr


def test_call_to_a_pytorch_symbol_out_of_sight_is_recorded(project):
    project.source('TORCH_LIBRARY(ns, m) { m.def("op", [](Tensor x) { return x.contiguous(); }); }')
    graph = json.loads((project.analyze().out / "graph.json").read_text())
    assert "symbol:at::TensorBase::__dispatch_contiguous" in graph["nodes"]["ns::op"]["edges"]


@pytest.mark.stand_in_torch
def test_what_runs_at_load_is_base_and_not_charged_to_its_readers(project):
    project.source(
        """
        static Tensor make() { return Tensor().sin(); }
        static Tensor kernel(const Tensor& x) { return x.cos(); }
        static Tensor both(const Tensor& x) { return x.tan(); }
        static Tensor apply(Tensor (*f)(const Tensor&)) { return f(Tensor()); }
        static const Tensor kConstant = make();
        static const Tensor kApplied = apply(both);
        TORCH_LIBRARY(ns, m) {
          m.def("reader", [] { return kConstant; }).def("kernel", kernel).def("both", both);
        }
        """
    )
    edges = project.analyze().edges
    assert edges["__BASE__"] == aten("sin tan")
    assert edges["ns::reader"] == set()


def test_kernels_for_absent_backends_add_no_edges(project):
    project.source(KEYS)
    assert project.analyze().edges["ns::op"] == aten("sin cos")


@pytest.mark.stand_in_torch
def test_settings_choose_the_dispatch_keys(project):
    project.source(KEYS)
    project.write("opdeps.toml", '[keys]\nkeep = ["Vulkan"]\nskip = ["Autograd*"]')
    assert project.analyze().edges["ns::op"] == aten("sin tan")


def test_fallback_is_always_needed_unless_its_backend_is_absent(project):
    project.source(
        """
        template <int N> void fall(const c10::OperatorHandle&, torch::jit::Stack*) {
          if constexpr (N) Tensor().sin(); else Tensor().cos();
        }
        using torch::CppFunction;
        TORCH_LIBRARY_IMPL(_, Negative, m) {
          m.fallback(CppFunction::makeFromBoxedFunction<fall<1>>());
        }
        TORCH_LIBRARY_IMPL(_, XLA, m) { m.fallback(CppFunction::makeFromBoxedFunction<fall<0>>()); }
        """
    )
    assert project.analyze().edges["__BASE__"] == aten("sin")


def test_custom_class_has_the_edges_of_its_constructor_methods_and_pickling(project):
    project.source(
        """
        #include <torch/custom_class.h>
        struct Pack : torch::CustomClassHolder {
          explicit Pack(Tensor x) : weight(x.sin()) {}
          Tensor run() { return weight.cos(); }
          Tensor unbound() { return weight.erf(); }
          Tensor weight;
        };
        using Pointer = c10::intrusive_ptr<Pack>;
        static auto pack = torch::class_<Pack>("ns", "Pack")
            .def(torch::init<Tensor>())
            .def("run", &Pack::run)
            .def_pickle([](const Pointer& self) { return self->weight.tan(); },
                        [](Tensor x) { return c10::make_intrusive<Pack>(x.exp()); });
        TORCH_LIBRARY(ns, m) { m.def("use(__torch__.torch.classes.ns.Pack pack) -> ()"); }
        """
    )
    run = project.analyze()
    ours = aten("sin cos tan exp erf")
    assert run.edges["__torch__.torch.classes.ns.Pack"] & ours == aten("sin cos tan exp")
    assert run.edges["__BASE__"] & ours == set()
    assert "takes an object" in project.run("why", "aten::exp", "--from", "ns::use").stdout


def test_virtual_method_of_a_class_in_a_library_block_is_not_kept_for_every_model(project):
    project.source(
        """
        #include <torch/custom_class.h>
        struct Pack : torch::CustomClassHolder { virtual Tensor unpack() = 0; };
        struct Dense : Pack { Tensor unpack() override { return Tensor().erfinv(); } };
        TORCH_LIBRARY(ns, m) {
          m.class_<Pack>(TORCH_SELECTIVE_CLASS("Pack")).def("unpack", &Pack::unpack);
        }
        """
    )
    edges = project.analyze().edges
    assert "aten::erfinv" in edges["__torch__.torch.classes.ns.Pack"] - edges["__BASE__"]


@pytest.mark.stand_in_torch
def test_code_that_shuffles_strings_without_end_is_still_analysed(project):
    writers = range(12)
    calls = "".join(f'write{n}(s + "{n}");' for n in writers)
    project.source(
        f"""
        #include <map>
        #include <string>
        struct Pickler {{
          {" ".join(f"void write{n}(std::string s) {{ seen[s] = s; {calls} }}" for n in writers)}
          std::map<std::string, std::string> seen;
        }};
        using Files = std::map<std::string, std::string>;
        void refresh(Files& files) {{ for (auto& file : files) files[file.first] = file.second; }}
        Tensor op(const Tensor& x) {{
          Files files = {{{{"a", "b"}}}};
          refresh(files), refresh(files), refresh(files);
          Pickler().write0("");
          return x.sin();
        }}
        TORCH_LIBRARY(ns, m) {{ m.def("op", op); }}
        """
    )
    run = project.analyze()
    assert (run.code, run.edges["ns::op"]) == (0, aten("sin"))


def test_jit_and_promoted_prim_operators_are_registrations(project):
    project.source(
        """
        #include <torch/csrc/jit/mobile/prim_ops_registery.h>
        #include <torch/csrc/jit/runtime/custom_operator.h>
        using namespace torch::jit;
        constexpr auto kAlias = c10::AliasAnalysisKind::FROM_SCHEMA;
        static void promoted(Stack& stack) { stack[0].toTensor().tan(); }
        static torch::jit::RegisterOperators all({
            Operator("ns::plain.t(Tensor x) -> ()",
                     [](Stack& s) { s[0].toTensor().sin(); }, kAlias),
            OperatorGenerator(TORCH_SELECTIVE_SCHEMA("ns::generated(Tensor x) -> ()"),
                              [](Stack& s) { s[0].toTensor().cos(); }, kAlias)});
        static mobile::prim_op_fn_register one("ns::promoted", promoted);
        Tensor finds(Tensor x) { return findOperatorFor({"ns::plain", "t"}), x; }
        TORCH_LIBRARY(ns, m) { m.def("finds", finds); }
        """
    )
    edges = project.analyze().edges
    assert edges["ns::plain.t"] == aten("sin")
    assert edges["ns::generated"] == aten("cos")
    assert edges["ns::promoted"] == aten("tan")
    assert edges["ns::finds"] == {"ns::plain.t"}
    assert edges["__BASE__"] == set()


def test_stable_abi_c_functions_register_and_call(project):
    project.write(
        "src/ops.cpp",
        """
        #include <torch/csrc/inductor/aoti_torch/c/shim.h>
        #include <torch/csrc/inductor/aoti_torch/generated/c_shim_aten.h>
        #include <torch/csrc/stable/c/shim.h>
        static void kernel(StableIValue* stack, uint64_t, uint64_t) {
          aoti_torch_aten_fill__Scalar(nullptr, 0);
          aoti_torch_call_dispatcher("aten::add", "Tensor", stack);
        }
        static const int done = [] {
          TorchLibraryHandle library;
          aoti_torch_library_init_impl("ns", "CPU", __FILE__, __LINE__, &library);
          return aoti_torch_library_impl(library, "op", kernel);
        }();
        """,
    )
    assert project.analyze().edges["ns::op"] == aten("fill_.Scalar add.Tensor")


def test_generated_entry_points_name_their_exact_overload(project):
    project.source(
        """
        #include <ATen/Operators.h>
        #include <ATen/core/dispatch/Dispatcher.h>
        #include <ATen/native/CPUFallback.h>
        #include <ATen/ops/add.h>
        static void fall(const c10::OperatorHandle&, torch::jit::Stack*) {}
        Tensor op(Tensor x) {
          at::add_out(x, x, x);
          at::_ops::sum_dim_IntList::redispatch({}, x, {}, false, {});
          auto pointer = &ATEN_FN2(mul, Scalar);
          pointer(x, 2);
          return at::native::call_fallback_fn<&fall, ATEN_OP2(div, Tensor)>::call(x, x);
        }
        TORCH_LIBRARY(ns, m) { m.def("op", op); }
        """
    )
    assert project.analyze().edges["ns::op"] == aten(
        "add.out sum.dim_IntList mul.Scalar div.Tensor"
    )
