"""The Python API gives what the command line does."""

import subprocess
import sys

import graphs
import pytest

from opdeps import api
from opdeps.graph.model import Problem

pytestmark = pytest.mark.filterwarnings("ignore:.*closed for PyTorch:opdeps.api.OpdepsWarning")


@pytest.fixture(autouse=True)
def inside(project, monkeypatch):
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("OPDEPS_CACHE_DIR", str(project.cache_dir))


def test_from_sources_to_a_verified_selection(project):
    project.source('TORCH_LIBRARY(ns, m) { m.def("op", [](Tensor x) { return x.PICK(); }); }')
    project.write("src/test.cpp", "#error excluded")
    project.write("ops.txt", "ns::op")
    with pytest.warns(api.OpdepsWarning, match="closed for PyTorch 2.6.0"):
        graph = api.analyze("src", flags=["-DPICK=sin"], exclude="test.cpp")
    assert (graph.operators, graph.unresolved) == (["ns::op"], [])
    assert graph.calls("torch.ops.ns.op") == ["aten::sin"]
    (hop,) = graph.why("aten::sin", "ns::op")
    assert (hop.chain[0].file, hop.chain[0].line) == ("src/ops.cpp", 4)
    assert graph.why("ns::op", "aten::sin") == []
    for form in ("selective-builder", "header", "list"):
        api.select("ops.txt", assume="inference").write("mine", form)
        run = project.run("select", "ops.txt", "--assume=inference", f"--format={form}", "-o-")
        assert (project.root / "mine").read_text() == run.stdout
    api.select(roots="aten::relu").write("other.yaml")
    assert api.verify("ops.txt", "opdeps-out/selected_ops.yaml").passed
    assert not api.verify("ops.txt", "other.yaml")
    assert api.verify("ops.txt", api.select(["ops.txt"], graph="opdeps-out"))


def test_all_its_names_exist_and_torchs_own_objects_will_do():
    import torch

    assert all(hasattr(api, name) for name in api.__all__)
    given = api.select(roots=[torch.ops.aten.add.Tensor], dtypes=torch.float32)
    assert given == api.select(roots="aten::add.Tensor", dtypes="float32")


def test_a_script_needs_no_main_guard(project):
    project.write("src/a.cpp", "#error broken\n")
    project.write(
        "script.py", "from opdeps import api\nprint(api.analyze('src').unresolved[0].location)"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.stdout == "src/a.cpp:1\n", done.stderr


def test_models_are_read_and_selected_for_their_own_runtime(project, saved):
    for model in (next(saved.glob("*.ptl")), next(saved.glob("*.pte"))):
        assert api.ops(model) == project.run("ops", model).stdout.split()
    api.select(model).write("ops.txt")
    assert (project.root / "ops.txt").read_text() == project.run("select", model, "-o-").stdout
    with pytest.raises(api.OpdepsError, match="use executorch"):
        api.select(model).write("ops.txt", "header")


def test_an_incomplete_graph_is_refused_unless_allowed(project):
    problem = Problem("src/ops.cpp", 7, "dynamic-name", "the name is computed")
    graphs.write(project.root / "opdeps-out", {"ns::op": {"aten::sin": 3}}, [problem])
    with pytest.raises(api.OpdepsError, match=r"src/ops\.cpp:7: error: the name is computed"):
        api.select(roots="ns::op")
    with pytest.warns(api.OpdepsWarning, match="INCOMPLETE"):
        assert "aten::sin" in api.select(roots="ns::op", allow_incomplete=True).operators


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: api.analyze("nowhere"), "nowhere"),
        (lambda: api.analyze("."), "no C.. sources"),
        (lambda: api.load_graph("nowhere"), "nowhere"),
        (lambda: api.load_graph().calls("aten::rellu"), "did you mean aten::relu"),
        (lambda: api.ops("nowhere.ptl"), "nowhere.ptl"),
        (lambda: api.select(), "at least one input"),
        (lambda: api.select(roots="aten::relu", assume="inferense"), "did you mean inference"),
    ],
)
def test_mistakes_raise_one_kind_of_error(call, message):
    with pytest.raises(api.OpdepsError, match=message):
        call()
