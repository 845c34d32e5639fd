"""Which version of PyTorch a command goes by, and what it says of a model that does not suit it."""

import json
import os
import re
import shutil
import subprocess
import zipfile

import models
import pytest
import torch
from harness import TESTS

from opdeps import api
from opdeps.files import graph_store
from opdeps.runtimes import catalogue
from opdeps.runtimes.lite import releases

APPS = TESTS / "observed/apps"
MATCHER = APPS / "1.13.1/matcher.ptl"  # Only in 1.13 does its cosine_similarity call these:
ONLY_IN_1_13 = {"aten::pow.Tensor_Scalar", "aten::sqrt_"}


class Resizes(torch.nn.Module):
    def forward(self, x):
        return torch.nn.functional.interpolate(x, scale_factor=2.0, mode="bilinear")


def select(project, *arguments, **environment):
    run = project.run("select", *arguments, **environment)
    assert run.code == 0, run.stderr
    return run, run.selected


def selection_text(project):
    return (project.root / "opdeps-out/selected_ops.yaml").read_text()


def headers_of(project, version, folder):
    """Headers that only say which version they are."""
    names = (f"TORCH_VERSION_{part}" for part in ("MAJOR", "MINOR", "PATCH"))
    macros = "".join(f"#define {n} {v}\n" for n, v in zip(names, version.split("."), strict=True))
    project.write(f"{folder}/torch/include/torch/csrc/api/include/torch/version.h", macros)
    project.write(f"{folder}/torch/include/ATen/core/TensorBody.h", "")
    return project.root / folder / "torch"


def test_runtimes_says_where_each_graph_came_from(project):
    lines = dict(line.split(maxsplit=1) for line in project.run("runtimes").stdout.splitlines())
    assert "Debian" in lines["torch-1.13.1"]
    assert "MetaX" in lines["torch-2.0.0"]
    assert "MetaX" in lines["torch-2.4.0"]


def test_a_named_version_gets_its_own_calls_and_no_remark(project):
    run, selected = select(project, MATCHER, "--runtime", "torch-1.13.1")
    assert selected >= ONLY_IN_1_13
    assert run.stderr == ""
    assert "Closed for PyTorch 1.13.1." in selection_text(project)
    project.write("opdeps.toml", 'runtime = "torch-1.13"')
    run, by_setting = select(project, MATCHER)
    assert (run.stderr, by_setting) == ("", selected)


def test_with_no_version_the_selection_suits_each_and_says_what_naming_it_saves(project):
    run, for_any = select(project, MATCHER)
    assert "Closed for PyTorch (any bundled version)." in selection_text(project)
    saved = dict(re.findall(r"--runtime torch-(\S+) would save (\d+) operator", run.stderr))
    assert len(saved) == 4
    for version, fewer in saved.items():
        _, needed = select(project, MATCHER, "--runtime", f"torch-{version}")
        assert (needed - for_any, len(for_any - needed)) == (set(), int(fewer))
    assert select(project, MATCHER, "--runtime", "torch-any")[1] == for_any


@pytest.mark.parametrize("runtime", catalogue.RUNTIMES, ids=lambda runtime: runtime.family)
def test_the_graph_for_any_version_is_the_union_of_the_bundled_ones(runtime):
    union = runtime.sources.union_of(
        [graph_store.read(each.graph_file) for each in runtime.distinct_versions()]
    )
    bundled = graph_store.read(catalogue.BUNDLED[f"{runtime.family}-any"].graph_file)
    assert graph_store.encode(union) == graph_store.encode(bundled)


@pytest.mark.parametrize("version", ["1.12.1", "2.1.0", "2.8.0"])
def test_a_version_that_opdeps_has_not_seen_gets_no_selection_and_no_pass(project, version):
    run = project.run("select", MATCHER, "--runtime", f"torch-{version}")
    assert (run.code, f"not seen the sources of PyTorch {version}" in run.stderr) == (1, True)
    _, for_any = select(project, MATCHER)
    _, selected = select(project, MATCHER, "--runtime", version, "--allow-incomplete")
    assert selected == for_any
    assert f"Closed for PyTorch {version}." in selection_text(project)
    assert project.json("verify", MATCHER)["answer"] == "unknown"


