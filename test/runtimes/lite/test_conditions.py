"""Conditions, assumptions and dtypes in a selection, over the bundled graph."""

import json
import re

import pytest
import torch
import yaml
from torchgen.selective_build.selector import SelectiveBuilder

from opdeps.core import dtypes
from opdeps.files import graph_store
from opdeps.runtimes import reader

FILE = "selected_ops.yaml"
# As opdeps wrote a graph in format version 1.
FIRST_FORMAT = """\
{"format":"opdeps-graph","version":1,"torch_version":"2.6.0","targets":["arm64"],"units":1,\
"complete":true,"is_pytorch":true,
"problems":[

],
"nodes":{
"__BASE__":{"kind":"special"},
"aten::a":{"kind":"operator","kernels":[{"file":"a.cpp","line":2,"key":"CPU","function":"a"}],\
"edges":{"aten::b":[0]}},
"aten::b":{"kind":"operator","kernels":[{"file":"a.cpp","line":3,"key":"CPU","function":"b"}]}
},
"steps":[
["a","a.cpp",1]
]}
"""


class Holder(torch.nn.Module):
    def __init__(self, tensor):
        super().__init__()
        self.tensor = tensor

    def forward(self):
        return self.tensor.clone()


def holding(project, tensor, **options):
    path = project.root / "model.ptl"
    torch.jit.script(Holder(tensor))._save_for_lite_interpreter(str(path), **options)
    return path


def head(run):
    return " ".join(re.findall(r"^# (.*)", (run.out / FILE).read_text(), re.MULTILINE))


def test_branches_for_special_tensors_are_left_out_unless_the_app_has_them(project):
    def selected(*words):
        return project.run("select", "--root=aten::select.int", *words).selected

    plain, quantized = selected(), selected("--with", "quantized-inputs")
    assert "aten::q_scale" in quantized - plain
    assert "aten::_indices" in selected("--with=every-branch") - quantized
    assert plain < quantized


@pytest.mark.parametrize(
    "root", ["aten::quantize_per_tensor", "aten::dequantize.self", "aten::int_repr"]
)
def test_a_listed_operator_that_makes_or_takes_a_quantized_tensor_turns_those_on(project, root):
    assert "aten::_empty_affine_quantized" in project.run("select", "--root", root).selected


@pytest.mark.parametrize("is_flat", [False, True])
def test_a_stored_tensor_turns_its_condition_on(project, is_flat):
    tensor = torch.quantize_per_tensor(torch.ones(2), 0.1, 0, torch.qint8)
    run = project.run("select", holding(project, tensor, _use_flatbuffer=is_flat))
    assert "Conditions that are on: quantized," in head(run)
    path = holding(project, torch.ones(2, dtype=torch.cfloat), _use_flatbuffer=is_flat)
    run = project.run("select", path, "--assume", "no-complex")
    assert "no-complex does not hold, since model.ptl stores one" in run.stderr
    assert "quantized" not in head(run)


def test_stored_views_and_dtypes_are_read(project):
    def read(tensor, **options):
        return reader.read(holding(project, tensor, **options))

    assert read(torch.ones(2, dtype=torch.cfloat).conj()).stored == {"conjugate"}
    assert read(torch.ones(2).to_sparse()).stored == {"sparse"}
    for word in ("uint8", "int16", "float16", "bfloat16", "bool", "complex128"):
        for is_flat in (False, True):
            found = read(torch.ones(2, dtype=getattr(torch, word)), _use_flatbuffer=is_flat)
            assert found.dtypes == {dtypes.parse(word)}


def test_an_assumption_saves_what_the_advice_says_and_is_recorded(project):
    roots = ("--root=aten::conv2d", "--root=aten::dropout")
    usual = project.run("select", *roots, "--advice")
    before = usual.selected
    savings = dict(map(reversed, re.findall(r"(\d+)  (?:--assume )?(\S+)", usual.stdout)))
    assumed = project.run("select", *roots, "--assume=no-dropout", "--assume=no-complex")
    assert "Selected with: --assume no-complex,no-dropout." in head(assumed)
    assert {"aten::bernoulli_.float", "aten::view_as_real"} <= before - assumed.selected
    gone = before - project.run("select", *roots, "--assume=no-complex").selected
    assert int(savings["no-complex"]) == len(gone) > 0
    assert int(savings["aten::conv2d"]) == len(before - project.run("select", roots[1]).selected)


def test_an_assumption_gives_way_to_an_operator_that_breaks_it(project):
    roots = ("--root=aten::fft_rfft", "--root=aten::abs")
    expected = project.run("select", *roots).selected
    run = project.run("select", *roots, "--assume=no-complex")
    assert "no-complex does not hold, since aten::fft_rfft can make one" in run.stderr
    assert run.selected == expected


def test_why_shows_the_condition_that_keeps_or_drops_an_operator(project):
    project.run("select", "--root=aten::conv2d", "--assume=no-complex")
    dropped = project.run("why", "aten::view_as_real").stdout
    assert dropped.startswith("aten::conv2d\n")
    assert "-> aten::view_as_real  (only if complex)" in dropped
    assert "is off, so the chain cannot run; to keep it, drop --assume no-complex" in dropped
    assert f"aten::view_as_real is left out of opdeps-out/{FILE}.\n" in dropped
    assert "nothing that is selected calls it" in project.run("why", "aten::erfinv").stdout
    project.run("select", "--root=aten::matmul")
    assert "-> aten::_conj  (only if complex)" in project.run("why", "aten::_conj").stdout
    project.run("select", "--root=aten::quantize_per_tensor")
    kept = project.run("why", "aten::q_scale").stdout
    assert "`quantized` (a quantized tensor) is on: aten::" in kept


