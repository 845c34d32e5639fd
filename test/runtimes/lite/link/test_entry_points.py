"""Functions that nothing analysed calls, and code that brings operators of its own."""

import json

import pytest
import torch

ENTRY_POINTS = """
    struct Engine { virtual void run(const Tensor& x) = 0; };
    namespace { struct Fast : Engine { void run(const Tensor& x) override { x.log(); } }; }
    Engine* make_engine() { return new Fast; }
    Tensor inner(const Tensor& x) { return x.cos(); }
    Tensor outer(const Tensor& x) { return inner(x); }
    Tensor odd(const Tensor& x);
    Tensor even(const Tensor& x) { return x.dim() ? odd(x) : x.erf(); }
    Tensor odd(const Tensor& x) { return even(x); }
    Tensor kernel(const Tensor& x) { return x.tan(); }
    extern "C" void both(Tensor* x) { x->exp(); }
    static Tensor in_table(const Tensor& x) { return x.ceil(); }
    extern Tensor (*const table[])(const Tensor&) = {in_table};
    template <int> Tensor instance(const Tensor& x) { return x.floor(); }
    template Tensor instance<1>(const Tensor&);
    static Tensor unused(const Tensor& x) { return x.sin(); }
    inline Tensor unused_inline(const Tensor& x) { return unused(x); }
    __attribute__((visibility("hidden"))) Tensor shy(const Tensor& x) { return x.sqrt(); }
    TORCH_LIBRARY(ns, m) { m.def("kernel", [](Tensor x) { both(&x); return kernel(x); }); }
"""
LOADS = """
    #include <torch/csrc/jit/mobile/import.h>
    #include <sstream>
    static void load(const void* bytes, size_t size) {
      std::stringstream stream(std::string(static_cast<const char*>(bytes), size));
      torch::jit::_load_for_mobile(stream);
    }
"""


def aten(names):
    return {f"aten::{name}" for name in names.split()}


def notes(run, kind):
    return {p["function"] for p in run.load("graph.json")["problems"] if p["kind"] == kind}


@pytest.mark.stand_in_torch
def test_external_functions_that_nothing_calls_are_roots(project):
    project.source(ENTRY_POINTS)
    run = project.analyze()
    assert run.edges["__ROOT__"] == aten("log cos erf exp ceil floor")
    assert run.edges["__BASE__"] == {"aten::sqrt"}
    assert notes(run, "assumed-entry-point") == {
        "outer",
        "even",
        "odd",
        "both",
        "table",
        "instance",
        "shy",
    }
    project.write("opdeps.toml", 'exports.exclude = ["outer", "make_engine"]')
    assert project.analyze().edges["__ROOT__"] == aten("erf exp ceil floor")


@pytest.mark.stand_in_torch
def test_they_are_kept_even_if_the_build_hides_them(project):
    project.source(ENTRY_POINTS)
    entry = {"directory": str(project.root), "file": "src/ops.cpp"}
    entry["command"] = "c++ -std=c++20 -fvisibility=hidden -c src/ops.cpp"
    project.write("compile_commands.json", json.dumps([entry]))
    run = project.analyze()
    assert run.edges["__ROOT__"] == set()
    assert run.edges["__BASE__"] == aten("log cos erf ceil floor sqrt")
    assert "aten::erf" in run.load("selected_ops.yaml")["operators"]


def test_a_misspelt_name_of_a_function_to_keep_stops_the_analysis(project):
    project.write("src/a.cpp", "void used() {}")
    project.write("opdeps.toml", 'exports.also = ["usde"]')
    run = project.analyze()
    assert (run.code, "exports.also: 'usde' matches no function" in run.stderr) == (1, True)


class Preprocess(torch.nn.Module):
    def forward(self, x):
        return x.erfinv().to(torch.int16)


# A declaration, and how each byte is written in it.
SPELLINGS = {
    "numbers": ("const uint8_t held[] = {BYTES};", "{:#x}, "),
    "casts": ("char held[] = {BYTES};", "(char){}, "),
    "characters": ("char held[] = {BYTES};", "'\\x{:x}', "),
    "string": ('const char held[] = "BYTES";', "\\{:03o}"),
    "array": ("constexpr std::array<uint8_t, 8192> held{BYTES};", "{}, "),
}


@pytest.mark.parametrize("is_flatbuffer", [False, True])
def test_a_model_in_an_array_is_read_however_it_is_spelt(project, is_flatbuffer):
    script = torch.jit.script(Preprocess())
    data = script._save_to_buffer_for_lite_interpreter(_use_flatbuffer=is_flatbuffer)
    kernels = "".join(
        f"namespace {name} {{ {array.replace('BYTES', ''.join(map(byte.format, data)))}\n"
        f"TORCH_LIBRARY({name}, m) {{"
        ' m.def("run", [] { load(&held, sizeof held); }); } }\n'
        for name, (array, byte) in SPELLINGS.items()
    )
    project.source(LOADS + kernels)
    run = project.analyze("--root", "numbers::run", "--dtypes", "float32")
    assert run.code == 0, run.stderr
    assert len([name for name, calls in run.edges.items() if "aten::erfinv" in calls]) == 5
    assert "Short" in set().union(*run.load("selected_ops.yaml")["kernel_metadata"].values())
    assert "the model loaded here is taken to be the one in numbers::held" in run.stderr


def test_a_model_that_cannot_be_seen_stops_a_kernel_and_is_noted_for_an_export(project):
    project.source(
        LOADS
        + """
    #include <torch/csrc/api/include/torch/jit.h>
    static const unsigned char cut_short[] = {'P', 'K', 3, 4, 0};
    C10_EXPORT void start(const std::string& path) { torch::jit::_load_for_mobile(path); }
    TORCH_LIBRARY(ns, m) {
      m.def("load", [] { load(cut_short, sizeof cut_short); });
      m.def("compile", [] { torch::jit::compile("def f(x): return x.sin()"); });
      m.def("train", [](const Tensor& x) { x.backward(); });
      m.def("plain", [](const Tensor& x) { return x.sin(); });
    }
    """
    )
    run = project.analyze()
    assert run.unresolved == {"ns::load", "ns::compile", "ns::train"}
    assert "src/ops.cpp:8: error: this loads a model that the analysis cannot see" in run.stderr
    assert "src/ops.cpp:13: note: this loads a model" in run.stderr
    assert "src/ops.cpp:16: error: this compiles TorchScript" in run.stderr
    assert "src/ops.cpp:17: error: this runs autograd's backward formulas" in run.stderr
