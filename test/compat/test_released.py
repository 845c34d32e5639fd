"""The files that a release wrote still open whole.

Each folder in released/ is named after the release's commit. Its files were written by that
release, for examples/audio_ops and the root audio::log_mel.
"""

import json
import shutil

import graphs
import pytest
from harness import TESTS

from opdeps import api
from opdeps.core.graph.model import Problem
from opdeps.files import graph_store

RELEASES = sorted((TESTS / "compat/released").iterdir())
releases = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@releases
def test_its_graph_selection_and_baseline_open_whole(release, project, monkeypatch):
    monkeypatch.chdir(project.root)
    shutil.copytree(release, "opdeps-out")
    shutil.copy(release / "opdeps-baseline.json", ".")
    graph = graph_store.read(release / "graph.json")
    stored = json.loads((release / "graph.json").read_bytes())
    assert json.loads(graph_store.encode(graph)) == stored | {"version": 3, "family": "torch"}
    assert "aten::hann_window" in api.load_graph().calls("audio::spectrogram")
    recorded = json.loads((release / "opdeps-baseline.json").read_text())["operators"]
    run = project.run("check", "--no-binaries", "--output-format", "json")
    assert (run.code, json.loads(run.stdout)["operators"]) == (0, len(recorded))
    assert not api.diff("opdeps-baseline.json", "opdeps-out/selected_ops.yaml")
    project.write("ops.txt", "audio::log_mel")
    assert project.run("verify", "ops.txt", "--selection", release / "selected_ops.yaml").code == 0
    assert "is a root of" in project.run("why", "audio::log_mel").stdout


@pytest.fixture
def executorch_app(project):
    """What 997ba84 wrote for ExecuTorch: record 1, baseline 2, graph 3 and cost table 1."""
    shutil.copytree(TESTS / "compat/executorch/997ba84", project.root, dirs_exist_ok=True)
    (project.root / "selection").rename(project.root / "opdeps-out")
    return project


def test_its_record_still_says_what_the_build_has_and_which_programs_it_is_for(executorch_app):
    app, other = executorch_app, TESTS / "input_cases/verify-list-alone/half.pte"
    for name in ("selected_ops.txt", "selected_ops.cmake", "selected_op_variants.h"):
        selection = ("--selection", f"delegated/{name}")
        assert app.run("verify", "float.pte", "delegated.pte", *selection).code == 0
        assert "float16 is compiled out" in app.run("verify", other, *selection).stdout
    assert app.run("check").code == 0
    shutil.copyfile(other, app.root / "float.pte")
    assert "float.pte has changed" in app.run("check").stdout


def test_its_baseline_does_not_say_that_there_was_no_backend(executorch_app):
    files = (
        "--selection",
        "delegated/selected_ops.txt",
        "--baseline",
        "delegated/opdeps-baseline.json",
    )
    report = executorch_app.json("check", *files)
    assert (report["answer"], report["estimate"]) == ("unknown", None)
    added = report["changes"]["added"]
    assert (added["parts"], added["uncompared"]) == (
        [],
        [{"kind": "backend", "name": "XnnpackBackend"}],
    )
    assert executorch_app.run("check", *files, "--update").code == 0
    assert executorch_app.run("check", *files).code == 0


def test_its_graph_of_own_kernels_and_its_cost_table_open(executorch_app):
    run = executorch_app.run(
        "select",
        "delegated.pte",
        "--root",
        "audio::gain.out",
        "--graph",
        "own",
        "--costs",
        "costs.json.xz",
    )
    assert (run.code, "no figure for XnnpackBackend, audio::gain.out" in run.stdout) == (0, True), (
        run.stderr
    )


def test_a_graph_that_only_noted_a_hidden_entry_point_gives_no_selection(project):
    noted = Problem("src/ops.cpp", 4, "hidden-entry-point", "f may be left out", "f", False)
    graphs.write(project.root / "opdeps-out", {"ns::op": {"aten::cos": 3}}, [noted])
    run = project.run("select", "--root", "ns::op")
    assert (run.code, "left out; run `opdeps analyze` again" in run.stderr) == (1, True), run.stderr