def test_verify_and_the_gate_hold_a_selection_to_its_own_options(project, saved):
    project.write("opdeps.toml", 'assume = ["no-complex"]\nwith = ["quantized-inputs"]')
    first = project.run("select", saved / "v8.ptl", "-o", "shipped.yaml")
    (project.root / "opdeps.toml").unlink()
    shipped = project.root / "shipped.yaml"
    shipped.write_bytes(shipped.read_bytes().replace(b"\n", b"\r"))
    assert first.code == 0
    verified = project.run("verify", saved / "v8.ptl", "--selection", "shipped.yaml")
    assert (verified.code, "That rests on `--assume no-complex`" in verified.stdout) == (0, True)
    assert project.run("check", "--selection", "shipped.yaml", "--update").code == 0
    # Selected from again, it keeps what the app passes in, and inherits no assumption.
    assert "Conditions that are on: quantized," in head(project.run("select", "shipped.yaml"))
    assert "complex" in head(project.run("select", "shipped.yaml"))


def test_flags_that_keep_more_add_to_the_settings_and_diff_notes_the_change(project):
    project.write("opdeps.toml", 'with = ["quantized-inputs"]\ndtypes = ["float32"]')
    project.run("select", "--root=aten::relu", "-o", "old.yaml")
    run = project.run("select", "--root=aten::relu", "--with=sparse-inputs", "--dtypes=uint8")
    assert "--with quantized-inputs,sparse-inputs --dtypes uint8,float32." in head(run)
    notes = project.run("diff", "old.yaml", f"opdeps-out/{FILE}").stderr
    assert "the condition `sparse` is on only for opdeps-out" in notes
    assert "the options were --with quantized-inputs --dtypes float32, and are" in notes


def test_explain_names_the_flag_for_a_call_that_a_condition_left_out(project):
    project.write("model.yaml", "[aten::select.int]")
    project.run("select", "model.yaml")
    project.write("log", "Could not find schema for aten::q_scale.")
    run = project.run("explain", "log", "--model=model.yaml", f"--selection=opdeps-out/{FILE}")
    assert "(only if quantized)" in run.stdout
    assert "--with quantized-inputs`" in run.stdout


def test_dtypes_are_what_pytorchs_own_reader_takes_them_for(project, saved):
    run = project.run("select", saved / "v8.ptl", "--dtypes", "float32, torch.uint8")
    assert "fails at run time" in run.stderr
    selector = SelectiveBuilder.from_yaml_dict(run.load(FILE))
    for tag in ("slow_conv2d_cpu", "sum_cpu", "copy_", "fill_cpu", "_local_scalar_dense_cpu"):
        kept = {name for name in dtypes.ALL if selector.is_kernel_dtype_selected(tag, name)}
        assert kept == {"Float", "Byte", "Double", "Long", "Int", "Bool"}, tag
    assert not selector.is_kernel_dtype_selected("topk_cpu", "Float")
    assert selector.custom_classes == set()
    assert project.run("verify", saved / "v8.ptl", f"--selection={run.out / FILE}").code == 0
    half = holding(project, torch.ones(2, dtype=torch.half))
    lacking = project.run("verify", half, f"--selection={run.out / FILE}")
    assert (lacking.code, "has no code for Half" in lacking.stdout) == (1, True)

    quantized = project.run("select", saved / "quantized.ptl", "--dtypes=float").load(FILE)
    assert "LinearPackedParamsBase" in quantized["custom_classes"]
    assert all("QInt8" in names for names in quantized["kernel_metadata"].values())


def test_dtypes_are_numbered_as_in_pytorch():
    for number, name in enumerate(dtypes.ALL[:12]):
        made = torch.ops.prim.dtype(torch.empty(0, dtype=getattr(torch, dtypes.written(name))))
        assert made == number


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--assume", "no-complx"], "did you mean no-complex"),
        (["--with", "gpu"], "the choices are quantized-inputs"),
        (["--dtypes", "float33"], "did you mean float32"),
        (["--dtypes", "float32", "--format", "list"], "has no place for --dtypes"),
    ],
)
def test_a_wrong_option_is_refused(project, words, message):
    run = project.run("select", "--root=aten::relu", *words)
    assert (run.code, message in run.stderr, run.out.exists()) == (2, True, False), run.stderr


def test_a_graph_of_the_first_format_keeps_every_edge_and_has_no_tags(project):
    path = project.write("old.json", FIRST_FORMAT)
    select = ("select", "--root=aten::a", "--torch-graph=old.json")
    assert project.run(*select).selected == {"aten::a", "aten::b"}
    assert "has no dtype tags" in project.run(*select, "--dtypes=float").stderr
    graph = graph_store.read(path)
    assert graph_store.decode(graph_store.encode(graph), path) == graph
    newer = json.loads(FIRST_FORMAT) | {"version": 4}
    project.write("old.json", json.dumps(newer))
    assert "upgrade opdeps" in project.run(*select).stderr


def test_a_selection_with_no_record_of_conditions_is_still_closed(project):
    run = project.run("select", "--root=aten::conv2d", "--with=every-branch")
    text = re.sub(
        r"# (Conditions|named|complex|autograd|dropout|Selected).*\n",
        "",
        (run.out / FILE).read_text(),
    )
    assert yaml.safe_load(text) == run.load(FILE)
    project.write("old.yaml", text)
    assert project.run("check", "--selection=old.yaml", "--update").code == 0