def test_a_versions_name_stands_for_a_graph(project):
    changes = project.json("diff", "torch-2.0.0", "torch-any")
    assert (bool(changes["added"]["edges"]), changes["removed"]["edges"]) == (True, [])
    _, by_graph = select(project, MATCHER, "--torch-graph", "torch-2.0")
    assert by_graph == select(project, MATCHER, "--runtime", "torch-2.0.0")[1]


@pytest.mark.parametrize(
    ("headers", "used"), [("1.13.1", "1.13.1"), ("2.9.0", "(any bundled version)")]
)
def test_the_headers_give_the_version_if_it_is_bundled(project, headers, used):
    project.write("src/app.cpp", "static int unused;")
    run = project.analyze("--torch", headers_of(project, headers, "sdk"), "--model", MATCHER)
    later, _ = select(project, MATCHER)
    assert f"{used}, bundled" in project.run("doctor", "--torch", "sdk").stdout
    for each in (run, later):
        assert f"closed for PyTorch {used}" in each.stdout
        assert ("no version of PyTorch is named" in each.stderr) == (headers != used)


def test_the_graph_remembers_the_version_that_was_named(project):
    project.write("src/app.cpp", "static int unused;")
    project.analyze("--runtime", "torch-1.13.1")
    run, selected = select(project, MATCHER)
    assert selected >= ONLY_IN_1_13
    assert "no version" not in run.stderr


def test_verify_and_explain_go_by_the_selections_record(project):
    project.run("select", MATCHER, "--runtime", "torch-1.13.1", "-o", "old.yaml")
    project.run("select", MATCHER, "--runtime", "torch-2.6.0", "-o", "new.yaml")
    for name in ("old.yaml", "new.yaml"):
        run = project.run("verify", MATCHER, "--selection", name)
        assert (run.code, run.stderr) == (0, "")
    run = project.run("verify", MATCHER, "--selection", "new.yaml", "--runtime", "torch-1.13.1")
    assert run.code == 1
    assert "aten::sqrt_" in run.stdout
    project.write("crash.log", "Could not find schema for aten::sqrt_.")
    run = project.run("explain", "crash.log", "--model", MATCHER, "--selection", "old.yaml")
    assert "aten::cosine_similarity" in run.stdout


def test_check_goes_by_the_baselines_record(project):
    shutil.copy(MATCHER, project.root / "model.ptl")
    project.write("opdeps.toml", 'models = ["model.ptl"]')
    assert project.run("check", "--update", "--runtime", "torch-1.13.1").code == 0
    baseline = json.loads((project.root / "opdeps-baseline.json").read_text())
    assert (baseline["version"], baseline["runtime"]) == (3, "torch-1.13.1")
    same = project.json("check")
    assert (same["passed"], same["changes"]["removed"]["operators"]) == (True, [])
    other = project.run("check", "--runtime", "torch-2.6.0")
    assert other.code == 1
    assert "is for torch-1.13.1" in other.stdout + other.stderr


@pytest.mark.filterwarnings("ignore")
def test_an_open_graph_cannot_be_given_another_version():
    graph = api.load_graph(runtime="torch-1.13.1")
    assert set(api.select(MATCHER, graph=graph).operators) >= ONLY_IN_1_13
    with pytest.raises(api.OpdepsError, match="load_graph"):
        api.select(MATCHER, graph=graph, runtime="torch-2.6.0")


def assert_cannot_load(project, model, version, *fragments):
    assert project.run("select", model, "--runtime", f"torch-{version}").code == 1
    run, _ = select(project, model, "--runtime", f"torch-{version}", "--allow-incomplete")
    assert f"PyTorch {version} cannot load" in run.stderr
    assert "is not in the selection" not in run.stderr
    verified = project.run("verify", model, "--selection", "opdeps-out/selected_ops.yaml")
    assert verified.code == 1
    for text in (run.stderr, verified.stdout):
        assert [each for each in ("cannot load", *fragments) if each not in text] == []


