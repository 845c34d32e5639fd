"""Old lists name the interpreter's instructions among the operators."""

import pytest

from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.files import graph_store
from opdeps.files.instruction_names import INSTRUCTIONS
from opdeps.runtimes import catalogue

NOTE = "skipped prim::Constant, prim::ListConstruct: the interpreter has such instructions built in"


@pytest.fixture
def app(project):
    project.write("old.txt", "aten::relu\nprim::ListConstruct\nprim::Constant\nprim::dtype")
    project.write("new.txt", "aten::relu\nprim::dtype")
    return project


def test_no_bundled_runtime_registers_a_name_that_is_skipped():
    for runtime in (each for each in catalogue.BUNDLED.values() if each.family == "torch"):
        graph = OperatorGraph(graph_store.read(runtime.graph_file, symbols=()))
        assert [name for name in INSTRUCTIONS if graph.overloads(name)] == []


def test_every_command_skips_them_with_a_note(app):
    roots = ("--root", "prim::ListConstruct", "--root", "prim::Constant")
    for command in (
        ("select", "new.txt", *roots),
        ("select", "old.txt"),
        ("ops", "old.txt"),
        ("verify", "old.txt", "--selection", "opdeps-out/selected_ops.yaml"),
        ("diff", "old.txt", "new.txt"),
    ):
        run = app.run(*command)
        assert (run.code, run.stderr.count(NOTE)) == (0, 1), run.stderr
        assert "ListConstruct" not in run.stdout
    # Old bytecode calls this one as an operator.
    assert ("prim::dtype" in run.selected, "prim::Constant" in run.selected) == (True, False)
    app.write("opdeps.toml", 'models = ["old.txt"]')
    assert app.run("check", "--update").code == 0


def test_a_misspelt_one_is_still_an_error(project):
    run = project.run("select", "--root", "prim::ListConstrct")
    assert (run.code, "nothing registers prim::ListConstrct" in run.stderr) == (2, True)
