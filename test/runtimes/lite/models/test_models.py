"""Reading the roots of models."""

import os
import pickle
import shutil
import subprocess
import sys

import models
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.jit.mobile import _export_operator_list, _load_for_lite_interpreter

from opdeps.runtimes import reader
from opdeps.support.errors import OpdepsError

LITE = (
    "v4.ptl v5.ptl v6.ptl v7.ptl v8.ptl flat.ptl frozen.ptl bundled.ptl quantized.ptl quantized.ff"
)


def without_torch(project):
    """An environment in which torch is not installed."""
    project.write("hide/sitecustomize.py", "import sys\nsys.modules['torch'] = None\n")
    return {"PYTHONPATH": str(project.root / "hide")}


@pytest.mark.parametrize("name", LITE.split())
def test_lite_model_has_the_roots_that_torch_reads(project, saved, name):
    shutil.copy(saved / name, project.root / "no_extension")
    run = project.in_own_process.run("ops", "no_extension", **without_torch(project))
    expected = _export_operator_list(_load_for_lite_interpreter(str(saved / name)))
    assert run.stdout.splitlines() == sorted(expected) != []


def test_method_that_forward_never_calls_counts(project, saved):
    assert "aten::erf" in project.run("ops", saved / "v8.ptl").stdout.split()


def test_torchscript_is_read_through_torch_or_else_the_conversion_is_named(project, saved):
    expected = torch.jit.export_opnames(torch.jit.load(saved / "graph.pt"))
    assert project.run("ops", saved / "graph.pt").stdout.splitlines() == sorted(expected)
    run = project.in_own_process.run("ops", saved / "graph.pt", **without_torch(project))
    assert run.code == 2
    assert "_save_for_lite_interpreter" in run.stderr


def test_exported_program_has_the_operators_of_all_its_graphs(project, saved):
    expected = {
        node.target.name()
        for module in torch.export.load(saved / "branching.pt2").graph_module.modules()
        for node in module.graph.nodes
        if isinstance(node.target, torch._ops.OpOverload)
    }
    run = project.in_own_process.run("ops", saved / "branching.pt2", **without_torch(project))
    assert set(run.stdout.split()) == expected > {"aten::sin", "aten::cos"}
    run = project.run("select", saved / "branching.pt2")
    assert (run.code, "select from the final .ptl or .pte" in run.stderr) == (1, True)
    assert "2.13.0 for branching.pt2" in run.stderr


def test_executorch_program_is_the_union_of_its_plans_with_no_closure(project, saved):
    assert project.run("ops", "--all", saved / "program.pte").stdout.splitlines() == [
        "aten::add.out",
        "aten::convolution.out",
        "executorch_prim::add.Scalar",
        "XnnpackBackend  # delegate",
    ]
    run = project.run("select", saved / "program.pte")
    assert (run.out / "selected_ops.txt").read_text() == "aten::add.out,aten::convolution.out\n"
    assert "EXECUTORCH_SELECT_OPS_LIST" in run.stdout
    assert "XnnpackBackend" in run.stderr
    mixed = project.run("select", saved / "program.pte", saved / "v8.ptl")
    assert (mixed.code, "once for each runtime" in mixed.stderr) == (2, True)


@pytest.mark.parametrize("name", ["quantized.ptl", "quantized.ff"])
def test_packed_weights_bring_their_class_and_what_it_unpickles_with(project, saved, name):
    listed = project.run("ops", "--all", saved / name).stdout
    assert "__torch__.torch.classes.quantized.LinearPackedParamsBase  # custom class" in listed
    assert "aten::_empty_affine_quantized  # loads its quantized tensors" in listed
    wanted = {
        "aten::qscheme",
        "aten::q_scale",
        "aten::q_zero_point",
        "aten::copy_",
        "aten::resize_",
    }
    assert wanted <= project.run("select", saved / name).selected


def test_old_operator_version_brings_what_its_upgraders_call(project, saved):
    old = models.rewrite(saved / "v8.ptl", project.root / "old.ptl", {"/version": b"3\n"})
    assert "upgrades" not in project.run("ops", "--all", saved / "v8.ptl").stdout
    assert "aten::div.Tensor_mode  # upgrades" in project.run("ops", "--all", old).stdout
    assert {"aten::div.Tensor_mode", "aten::is_floating_point"} <= project.run(
        "select", old
    ).selected