def test_a_model_with_a_newer_operator_cannot_be_loaded(project):
    torch.jit.script(Resizes())._save_for_lite_interpreter(str(project.root / "new.ptl"))
    remedy = "export the model with PyTorch 2.6.0"
    assert_cannot_load(project, "new.ptl", "2.6.0", "_upsample_lanczos2d_aa", remedy)
    later, _ = select(project, "new.ptl", "--runtime", "torch-2.13.0", "--allow-incomplete")
    assert "cannot load" not in later.stderr


def test_a_model_that_only_some_versions_run_is_unknown_until_the_version_is_named(project):
    class Normalises(torch.nn.Module):
        def forward(self, x):
            return torch.rms_norm(x, [2])

    torch.jit.script(Normalises())._save_for_lite_interpreter(str(project.root / "new.ptl"))
    select(project, "new.ptl")
    (verdict,) = project.json("verify", "new.ptl")["verdicts"]
    assert verdict["answer"] == "unknown"
    assert re.match(
        "if the build is of torch-2.0.0: .*aten::rms_norm", verdict["findings"][0]["message"]
    )
    assert project.run("verify", "new.ptl", "--runtime", "torch-2.4.0").code == 0


@pytest.mark.parametrize("is_flatbuffer", [False, True])
def test_an_argument_that_a_later_version_added_is_noticed(project, is_flatbuffer):
    class Attends(torch.nn.Module):
        def forward(self, x):
            return torch.nn.functional.scaled_dot_product_attention(x, x, x, scale=0.5)

    file = str(project.root / "new.ptl")
    torch.jit.script(Attends())._save_for_lite_interpreter(file, _use_flatbuffer=is_flatbuffer)
    run = project.run("select", "new.ptl", "--runtime", "torch-2.0.0")
    assert (run.code, "passes 7 arguments to aten::scaled_dot" in run.stderr) == (1, True)
    select(project, "new.ptl", "--runtime", "torch-2.4.0")
    assert project.run("verify", "new.ptl").code == 0


@pytest.mark.parametrize("version", releases.SOURCES)
def test_the_recorded_arities_are_those_of_the_real_schemas(version):
    """Later versions only add arguments, and to few operators, of those that a CPU can run."""
    graph = graph_store.read(catalogue.BUNDLED[f"torch-{version}"].graph_file, ())
    real = {f"{s.name}.{s.overload_name}".rstrip("."): s for s in torch._C._jit_get_all_schemas()}
    gpu_only = ("_scaled_mm", "_lstm_mps", "efficient_attention")
    added = []
    for name in (name for name in graph.arities if not any(word in name for word in gpu_only)):
        arity = graph.arities[name]
        if name in real and None not in (arity.arguments, arity.results):
            assert len(real[name].returns) == arity.results, name
            added.append(len(real[name].arguments) - arity.arguments)
    assert (min(added), len(added) > 3500, sum(map(bool, added)) < 100) == (0, True, True)


def test_each_version_has_its_own_loaders_and_bytecode(project, saved):
    assert_cannot_load(project, saved / "flat.ptl", "1.13.1", "_use_flatbuffer")
    assert_cannot_load(project, saved / "v8.ptl", "1.10.2", "_backport_for_mobile(OLD, NEW, 7)")
    for model, version in (("flat.ptl", "2.0.0"), ("v7.ptl", "1.10.2")):
        run, _ = select(
            project, saved / model, "--runtime", f"torch-{version}", "--allow-incomplete"
        )
        assert "cannot load" not in run.stderr


def test_a_model_of_a_future_format_cannot_be_loaded(project, saved):
    models.rewrite(saved / "v8.ptl", project.root / "new.ptl", {"/version": b"11\n"})
    assert_cannot_load(project, "new.ptl", "2.6.0", "operator version")
    models.rewrite(saved / "v8.ptl", project.root / "new.ptl", {"bytecode.pkl": b"\x80\x02(K\nt."})
    run = project.run("select", "new.ptl")
    assert run.code == 2
    assert re.search("cannot load new.ptl.*version 10.*_backport_for_mobile", run.stderr)


def test_a_dtype_that_the_version_lacks_is_refused(project):
    arguments = ("select", MATCHER, "--dtypes", "float32,uint16", "--runtime")
    assert project.run(*arguments, "torch-2.6.0").code == 0
    run = project.run(*arguments, "torch-1.13.1")
    assert run.code == 2
    assert "PyTorch 1.13.1 has no uint16" in run.stderr


