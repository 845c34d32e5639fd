"""Analysing PyTorch itself, on a miniature checkout that has a real one's layout."""

import json
import shutil

import pytest
from harness import STAND_IN_TORCH

from opdeps.runtimes.lite.checkout import _THIRD_PARTY

pytestmark = pytest.mark.xdist_group("checkout")
INCLUDE = STAND_IN_TORCH / "include"
FLAGS = ("--", f"-I{INCLUDE}", "-Iheaders", "-std=c++20")
HEAD = "#include <ATen/core/Tensor.h>\n#include <torch/library.h>\n"
FILES = {
    "version.txt": "9.1.0a0\n",
    "aten/src/ATen/native/native_functions.yaml": "- func: sin\n",
    "aten/src/ATen/Config.h.in": "#define AT_POCKETFFT_ENABLED() @AT_POCKETFFT_ENABLED@\n",
    "c10/macros/cmake_macros.h.in": "#cmakedefine C10_USE_GLOG\n",
    "caffe2/core/macros.h.in": "",
    "torch/csrc/api/include/torch/version.h.in": "",
    "tools/setup_helpers/generate_code.py": "",
    "caffe2/core/common.cc": "",
    "build_variables.bzl": """
        aten_native_source_non_codegen_list = ["aten/src/ATen/native/Unary.cpp"]
        libtorch_lite_cmake_sources = ["torch/csrc/jit/mobile/function.cpp"]
        jit_core_sources = aten_cpu_source_non_codegen_list = libtorch_lite_eager_symbolication = []
    """,
    "torchgen/__init__.py": "",
    "torchgen/gen.py": f"""
        import pathlib, sys
        folder = pathlib.Path(sys.argv[sys.argv.index("--install_dir") + 1])
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "RegisterCPU.cpp").write_text({HEAD!r} + '''
            at::Tensor kernel(const at::Tensor&);
            TORCH_LIBRARY(aten, m) {{ m.def("sin", kernel).def("cos() -> ()").def("tan() -> ()"); }}
        ''')
    """,
    "aten/src/ATen/native/Unary.cpp": HEAD
    + """#include <ATen/Config.h>
at::Tensor kernel(const at::Tensor& x) {
#if defined(C10_MOBILE) && defined(USE_XNNPACK) && AT_POCKETFFT_ENABLED() && defined(__aarch64__)
  return x.cos();
#else
  return x.tan();
#endif
}
namespace at { __attribute__((visibility("default"))) Tensor helper(Tensor x) { return x.erf(); } }
""",
    "torch/csrc/jit/mobile/function.cpp": HEAD
    + """#include <ATen/core/dispatch/Dispatcher.h>
namespace torch::jit {
namespace mobile {
void makeOperatorFunction(const c10::OperatorName& name) {
  c10::Dispatcher::singleton().findSchema(name);
}
}
void _load_for_mobile(const at::Tensor& x, const c10::OperatorName& name) {
  mobile::makeOperatorFunction(name);
  x.exp();
}
}
""",
}


@pytest.fixture
def checkout(project):
    for name, text in FILES.items():
        project.write(f"pytorch/{name}", text)
    for header in _THIRD_PARTY:
        project.write(f"headers/{header}", "")
    return project.root / "pytorch"


@pytest.fixture
def own_cache(project):
    """It has nothing generated yet, but shares the facts of units, which take long to get."""
    (project.cache_dir / "facts").mkdir(parents=True, exist_ok=True)
    (project.root / "cache").mkdir()
    (project.root / "cache/facts").symlink_to(project.cache_dir / "facts")


def analyze(project, *arguments):
    return project.run("analyze", "pytorch", "--allow-incomplete", *arguments, *FLAGS)


