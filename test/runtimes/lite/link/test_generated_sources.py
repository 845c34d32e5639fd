"""A large real case: the sources that the torch wheel's own torchgen generates."""

import json
import subprocess
import sys
from pathlib import Path

import torchgen
from torchgen.gen import parse_native_yaml
from torchgen.model import DispatchKey

ATEN = Path(torchgen.__file__).parent / "packaged/ATen"


def test_every_cpu_registration_that_torchgen_writes_is_found(project):
    generate = [sys.executable, "-m", "torchgen.gen", "-s", ATEN, "-d", "generated"]
    generate += ["--per-operator-headers", "--backend-whitelist", "CPU", "--generate", "sources"]
    subprocess.run(generate, cwd=project.root, check=True)
    sources = sorted(project.root.glob("generated/RegisterCPU_*.cpp"))
    run = project.run("analyze", *sources, "--allow-incomplete", "--", "-DAT_PER_OPERATOR_HEADERS")
    graph = json.loads((run.out / "graph.json").read_text())
    kernels = {
        name: kernel["function"]
        for name, node in graph["nodes"].items()
        for kernel in node.get("kernels", [])
        if kernel["key"] == "CPU"
    }

    parsed = parse_native_yaml(ATEN / "native/native_functions.yaml", ATEN / "native/tags.yaml")
    cpu = parsed.backend_indices[DispatchKey.CPU]
    structured = {
        f.func.name for f in parsed.native_functions if f.structured and cpu.has_kernel(f)
    }
    expected = {
        f"aten::{f.func.name}"
        for f in parsed.native_functions
        if (cpu.has_kernel(f) or f.structured_delegate in structured)
        and not f.manual_kernel_registration
    }
    assert len(expected) > 1000
    assert set(kernels) == expected
    assert kernels["aten::add.Tensor"] == "at::wrapper_CPU_add_Tensor"
    # The kernels that are newer than every bundled version have no body, and nothing else is amiss.
    blocking = {(each["kind"], each["function"]) for each in graph["problems"] if each["blocking"]}
    assert {kind for kind, _ in blocking} == {"unknown-body"}
    assert ("unknown-body", "at::native::_scaled_mm_cpu") in blocking
    assert "aten::add.Tensor" not in run.unresolved
    # The `out` form of a structured kernel copies from a proxy when the strides do not suit it.
    assert "aten::copy_" in run.edges["aten::add.out"]
