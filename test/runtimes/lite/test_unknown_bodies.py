"""A function of PyTorch's whose body is in no graph is unresolved."""

import json
import re
import shutil
from fnmatch import fnmatchcase

import native
import pytest
import yaml
from harness import TESTS
from library_referee import CompiledLibrary

from opdeps.core.graph import model
from opdeps.cxx import torch_api
from opdeps.files import graph_store
from opdeps.runtimes import catalogue
from opdeps.runtimes.lite import releases, rules

HEADER = """
    namespace c10 {
    int newer_helper();
    inline int inline_code() { return newer_helper(); }
    struct LaterError { LaterError(); };
    }
    namespace at {
    int newer_helper();
    inline int inline_code() { return newer_helper(); }
    namespace native { Tensor roll(const Tensor&); }
    }
    namespace torch::jit { struct Graph {}; int operator<<(int, const Graph&); }
    namespace torch::nn {
    struct LinearImpl { at::Tensor forward(const at::Tensor&); };
    struct Linear { at::Tensor operator()(const at::Tensor& x) { return impl->forward(x); }
                    LinearImpl* impl; };
    struct ReLUOptions { ReLUOptions(); };
    struct Resettable { virtual void reset() = 0; };
    Resettable& last_made();
    }
"""
RESOLVE = '[[resolve]]\nfunction = "torch::nn::LinearImpl::forward"\ncalls = ["aten::linear"]\n'


@pytest.fixture
def kernel(project, tmp_path_factory):
    """Writes a kernel, whose body is on line 6, for a PyTorch that also has HEADER."""
    torch = tmp_path_factory.mktemp("headers") / "torch"
    project.torch = shutil.copytree(TESTS / "stand_in_torch", torch)
    (torch / "include/torch/more.h").write_text(HEADER)

    def write(body):
        project.source(
            f"""
            #include <torch/more.h>
            Tensor op(const Tensor& x) {{
              {body}
              return x;
            }}
            TORCH_LIBRARY(ns, m) {{
              m.def("op", &op);
              m.def("other", [](Tensor x) {{ return x; }});
            }}
            """
        )

    return write


@pytest.mark.parametrize(
    ("body", "function"),
    [
        ("torch::nn::LinearImpl().forward(x);", "torch::nn::LinearImpl::forward"),
        ("torch::nn::Linear()(x);", "torch::nn::LinearImpl::forward"),
        ("torch::nn::last_made().reset();", "torch::nn::Resettable::reset"),
        ("at::newer_helper();", "at::newer_helper"),
        ("at::inline_code();", "at::newer_helper"),
        ("1 << torch::jit::Graph();", "torch::jit::operator<<"),
    ],
)
def test_a_function_with_no_body_is_an_error_at_the_calling_line(project, kernel, body, function):
    kernel(body)
    run = project.analyze()
    (error,) = (line for line in run.stderr.splitlines() if "src/ops.cpp:6: error:" in line)
    assert (run.code, function in error) == (1, True)
    assert not (run.out / "selected_ops.yaml").exists()


@pytest.mark.parametrize(
    "body", ["c10::inline_code();", "throw c10::LaterError();", "torch::nn::ReLUOptions();"]
)
def test_a_function_that_is_known_to_call_nothing_needs_no_body(project, kernel, body):
    kernel(body)
    run = project.analyze()
    assert run.code == 0, run.stderr


def test_both_graph_files_mark_the_operator_that_reaches_it(project, kernel):
    kernel("torch::nn::Linear()(x);")
    run = project.analyze("--root", "ns::other")
    entries = yaml.safe_load((run.out / "op_deps.yaml").read_text())
    assert [entry["name"] for entry in entries if entry.get("unresolved")] == ["ns::op"]
    assert (run.code, json.loads((run.out / "graph.json").read_text())["complete"]) == (1, False)
    assert 'function = "torch::nn::LinearImpl::forward"' in run.stdout + run.stderr


@pytest.mark.parametrize(
    ("analysed_for", "selected_for", "code"), [("2.6.0", "1.13.1", 1), ("1.13.1", "2.6.0", 0)]
)
def test_it_is_judged_by_the_runtime_that_is_selected_for(
    project, kernel, analysed_for, selected_for, code
):
    kernel("at::native::roll(x);")  # 1.13.1 has no function of that name.
    graph = project.analyze("--runtime", f"torch-{analysed_for}").out
    options = ("--graph", graph, "--runtime", f"torch-{selected_for}", "-o", "-")
    run = project.run("select", "--root", "ns::op", *options)
    assert run.code == code, run.stderr
    assert ("no graph has the code of at::native::roll" in run.stderr) == bool(code)


def test_verify_does_not_pass_it(project, kernel):
    kernel("torch::nn::Linear()(x);")
    run = project.analyze("--allow-incomplete")
    project.write("model.txt", "ns::op\n")
    run = project.run("verify", "--selection", run.out / "selected_ops.yaml", "model.txt")
    assert run.code == 1, run.stderr
    assert "src/ops.cpp:6: no graph has the code of torch::nn::LinearImpl::forward" in run.stdout


def test_the_settings_can_say_what_it_calls(project, kernel):
    kernel("torch::nn::Linear()(x);")
    project.write("opdeps.toml", RESOLVE)
    run = project.analyze()
    assert run.code == 0, run.stderr
    assert {"aten::linear", "aten::addmm"} <= run.selected


@pytest.fixture(scope="module")
def library():
    return CompiledLibrary(native.TORCH / "lib/libtorch_cpu.so")


def beyond_base(library, signatures):
    """The operators that each function reaches, less those of printing and comparing values.

    The interpreter can do both in any model, so __BASE__ has them.
    """
    on_values = ("c10::operator<<(", "c10::operator==(")
    usual = (s for s in library.functions if s.startswith(on_values) and "c10::IValue const&" in s)
    base = set().union(*map(library.operators_of, usual))
    assert {"eq_Tensor", "is_nonzero"} <= base
    return {each: library.operators_of(each) - base for each in signatures}


def name_in(signature):
    """As in a graph: without template arguments, or the result that a template's signature has."""
    name = signature.partition("(")[0].removesuffix("[abi:cxx11]")
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    return name if "operator" in name else name.rpartition(" ")[2]


def test_what_needs_no_body_calls_no_operator_in_the_compiled_library(library):
    files = (catalogue.BUNDLED[f"torch-{version}"].graph_file for version in releases.SOURCES)
    in_every_graph = set.intersection(*(set(graph_store.read(file).nodes) for file in files))
    names = {signature: name_in(signature) for signature in library.functions}
    exempt = [
        signature
        for signature, name in names.items()
        if not (name.startswith("c10::") and "<" in signature.partition("(")[0])  # In headers.
        if model.SYMBOL_PREFIX + name not in in_every_graph
        if any(fnmatchcase(name, pattern) for pattern in rules.NEED_NO_BODY)
    ]
    assert len(exempt) > 300
    assert {each: ops for each, ops in beyond_base(library, exempt).items() if ops} == {}


def test_the_stable_abis_from_blob_keeps_what_the_compiled_library_calls(library):
    shims = [name for name in torch_api.SHIMS if "from_blob" in name]
    assert len(shims) == 3
    for name in shims:
        assert torch_api.SHIMS[name].removeprefix("aten::") in library.operators_of(name)