@pytest.mark.usefixtures("own_cache")
def test_bare_checkout_is_generated_into_the_cache_and_seen_as_a_phone_sees_it(project, checkout):
    before = sorted(checkout.rglob("*"))
    run = analyze(project, "--cache-dir", "cache")
    assert "running the code generators" in run.stderr
    assert sorted(checkout.rglob("*")) == before
    assert run.edges["aten::sin"] == {"aten::cos"}
    assert run.edges["__BASE__"] == {"aten::exp"}
    assert "dynamic-name" not in (run.out / "graph.json").read_text()
    both = analyze(project, "--cache-dir", "cache", "--target", "arm64", "--target", "x86-64")
    assert "running the code generators" not in both.stderr
    assert both.edges["aten::sin"] == {"aten::cos", "aten::tan"}


@pytest.mark.usefixtures("own_cache")
def test_a_generated_source_that_was_cut_short_is_generated_again(project, checkout):
    before = analyze(project, "--cache-dir", "cache").edges
    next(project.root.glob("cache/generated/*/build/aten/src/ATen/Register*.cpp")).write_text("")
    assert analyze(project, "--cache-dir", "cache").edges == before


@pytest.mark.usefixtures("own_cache")
def test_own_graph_of_pytorch_completes_a_library(project, checkout):
    analyze(project, "--cache-dir", "cache", "-o", "torch-graph")
    project.source(
        """
        namespace at { Tensor helper(Tensor); }
        TORCH_LIBRARY(ns, m) { m.def("op", [](Tensor x) { return at::helper(x.sin()); }); }
        """
    )
    run = project.analyze("--torch-graph", "torch-graph", "--allow-incomplete")
    assert run.edges["ns::op"] == {"aten::sin", "aten::erf"}
    assert "aten::cos" in run.selected
    # The miniature's loader calls this, and nothing in it registers it.
    assert "aten::exp" in run.selected
    assert "aten::exp" in run.stderr
    assert "Closed for PyTorch 9.1.0" in (run.out / "selected_ops.yaml").read_text()
    wrong = project.analyze("--torch-graph", "opdeps-out")
    assert wrong.code == 2
    assert "not a graph of PyTorch itself" in wrong.stderr


def test_configured_checkout_uses_its_compile_database_and_runs_nothing(project, checkout):
    (checkout / "torchgen/gen.py").write_text("raise SystemExit('must not run')")
    project.write("pytorch/build/aten/src/ATen/Config.h", "#define AT_POCKETFFT_ENABLED() 0")
    project.write(
        "pytorch/build/aten/src/ATen/RegisterCPU.cpp",
        HEAD + "at::Tensor kernel(const at::Tensor&);\n"
        'TORCH_LIBRARY(aten, m) { m.def("sin", kernel); }',
    )
    project.write("pytorch/aten/src/ATen/test/a_test.cpp", "#error not part of the runtime")
    files = ["aten/src/ATen/RegisterCPU.cpp", "../aten/src/ATen/native/Unary.cpp"]
    entries = [
        {"directory": str(checkout / "build"), "file": file, "command": f"c++ -Iaten/src {file}"}
        for file in (*files, "../aten/src/ATen/test/a_test.cpp")
    ]
    project.write("pytorch/build/compile_commands.json", json.dumps(entries))
    run = analyze(project)
    assert "Analysed 2 units" in run.stdout
    assert run.edges["aten::sin"] == {"aten::tan"}
    assert "selective" not in run.stderr
    header = "pytorch/build/aten/src/ATen/selected_mobile_ops.h"
    project.write(header, "#define TORCH_OPERATOR_WHITELIST aten::sin;")
    assert "that build is selective" in analyze(project).stderr


def test_missing_submodules_get_one_message(project, checkout):
    shutil.rmtree(project.root / "headers/flatbuffers")
    (project.root / "headers/pocketfft_hdronly.h").unlink()
    run = project.run("analyze", "pytorch", "--", "-Iheaders")
    assert run.code == 2
    assert "flatbuffers/flatbuffers.h, pocketfft_hdronly.h" in run.stderr
    assert "git submodule update --init third_party/flatbuffers third_party/pocketfft" in run.stderr