def test_sources_that_use_the_stable_abi_cannot_be_loaded(project):
    project.write(
        "src/ops.cpp",
        """
        #include <cstdint>
        #include <torch/csrc/stable/library.h>
        static void nothing(StableIValue*, uint64_t, uint64_t) {}
        STABLE_TORCH_LIBRARY(ns, m) { m.def("op() -> ()"); }
        STABLE_TORCH_LIBRARY_IMPL(ns, CPU, m) { m.impl("op", &nothing); }
        """,
    )
    expected = "src/ops.cpp:2: warning: the lite runtime of PyTorch (any bundled version) cannot"
    expected += " load code that uses"
    assert f"{expected} the stable ABI" in project.analyze().stderr
    assert (
        "stable ABI" not in project.analyze("--runtime", "torch-2.9.0", "--allow-incomplete").stderr
    )


@pytest.mark.parametrize(("form", "tracing"), [("selective-builder", "1"), ("list", "0")])
def test_the_printed_commands_give_the_scripts_their_environment(project, form, tracing):
    for name in ("build_pytorch_android.sh", "build_ios.sh"):
        script = 'echo "$BUILD_LITE_INTERPRETER $TRACING_BASED $SELECTED_OP_LIST"'
        project.write(f"scripts/{name}", f"#!/bin/sh\n{script}").chmod(0o755)
    run = project.run("select", MATCHER, "--format", form, "-o", "it's $HOME.yaml")
    commands = [line for line in run.stdout.splitlines() if "scripts/" in line]
    printed = [
        subprocess.check_output(c, shell=True, cwd=project.root, text=True) for c in commands
    ]
    assert printed == [f"1 {tracing} {project.root}/it's $HOME.yaml\n"] * 2
    assert "no space" in run.stdout
    assert "no space" not in project.run("select", MATCHER, "--format", form).stdout


@pytest.fixture
def index(project):
    """The settings for pip to find small wheels of two versions, and nothing else."""
    (project.root / "wheels").mkdir()
    for version in ("1.13.1", "2.0.0"):
        package = headers_of(project, version, version)
        name = f"wheels/torch-{version}-cp310-cp310-manylinux2014_aarch64.whl"
        with zipfile.ZipFile(project.root / name, "w") as wheel:
            for file in package.rglob("*.h"):
                wheel.write(file, file.relative_to(package.parent))
            wheel.writestr("torch/lib/libtorch_cpu.so", "large")
            about = f"torch-{version}.dist-info"
            metadata = f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\nRequires-Dist: x\n"
            wheel.writestr(f"{about}/METADATA", metadata)
            wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\n")
    return {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(project.root / "wheels"),
        "OPDEPS_CACHE_DIR": str(project.root / "cache"),
    }


def test_fetched_headers_serve_their_own_version_and_outlast_eviction(project, index):
    for name in ("torch-1.13", "torch-2.0.0"):
        run = project.run("headers", name, **index)
        assert run.code == 0, run.stderr
    assert (
        list(project.root.glob("cache/**/*.so")) + list(project.root.glob("cache/**/*.whl")) == []
    )
    shutil.rmtree(project.root / "wheels")
    project.run("cache", "trim", "--cache-max-size", "1", **index)
    assert project.run("headers", "torch-1.13.1", **index).code == 0
    project.write("src/app.cpp", "static int unused;")
    assert "against PyTorch 1.13.1" in project.analyze("--runtime", "torch-1.13.1", **index).stdout
    assert "against PyTorch 2.13.0" in project.analyze(**index).stdout


@pytest.mark.parametrize(
    ("name", "fragment"),
    [
        ("torch-2.4.0", "pip could not download torch 2.4.0"),
        ("torch-../1", "is not a runtime and a version"),
        ("executorch-1.4.1", "install its wheel"),
    ],
)
def test_headers_that_cannot_be_fetched_leave_nothing(project, index, name, fragment):
    run = project.run("headers", name, **index)
    assert run.code == 2
    assert fragment in run.stderr
    assert list(project.root.glob("cache/*/*")) == []
