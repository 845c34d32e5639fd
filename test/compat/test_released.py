"""The files that a release wrote still open whole.

Each folder in released/ is named after the release's commit. Its files were written by that
release, for examples/audio_ops and the root audio::log_mel.
"""

import json
import shutil

import pytest
from harness import TESTS

from opdeps import api
from opdeps.graph import store

RELEASES = sorted((TESTS / "compat/released").iterdir())
releases = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@releases
def test_its_graph_selection_and_baseline_open_whole(release, project, monkeypatch):
    monkeypatch.chdir(project.root)
    shutil.copytree(release, "opdeps-out")
    shutil.copy(release / "opdeps-baseline.json", ".")
    graph = store.read(release / "graph.json")
    assert store.encode(graph) == (release / "graph.json").read_bytes()
    assert "aten::hann_window" in api.load_graph().calls("audio::spectrogram")
    recorded = json.loads((release / "opdeps-baseline.json").read_text())["operators"]
    run = project.run("check", "--no-binaries", "--output-format", "json")
    assert (run.code, json.loads(run.stdout)["operators"]) == (0, len(recorded))
    assert not api.diff("opdeps-baseline.json", "opdeps-out/selected_ops.yaml")
    project.write("ops.txt", "audio::log_mel")
    assert project.run("verify", "ops.txt", "--selection", release / "selected_ops.yaml").code == 0
    assert "is a root of" in project.run("why", "audio::log_mel").stdout