def test_generator_that_fails_is_named_with_its_reason(project, checkout):
    (checkout / "torchgen/gen.py").write_text("raise SystemExit('no such template')")
    run = analyze(project)
    assert run.code == 2
    assert "failed: no such template" in run.stderr


def drift(project):
    analyze(project)
    problems = json.loads((project.root / "opdeps-out/graph.json").read_text())["problems"]
    return "\n".join(each["message"] for each in problems if each["kind"] == "drift")


def test_each_entry_that_a_checkout_lacks_is_named_and_blocks_the_selection(project, checkout):
    lacking = [
        "the entry point torch::jit::mobile::Method::run matches nothing",
        "the predicate c10::TensorImpl::is_sparse matches nothing",
        "the predicate c10::TensorImpl::is_maia matches nothing",
        "the source pattern c10/mobile/*.cpp matches no file",
        "aten::_conj, which turns on the condition `conjugate`, matches no operator",
        "caffe2/serialize/versions.h has no kMaxSupportedBytecodeVersion",
    ]
    found = drift(project)
    assert [each for each in lacking if each not in found] == []
    assert "_load_for_mobile" not in found
    run = project.run("analyze", "pytorch", *FLAGS)
    assert (run.code, (run.out / "selected_ops.yaml").exists()) == (1, False)
    assert lacking[0] in run.stderr

    project.write("pytorch/version.txt", "1.13.0a0")
    project.write("pytorch/c10/core/Renamed.h", "struct TensorImpl { bool is_sparse(); };")
    project.write("pytorch/c10/mobile/Empty.cpp", "")
    project.write("pytorch/aten/src/ATen/native/native_functions.yaml", "- func: _conj(Tensor x)")
    versions = "constexpr uint64_t kMaxSupportedBytecodeVersion = 0x7L;"
    project.write("pytorch/caffe2/serialize/versions.h", versions)
    found = drift(project)
    assert [each for each in lacking if each in found] == lacking[:1]
    assert json.loads((run.out / "graph.json").read_text())["details"]["newest_bytecode"] == 7


@pytest.mark.parametrize(
    ("last_version", "callee", "is_reported"),
    [(3, "is_floating_point", False), (4, "is_floating_point", True), (3, "floor", True)],
)
def test_an_upgrader_that_calls_more_is_named(project, checkout, last_version, callee, is_reported):
    project.write(
        "pytorch/torch/csrc/jit/mobile/upgrader_mobile.cpp",
        f"""
        {{std::string("aten::div.Tensor"), {{Upgrader({{0, {last_version}, "old_div", 0}})}}}},
        registerFunc("old_div"), OperatorString({{"aten::div", "Tensor", 2}}),
        OperatorString({{"aten::{callee}", "", 1}})
        """,
    )
    assert (f"the upgrader old_div calls aten::{callee}," in drift(project)) == is_reported


def test_runtime_analyses_a_checkout_with_its_own_flags(project, checkout):
    project.write("opdeps.toml", f"runtime-flags = {json.dumps(FLAGS[1:])}")
    arguments = ("select", "--root", "aten::sin", "--runtime", "pytorch")
    refused = project.run(*arguments)
    assert refused.code == 1
    assert "matches nothing" in refused.stderr
    run = project.run(*arguments, "--allow-incomplete")
    assert {"aten::sin", "aten::cos"} <= run.selected
    assert "closed for PyTorch 9.1.0" in run.stdout


def test_an_upgrader_whose_code_is_not_found_is_named(project, checkout):
    project.write(
        "pytorch/torch/csrc/jit/mobile/upgrader_mobile.cpp",
        '{std::string("aten::div.Tensor"), {Upgrader({0, 3, "old_div", 0})}}',
    )
    assert "the code of the upgrader old_div was not found" in drift(project)
