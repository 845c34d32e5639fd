"""Room for programs that come after the build: patterns of operators, and --dtypes."""

import json
import zipfile

import pytest
from executorch_wheel import PROGRAMS

from opdeps.core import dtypes
from opdeps.runtimes.executorch import reading

RUNTIME = ("--runtime", "executorch-1.4.1")
HALF = PROGRAMS / "half.pte"


def parts_for(project, *arguments, runtime=RUNTIME):
    run = project.run("select", *arguments, *runtime, "--format", "parts", "-o", "-")
    assert run.code == 0, run.stderr
    return set(run.stdout.splitlines())


def test_a_pattern_stands_for_the_operators_that_it_matches(project):
    named = parts_for(project, "--root", "aten::sigmoid.out", "--root", "aten::sign.out")
    assert parts_for(project, "--root", "aten::sig*") == named
    assert parts_for(project, "--root", "torch.ops.aten.sig*.ou?") == named
    lite = parts_for(project, "--root", "aten::hann_w*", runtime=("--runtime", "torch-1.13.1"))
    assert {"operator\taten::hann_window", "operator\taten::hann_window.periodic"} <= lite
    run = project.run("select", "--root", "sig*", *RUNTIME)
    assert (run.code, "matches no operator" in run.stderr) == (2, True)


@pytest.mark.parametrize("names", [("Float", "Long"), ("Half", "Int", "Long", "Byte")])
def test_every_case_that_a_run_with_those_dtypes_reaches_is_kept(project, names):
    zipfile.ZipFile(PROGRAMS / "one_operator.zip").extractall(project.root)
    kept = parts_for(project, "--root", "*", "--dtypes", ",".join(names))
    allowed, compared = {dtypes.ALL.index(name) for name in (*names, "Bool")}, 0
    for name, reached in json.loads((project.root / "reached.json").read_text()).items():
        with (project.root / name).open("rb") as file:
            calls = reading.read(project.root / name, file).calls
        if all(call.tensor_dtypes() <= allowed for call in calls):
            compared += 1
            cases = {f"dtype-case\t{tag} {each}" for tag in reached for each in reached[tag]}
            assert cases <= kept, name
    assert compared >= 20
    assert len(kept) < len(parts_for(project, "--root", "*")) * 0.7


def test_dtypes_add_to_what_programs_need_and_never_take_from_it(project):
    alone = parts_for(project, HALF)
    assert alone < parts_for(project, HALF, "--dtypes", "int8")
    project.run("select", HALF, "--runtime", "executorch-1.2.0", "-o", "old/selected_ops.txt")
    assert alone <= parts_for(project, "old/selected_ops.txt", "--dtypes", "int8")


def test_a_saved_selection_with_dtypes_suits_its_settings_until_they_ask_for_more(project):
    settings = 'runtime = "executorch-1.4.1"\nroots = ["aten::mul*"]\ndtypes = [{}]\n'
    settings += '[check]\nselection = "opdeps-out/selected_ops.txt"\n'
    project.write("opdeps.toml", settings.format('"float32"'))
    for command in (("select",), ("check", "--update"), ("check",)):
        assert project.run(*command).code == 0
    assert "aten::mul.out for float16" in project.run("verify", HALF).stdout
    project.write("opdeps.toml", settings.format('"float32", "int8"'))
    run = project.run("check")
    assert (run.code, "for int8" in run.stdout) == (1, True), run.stdout
