"""From roots to the files that builds read, and the mistakes that are caught on the way."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import torchgen
import yaml

TORCH = Path(torchgen.__file__).parent.with_name("torch")
TRACED = """
    include_all_non_op_selectives: false
    build_features: []
    operators:
      aten::tan: {is_root_operator: false, include_all_overloads: false}
      aten::fmod: {is_root_operator: true}
    kernel_metadata: []
    custom_classes: [Conv2dOpContext]
"""
LIBRARY = """
    #include <ATen/core/dispatch/Dispatcher.h>
    Tensor inner(const Tensor& x) { return x.erfinv(); }
    Tensor outer(const Tensor& x) {
      auto op = c10::Dispatcher::singleton().findSchemaOrThrow("ns::inner", "");
      return op.typed<Tensor(const Tensor&)>().call(x);
    }
    TORCH_LIBRARY(ns, m) {
      m.def("inner", inner).def("outer", outer);
      m.def("unused", [](const Tensor& x) { return x.digamma(); });
      m.def("gpu_only(Tensor x) -> Tensor");
    }
    TORCH_LIBRARY_IMPL(ns, CUDA, m) { m.impl("gpu_only", inner); }
"""


def test_real_torchgen_registers_exactly_the_selected_operators(project, saved):
    run = project.run("select", saved / "v8.ptl")
    generate = [sys.executable, "-m", "torchgen.gen", "-d", "generated", "--generate", "sources"]
    generate += ["-s", TORCH.with_name("torchgen") / "packaged/ATen", "--backend-whitelist", "CPU"]
    generate += ["--op-selection-yaml-path", run.out / "selected_ops.yaml"]
    subprocess.run(generate, cwd=project.root, check=True)

    def names(pattern, call):
        text = "".join(file.read_text() for file in project.root.glob(f"generated/{pattern}"))
        return {f"aten::{name}" for name in re.findall(rf'm\.{call}\("([\w.]+)', text)}

    everything = (TORCH / "include/ATen/RegistrationDeclarations.h").read_text()
    native = set(re.findall(r'"schema": "(aten::[\w.]+)', everything))
    assert names("RegisterSchema.cpp", "def") & native == run.selected & native
    kernels = names("RegisterC*_[0-9].cpp", "impl")
    assert {"aten::conv2d", "aten::add.Tensor"} <= kernels <= run.selected
    assert "aten::Bool.Tensor" in run.selected - native  # The JIT's own are for the whitelist.


def test_inputs_are_merged_and_a_selection_is_closed_already(project, saved):
    project.write("traced.yaml", TRACED)
    project.write("list.json", '["aten::atan"]')
    run = project.run(
        "select", "traced.yaml", "list.json", saved / "v8.ptl", "--root", "aten::acos"
    )
    first = run.selected
    assert {"aten::tan", "aten::atan", "aten::acos", "aten::conv2d"} <= first
    assert {"aten::fmod.Scalar", "aten::fmod.Tensor_out"} <= first
    assert "aten::fmod_.Scalar" not in first
    again = project.run("select", "opdeps-out/selected_ops.yaml", "-q")
    assert (again.selected, again.stderr) == (first, "")


def test_selection_says_where_each_operator_comes_from_and_how_to_build(project, saved):
    run = project.run("select", saved / "v8.ptl", "-o", "my ops.yaml")
    text = (project.root / "my ops.yaml").read_text()
    assert re.search(r"aten::conv2d: .*# in v8.ptl\n", text)
    assert re.search(r"aten::convolution: .*# for aten::conv2d\n", text)
    assert f"-DTRACING_BASED=ON -DSELECTED_OP_LIST='{project.root}/my ops.yaml'" in run.stdout
    assert "empty build folder" in run.stdout


def test_flat_list_has_the_same_operators(project):
    listed = project.run("select", "--root", "aten::relu", "--format", "list", "-o", "-").stdout
    assert set(yaml.safe_load(listed)) == project.run("select", "--root", "aten::relu").selected


@pytest.mark.parametrize("form", ["selective-builder", "list", "header"])
def test_file_name_cannot_leave_its_comment(project, form):
    name = "a\\\n#error: b\u2028- c.txt"
    project.write(name, "aten::sin\n")
    lines = project.run("select", name, "--format", form, "-o", "-").stdout.splitlines()
    assert all(re.match(r"(# |// |  aten::sin: )", line) for line in lines if "error: b" in line)
    assert not [line for line in lines if line.startswith("- c") or line.endswith("\\")]


def test_header_admits_exactly_its_names_even_those_that_are_macros(project):
    roots = ("--root", "my::linux", "--root", "my::assert", "--root", "my::op.errno")
    project.run("select", *roots, "--allow-incomplete", "--format", "header", "-o", "ops.h")
    project.write(
        "check.cpp",
        """
        #include <cerrno>
        using c10::impl::op_allowlist_check;
        static_assert(op_allowlist_check("my::linux") && op_allowlist_check("my::assert"));
        static_assert(op_allowlist_check("my::op.errno") && !op_allowlist_check("my::op"));
        static_assert(linux == 1);
        """,
    )
    compile_ = ["g++", "-std=gnu++20", "-fsyntax-only", f"-I{TORCH}/include", "-include", "ops.h"]
    done = subprocess.run(
        [*compile_, "check.cpp"], cwd=project.root, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("aten::conv2D", "did you mean aten::conv2d"),
        ("aten::add.tensor", "did you mean aten::add.Tensor"),
        ("torchvision::nms", "nothing registers torchvision::nms\n"),
    ],
)
def test_unknown_name_is_refused(project, name, message):
    project.write("roots.txt", f"aten::sin\n{name}\n")
    run = project.run("select", "roots.txt")
    assert run.code == 2
    assert "roots.txt:2" in run.stderr
    assert message in run.stderr
    assert not run.out.exists()


def test_roots_are_closed_over_the_sources_and_pytorch(project):
    project.source(LIBRARY)
    project.write("roots.yaml", "- ns::outer\n")
    chosen = project.analyze("--model", "roots.yaml").selected
    assert {"ns::outer", "ns::inner", "aten::erfinv", "aten::empty_strided"} <= chosen
    assert not chosen & {"ns::unused", "aten::digamma"}
    assert project.run("select", "roots.yaml").selected == chosen


@pytest.mark.stand_in_torch
def test_graph_that_is_older_than_its_sources_gets_a_warning(project):
    header = project.write("src/kernel.h", "#define KERNEL sin\n")
    project.source(
        '#include "kernel.h"\n'
        'TORCH_LIBRARY(ns, m) { m.def("op", [](Tensor x) { return x.KERNEL(); }); }'
    )
    project.analyze()
    assert "changed since" not in project.run("select", "--root", "ns::op").stderr
    header.write_text("#define KERNEL cos\n")
    assert "src/kernel.h changed since" in project.run("select", "--root", "ns::op").stderr


def test_bare_name_in_a_list_means_the_tensor_overloads_too(project):
    run = project.run("select", "--root", "aten::sub", "--root", "aten::prod")
    assert {"aten::sub", "aten::sub.Tensor", "aten::sub.Scalar", "aten::prod"} <= run.selected
    assert "aten::prod.dim_Dimname" not in run.selected
    assert "aten::sub stands for all" in run.stderr


def test_output_spares_an_input_list_and_goes_through_a_link(project):
    roots = project.write("roots.txt", "aten::sin\n")
    assert project.run("select", roots, "-o", "roots.txt").code == 2
    assert roots.read_text() == "aten::sin\n"
    target = project.write("real.yaml", "")
    (project.root / "link.yaml").symlink_to(target)
    project.run("select", roots, "-o", "link.yaml")
    assert "aten::sin" in target.read_text()


def test_flat_list_for_a_quantized_model_gets_a_warning(project, saved):
    run = project.run("select", saved / "quantized.ptl", "--format", "list", "-q")
    assert "is quantized, and fails under the static dispatch" in run.stderr


def test_misspelt_name_for_executorch_gets_a_warning(project, saved):
    run = project.run("select", saved / "program.pte", "--root", "aten::ad.out")
    assert "did you mean aten::add.out" in run.stderr


@pytest.mark.stand_in_torch
def test_root_with_no_kernel_for_the_target_is_caught(project):
    project.source(LIBRARY)
    assert project.analyze().code == 0
    run = project.run("select", "--root", "ns::gpu_only", "-o", "ops.yaml")
    assert run.code == 1
    assert "error: ns::gpu_only has no kernel for the target (only for CUDA)" in run.stderr
    assert not (project.root / "ops.yaml").exists()
    # A model may name one of PyTorch's in a branch that a phone never takes.
    run = project.run("select", "--root", "aten::cudnn_convolution")
    assert run.code == 0
    assert "warning: aten::cudnn_convolution has no kernel" in run.stderr


def test_operator_registered_twice_is_reported_with_both_places(project):
    project.source(
        """
        void define(torch::Library& m, const char* schema) { m.def(schema); }
        void constant(torch::Library& m, const char* other) { m.def("once() -> ()").def(other); }
        TORCH_LIBRARY(ns, m) {
          define(m, "twice() -> ()");
          define(m, "twice() -> ()");
          constant(m, "other() -> ()");
          m.impl("other", c10::kCPU, [] {});
        }
        TORCH_LIBRARY_IMPL(ns, CPU, m) { m.impl("other", [] {}); }
        TORCH_LIBRARY_FRAGMENT(aten, m) { m.def("sin(Tensor x) -> Tensor"); }
        """
    )
    run = project.analyze()
    assert run.code == 1
    assert "ops.cpp:8: error: ns::twice is also defined at src/ops.cpp:7" in run.stderr
    assert (
        "ops.cpp:12: warning: ns::other also has a kernel for CPU at src/ops.cpp:10" in run.stderr
    )
    assert "ops.cpp:13: error: aten::sin is also defined at <torch>/" in run.stderr
    assert "ns::once" not in run.stderr
    assert not (run.out / "selected_ops.yaml").exists()


@pytest.mark.stand_in_torch
def test_alternatives_for_different_targets_are_no_duplicates(project):
    project.source(
        """
        #ifdef __aarch64__
        TORCH_LIBRARY(ns, m) { m.def("op", [] {}); }
        #else
        TORCH_LIBRARY(ns, m) { m.def("op", [] {}); }
        #endif
        """
    )
    run = project.analyze("--target", "arm64", "--target", "x86-64")
    assert (run.code, "also" in run.stderr) == (0, False)


def test_selective_name_that_no_whitelist_can_match_is_caught(project):
    project.source(
        """
        TORCH_LIBRARY(ns, m) {
          m.def(TORCH_SELECTIVE_SCHEMA("ns::spaced () -> ()"), [] {});
          m.def(TORCH_SELECTIVE_SCHEMA("ns::fine() -> ()"), [] {});
        }
        """
    )
    run = project.analyze()
    assert run.code == 1
    assert "ops.cpp:5: error: a selective build will drop ns::spaced" in run.stderr
    assert project.run("select", "--root", "ns::fine").code == 0