def test_pickle_is_never_executed(project, saved):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(project.root / "executed"),)

    code = (("operators", (("aten::sin", "", 1),)), ("constants", (Payload(),)), ("types", ()))
    data = pickle.dumps((8, ("forward", code)), protocol=2)
    model = models.rewrite(saved / "v8.ptl", project.root / "m.ptl", {"/bytecode.pkl": data})
    assert project.run("ops", model).stdout == "aten::sin\n"
    assert not (project.root / "executed").exists()


def cut(name, keep):
    return lambda saved, file: file.write_bytes((saved / name).read_bytes()[:keep])


def changed(name, member, data):
    return lambda saved, file: models.rewrite(saved / name, file, {member: data()})


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (cut("v8.ptl", 3000), "cut short"),
        (cut("flat.ptl", -64), "cut short"),
        (cut("program.pte", -8), "cut short"),
        (cut("branching.pt2", -30), "cut short"),
        (cut("v8.ptl", 0), "is empty"),
        (cut("weights.pth", None), "torch.save checkpoint"),
        (lambda _, file: file.write_bytes(b"\x89PNG\r\n\x1a\n\0\0"), "not a model"),
        (lambda _, file: file.write_text("<html>404</html>"), "not a model"),
        (lambda _, file: file.write_text("version https://git-lfs.github.com/spec/v1"), "git lfs"),
        (changed("v8.ptl", "/bytecode.pkl", lambda: bytes(129 << 20)), "the limit is"),
        (changed("v8.ptl", "/bytecode.pkl", lambda: pickle.dumps((10,), 2)), "version 10"),
        (changed("v8.ptl", "/bytecode.pkl", lambda: pickle.dumps((8,), 4)), "pickle opcode"),
        (changed("branching.pt2", "models/model.json", lambda: b"[" * 10**5), "not an exported"),
    ],
)
def test_bad_model_is_refused_with_its_cause_and_the_output_stays(project, saved, make, cause):
    make(saved, project.root / "bad.ptl")
    project.write("ops.yaml", "earlier")
    run = project.run("select", "bad.ptl", "-o", "ops.yaml")
    assert run.code == 2
    assert "bad.ptl" in run.stderr
    assert cause in run.stderr
    assert (project.root / "ops.yaml").read_text() == "earlier"


@pytest.mark.parametrize("name", ["v8.ptl", "flat.ptl", "program.pte"])
@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_model_cut_anywhere_is_refused_or_has_all_of_its_roots(saved, name, data):
    whole, part = saved / name, saved / f"cut-{name}"
    content = whole.read_bytes()
    part.write_bytes(content[: data.draw(st.integers(0, len(content) - 1))])
    try:
        found = reader.read(part)
    except OpdepsError as error:
        assert str(part) in str(error)  # noqa: PT017
    else:
        assert [r.name for r in found.operators] == [r.name for r in reader.read(whole).operators]


def test_folder_gives_the_union_of_its_models_and_lists(project, saved):
    project.write("assets/more/extra_ops", "aten::tan\n")
    project.write("assets/labels.txt", "cat\ndog\n")
    shutil.copy(saved / "quantized.ptl", project.root / "assets/speech.bin")
    run = project.run("ops", "assets", saved / "v8.ptl")
    assert {"aten::tan", "quantized::linear_dynamic", "aten::conv2d"} <= set(run.stdout.split())
    assert "labels.txt" in run.stderr
    project.write("assets/broken.ptl", "oops")
    assert project.run("ops", "assets").code == 2
    (project.root / "assets/broken.ptl").unlink()
    project.write("assets/second.bin", "version https://git-lfs.github.com/spec/v1")
    assert project.run("ops", "assets").code == 2


@pytest.mark.parametrize("name", ["v8.ptl", "flat.ptl"])
def test_model_can_come_through_a_pipe(project, saved, name):
    command = [sys.executable, "-m", "opdeps", "ops", "/dev/stdin"]
    piped = subprocess.run(command, input=(saved / name).read_bytes(), capture_output=True)
    assert piped.stdout.decode() == project.run("ops", saved / name).stdout != ""
