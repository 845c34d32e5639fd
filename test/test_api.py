"""The Python API gives what the command line does."""

import os
import subprocess
import sys

import graphs
import native
import networkx
import pytest
from harness import STAND_IN_TORCH

from opdeps import api
from opdeps.core.graph.model import Problem

pytestmark = pytest.mark.filterwarnings("ignore:.*closed for PyTorch:opdeps.api.OpdepsWarning")


@pytest.fixture(autouse=True)
def inside(project, monkeypatch):
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("OPDEPS_CACHE_DIR", str(project.cache_dir))


def test_from_sources_to_a_verified_selection(project):
    project.source('TORCH_LIBRARY(ns, m) { m.def("op", [](Tensor x) { return x.PICK(); }); }')
    project.write("src/test.cpp", "#error excluded")
    project.write("ops.txt", "ns::op")
    with pytest.warns(api.OpdepsWarning, match="2.13.0 for the sources"):
        graph = api.analyze("src", torch=STAND_IN_TORCH, flags=["-DPICK=sin"], exclude="test.cpp")
    assert (graph.operators, graph.unresolved) == (["ns::op"], [])
    assert graph.calls("torch.ops.ns.op") == ["aten::sin"]
    (hop,) = graph.why("aten::sin", "ns::op")
    assert (hop.chain[0].file, hop.chain[0].line) == ("src/ops.cpp", 4)
    assert graph.why("ns::op", "aten::sin") == []
    for form in ("selective-builder", "header", "list"):
        api.select("ops.txt", assume="inference").write("mine", form)
        run = project.run("select", "ops.txt", "--assume=inference", f"--format={form}", "-o-")
        assert (project.root / "mine").read_text().partition("# Input:")[0] == run.stdout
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


def test_a_daemon_can_analyse_and_its_environment_stays_as_it_was(project):
    project.write("src/a.cpp", f"#error {project.root}\n")
    script = """
        import multiprocessing, os, sys
        from opdeps import api
        def analyse(path):
            before = dict(os.environ), sys.modules["__main__"]
            line = api.analyze(path).unresolved[0].line
            return line, before == (os.environ, sys.modules["__main__"])
        print(multiprocessing.get_context("fork").Pool(1).map(analyse, ["src"]))
    """
    command = [sys.executable, project.write("script.py", script)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "[(1, True)]\n", done.stderr


def test_writing_spares_the_input_even_from_another_folder(project, monkeypatch):
    listed = project.write("ops.txt", "aten::relu")
    selection = api.select("ops.txt")
    with pytest.raises(api.OpdepsError, match="is one of the inputs"):
        selection.write("ops.txt")
    monkeypatch.chdir(project.root.parent)
    with pytest.raises(api.OpdepsError, match="is one of the inputs"):
        selection.write(listed)
    assert listed.read_text() == "aten::relu"


def test_a_quantized_model_is_refused_a_flat_list(saved):
    selection = api.select(saved / "quantized.ptl")
    with pytest.raises(api.OpdepsError, match="is quantized, and fails under"):
        selection.write("list.yaml", "list")
    assert not os.path.exists("list.yaml")


def test_a_warning_is_at_the_callers_line():
    with pytest.warns(api.OpdepsWarning, match="there is no figure for aten::_assert_s") as caught:
        api.select(roots="aten::_assert_scalar", runtime="torch-2.6.0").estimated_bytes()
    assert os.path.samefile(caught[0].filename, __file__)


def test_the_graph_works_in_networkx(project):
    graphs.write(project.root / "opdeps-out", {"ns::op": {"aten::conv2d": 3}})
    graph = api.load_graph().to_networkx()
    assert set(api.select(roots="ns::op").operators) <= {
        name for root in ("ns::op", "__BASE__") for name in networkx.dfs_tree(graph, root)
    }
    edge = graph.edges["ns::op", "aten::conv2d"]
    assert (edge["conditions"], edge["chain"][0].line) == ((), 3)
    assert graph.edges["aten::conv2d", "aten::view_as_real"]["conditions"] == ("complex",)
    assert graph.nodes["ns::op"]["kind"] == "operator"


def test_size_check_and_diff_give_what_their_commands_print(project):
    library = native.filler(project.root / "libapp.so", 4096)
    api.select(roots="aten::relu").write("old.yaml")
    api.select(roots=["aten::relu", "aten::erf"]).write("new.yaml")
    assert api.size(library, by="section").data == project.json("size", library, "--by=section")
    assert f"{api.size(library)}\n" == project.run("size", library).stdout
    changes = api.diff("old.yaml", "new.yaml")
    assert (bool(changes), changes.added, changes.removed) == (True, ["aten::erf"], [])
    assert changes.data == project.json("diff", "old.yaml", "new.yaml")
    assert not api.diff("old.yaml", "old.yaml")
    assert api.check(library, selection="old.yaml", update=True).recorded
    assert api.check(library, selection="old.yaml")
    failed = api.check(library, selection="new.yaml")
    assert (bool(failed), "`aten::erf` is new" in failed.markdown) == (False, True)
    assert failed.data == project.json("check", "--binary", library, "--selection=new.yaml")
    assert api.check(library, selection="new.yaml", max_new_operators=1).passed


def test_explain_takes_a_file_or_the_error_itself(project):
    message = "Could not find schema for aten::empty.memory_format"
    expected = project.run("explain", project.write("crash.log", message)).stdout.splitlines()
    for log in ("crash.log", message, message.encode("utf-16")):
        assert api.explain(log).lines == expected
    assert not api.explain("Segmentation fault")


def test_models_are_read_and_selected_for_their_own_runtime(project, saved):
    for model in (saved / "v8.ptl", saved / "program.pte"):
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
        (lambda: api.explain("nowhere.log"), "nowhere.log"),
        (lambda: api.size("nowhere.so"), "nowhere.so"),
        (lambda: api.size("nowhere.so", by="color"), "no table 'color'"),
        (lambda: api.check(), "no baseline"),
        (lambda: api.check(max_growth="much"), "not a size"),
        (lambda: api.diff("nowhere", "nowhere"), "nowhere"),
        (lambda: api.select(), "at least one input"),
        (lambda: api.select(roots="aten::relu", assume="inferense"), "did you mean inference"),
    ],
)
def test_mistakes_raise_one_kind_of_error(call, message):
    with pytest.raises(api.OpdepsError, match=message):
        call()
