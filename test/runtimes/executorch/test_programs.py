"""Selections for real programs, against the switch cases that real runs of them reached."""

import json
import subprocess
import zipfile

import pytest
import yaml
from executorch_wheel import COMPILER, PROGRAMS, allowed_by

from opdeps import api
from opdeps.core import dtypes
from opdeps.runtimes.executorch import executor
from opdeps.runtimes.executorch.kernels.switches import evaluate

HEADER = ("--format", "executorch-dtypes")


def headers_for(project, programs):
    for program in programs:
        run = project.run("select", program, *HEADER, "-o", f"{program.stem}.h")
        assert run.code == 0, run.stderr
    return [project.root / f"{program.stem}.h" for program in programs]


def compare(project, reached):
    """Given each program's cases by tag, return what is missed, and allowed over reached."""
    tags = sorted({tag for each in reached.values() for tag in each})
    allowed = allowed_by(headers_for(project, reached), tags, project.root)
    ran = [{(tag, d) for tag in each for d in each[tag]} for each in reached.values()]
    missed = {p.name: r - a for p, r, a in zip(reached, ran, allowed, strict=True) if r - a}
    return missed, sum(map(len, allowed)) / sum(map(len, ran))


def test_the_header_allows_what_whole_models_reach_and_little_else(project):
    records = sorted(PROGRAMS.glob("*.yaml"))
    reached = {r.with_suffix(".pte"): yaml.safe_load(r.read_text())["reached"] for r in records}
    missed, ratio = compare(project, reached)
    assert (len(reached), missed) == (11, {})
    assert ratio <= 1.4


def test_the_header_allows_what_each_operator_reaches_with_mixed_dtypes(project):
    zipfile.ZipFile(PROGRAMS / "one_operator.zip").extractall(project.root)
    reached = json.loads((project.root / "reached.json").read_text())
    missed, ratio = compare(project, {project.root / name: each for name, each in reached.items()})
    assert len(reached) >= 150
    assert missed == {}
    assert ratio <= 1.4


def test_promotion_is_that_of_executorchs_own_header(tmp_path):
    (tmp_path / "promote.cpp").write_text("""
    #include <cstdio>
    #include <executorch/runtime/core/exec_aten/util/scalar_type_util.h>
    using executorch::aten::ScalarType;
    template <int A, int B, bool Widen> void show() {
      auto result = executorch::runtime::promoteTypes(ScalarType(A), ScalarType(B), Widen);
      printf("%d %d %d %d\\n", A, B, Widen, int(result));
    }
    template <int... N> struct Pairs {
      template <int A> static void with() { (show<A, N, false>(), ...); (show<A, N, true>(), ...); }
      static void all() { (with<N>(), ...); }
    };
    int main() { Pairs<0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 15>::all(); }
    """)
    subprocess.run([*COMPILER, "promote.cpp", "-o", "promote"], cwd=tmp_path, check=True)
    lines = subprocess.check_output([tmp_path / "promote"], text=True).splitlines()
    rows = [tuple(map(int, line.split())) for line in lines]
    assert len(rows) == 2 * 13 * 13
    assert [row for row in rows if evaluate.promoted(*row[:3]) != row[3]] == []


@pytest.mark.parametrize("version", executor.ExecuTorch.graph_versions)
def test_every_bundled_version_knows_computed_dtypes_and_renamed_tags(project, version):
    programs = [PROGRAMS / name for name in ("half.pte", "mobilenet.pte", "quantized.pte")]
    run = project.run("select", *programs, "--runtime", f"executorch-{version}")
    assert (run.code, f"ExecuTorch {version}" in run.stdout, "warning" in run.stderr) == (
        0,
        True,
        False,
    )
    assert "float32" in project.run("why", "sigmoid.out").stdout
    assert (
        "native_batch_norm_legit_no_training.out keeps float32"
        in project.run("why", "float32").stdout
    )
    assert project.run("why", "aten::convolution", "--dtype", "int8").code == 1
    assert api.load_graph(f"executorch-{version}").unresolved == []


def test_a_program_in_a_c_array_gives_the_same_selection(project):
    data = (PROGRAMS / "mixed.pte").read_bytes()
    expected = api.select(PROGRAMS / "mixed.pte").operators.keys()
    spellings = {
        "hex.h": ("utf-8", ", ".join(f"0x{byte:02X}" for byte in data) + ","),
        "decimal.cc": ("utf-16", ",\r\n".join(f"{byte}u /* {byte} */" for byte in data)),
        "signed.c": ("utf-8-sig", ",".join(str(byte - 256 * (byte > 127)) for byte in data)),
    }
    for name, (encoding, numbers) in spellings.items():
        text = (
            f"int labels[] = {{{'1, ' * 40}}};\nconst char model[{len(data)}] = {{\n{numbers}\n}};"
        )
        (project.root / name).write_bytes(text.encode(encoding))
        assert api.select(project.root / name).operators.keys() == expected
    project.write("cut.h", f"char model[] = {{{', '.join(map(str, data[:-200]))}}};")
    run = project.run("select", "cut.h")
    assert (run.code, "cut short" in run.stderr) == (2, True)


def test_every_method_and_branch_of_a_bundled_program_counts(project, exported):
    (header,) = headers_for(project, [exported / "both.bpte"])
    (allowed,) = allowed_by([header], ["neg.out", "gt.Scalar_out"], project.root)
    assert {dtype for tag, dtype in allowed if tag == "neg.out"} == {"Short", "Double"}
    # The scalar is known only at run time, and a floating one makes this compute in Float.
    assert {dtype for tag, dtype in allowed if tag == "gt.Scalar_out"} == {"Int", "Float", "Bool"}


def test_dtypes_have_executorchs_names_and_numbers():
    source = "#include <executorch/runtime/core/exec_aten/exec_aten.h>\n"
    for number, name in enumerate(dtypes.ALL):
        source += f"static_assert(int(executorch::aten::ScalarType::{name}) == {number});\n"
    command = [*COMPILER, "-fsyntax-only", "-xc++", "-"]
    assert subprocess.run(command, input=source, text=True).returncode == 0
