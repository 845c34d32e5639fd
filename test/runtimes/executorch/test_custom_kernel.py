"""The example kernel, compiled against the wheel with and without our header, and run."""

import shutil
import subprocess
import sys

import pytest
from executorch_wheel import COMPILER, PACKAGE
from harness import REPOSITORY, Project

pytestmark = pytest.mark.xdist_group("custom_kernel")

RUN = """
import ctypes, sys, torch
from executorch.extension.pybindings import portable_lib
ctypes.CDLL(sys.argv[1])
for dtype in sys.argv[2:]:
    module = portable_lib._load_for_executorch(f"gain_{dtype}.pte")
    (result,) = module.forward([torch.tensor([-8, 0, 2, 8], dtype=getattr(torch, dtype))])
    print(result.atanh().round(decimals=2).tolist(), flush=True)
"""


@pytest.fixture(scope="module")
def example(tmp_path_factory, cache_dir):
    root = tmp_path_factory.mktemp("example")
    shutil.copytree(REPOSITORY / "examples/executorch_ops", root, dirs_exist_ok=True)
    project = Project(root, cache_dir)
    subprocess.run([sys.executable, "export_model.py", "int16", "float64"], cwd=root, check=True)
    run = project.analyze("--model", "gain_int16.pte")
    assert (run.code, run.stderr.count("warning")) == (0, 0), run.stderr
    assert "against ExecuTorch 1.4.1" in run.stdout
    (runtime,) = PACKAGE.glob("extension/pybindings/_portable_lib*.so")
    for name, flags in (
        ("full", ()),
        ("selected", ("-include", run.out / "selected_op_variants.h")),
    ):
        command = [
            *COMPILER,
            "-Os",
            "-shared",
            "-fPIC",
            "-fvisibility=hidden",
            *flags,
            "src/gain.cpp",
            runtime,
        ]
        subprocess.run([*command, "-o", f"{name}.so"], cwd=root, check=True)
    return project


def run_with(example, library):
    command = [sys.executable, "-c", RUN, example.root / library, "int16", "float64"]
    return subprocess.run(command, cwd=example.root, capture_output=True, text=True)


def test_the_selected_kernel_is_smaller_and_has_only_the_programs_dtype(example):
    full, selected = (run_with(example, f"{name}.so") for name in ("full", "selected"))
    assert full.stdout.splitlines() == ["[-1.0, 0.0, 0.5, 1.0]"] * 2, full.stderr
    assert selected.stdout.splitlines() == ["[-1.0, 0.0, 0.5, 1.0]"]
    assert "dtype '7' not selected for operator gain_input" in selected.stderr
    rows = [
        example.json("size", f"{name}.so")["binaries"][0]["operators"]
        for name in ("full", "selected")
    ]
    before, after = (
        next(r["bytes"] for r in each if r["name"] == "audio::gain.out") for each in rows
    )
    assert after < before / 3

    example.write("crash.log", selected.stderr)
    explained = example.run("explain", "crash.log", "--model", "gain_float64.pte").stdout
    assert "audio::gain.out switches on samples.dtype at src/gain.cpp:21" in explained


def test_verify_foresees_the_abort_and_its_remedy_works(example):
    selection = ("--selection", "opdeps-out/selected_ops.txt")
    assert example.run("verify", "gain_int16.pte", *selection).code == 0
    run = example.run("verify", "gain_float64.pte", *selection)
    assert run.code == 1
    assert (
        "audio::gain.out for float64 is compiled out of the switch at src/gain.cpp:21" in run.stdout
    )
    remedy = run.stdout.split("`")[1].split()[1:]
    assert example.run(*remedy, "-o", "both/ops.txt").code == 0
    both = ("gain_int16.pte", "gain_float64.pte")
    for name in ("ops.txt", "ops.cmake", "selected_op_variants.h"):
        assert example.run("verify", *both, "--selection", f"both/{name}").code == 0


def test_why_names_the_program_and_the_line(example):
    assert example.run("why", "int16").stdout.splitlines() == [
        "The tag gain_input keeps int16, because gain_int16.pte calls audio::gain.out:",
        "    src/gain.cpp:21  switches on samples.dtype",
    ]
