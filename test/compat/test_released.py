"""What a release offered still works: its names, its flags, and the files that it wrote.

Each folder in released/ is named after the release's commit. Its files were written by that
release, for examples/audio_ops and the root audio::log_mel.
"""

import functools
import importlib
import json
import pickle
import shutil
import subprocess
import sys

import pytest
import surface
from harness import TESTS

from opdeps import api
from opdeps.graph import store

RELEASES = sorted((TESTS / "compat/released").iterdir())
releases = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def accepts_the_same_calls(released, current):
    old, new = released.split(), current.split()
    by_position = [word for word in old if not word.startswith("*")]
    has_same_order = all(
        now in (was, f"{was}=") for was, now in zip(by_position, new, strict=False)
    )
    plain = {word.removeprefix("*,") for word in new}
    has_all = all({word, f"{word}="} & plain for word in (w.removeprefix("*,") for w in old))
    required = {word for word in plain if word[-1] != "=" and word[0] != "*"}
    return has_same_order and has_all and required <= {w.removeprefix("*,") for w in old}


@pytest.mark.parametrize(
    ("current", "is_compatible"),
    [
        ("a b= *,c", True),
        ("a= b= d= *,c= *,e=", True),
        ("a b *,c", False),
        ("b= a= *,c", False),
        ("a *,b= *,c", False),
        ("a b=", False),
        ("a b= *,c *,d", False),
    ],
)
def test_the_comparison_of_signatures_notices_each_kind_of_break(current, is_compatible):
    assert accepts_the_same_calls("a b= *,c", current) == is_compatible


@releases
def test_every_name_takes_the_arguments_and_flags_that_it_took(release):
    broken = []
    for module, names in json.loads((release / "names.json").read_text()).items():
        for name, released in names.items():
            value = functools.reduce(getattr, name.split("."), importlib.import_module(module))
            if isinstance(released, list):
                is_kept = set(released) <= set(surface.flags(value))
            else:
                # Only opdeps can make an object whose class takes private fields.
                is_private = isinstance(value, type) and " _" in (released or "")
                is_kept = (
                    not released
                    or is_private
                    or accepts_the_same_calls(released, surface.parameters(value))
                )
            broken += [] if is_kept else [f"{module}.{name}"]
    assert broken == []


def test_a_moved_module_is_the_same_object_however_it_is_imported():
    script = """
import opdeps.roots.inputs
from opdeps import atomic
from opdeps.text import *
from opdeps.roots import reader
from opdeps.support import atomic as moved
from opdeps.inputs import records
assert atomic is moved and opdeps.roots.inputs is records and severity("note: a") == "note"
assert "read_all" in dir(reader) and not hasattr(reader, "never_there")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_todays_code_loads_no_adapter():
    script = "import sys; from opdeps import api, cli; api.select(roots='aten::relu'); "
    script += "print([name for name in sys.modules if name.startswith('opdeps._compat')])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_a_pickle_that_names_an_old_path_loads():
    stored = b"copdeps.opname\nOpName\n(Vaten\nVadd\nVTensor\ntR."
    assert str(pickle.loads(stored)) == "aten::add.Tensor"


def test_a_script_that_selects_through_the_released_modules(project):
    from opdeps import choosing, config, workspace
    from opdeps.select import formats

    said = []
    network = workspace.open_network(config.Config(), None, None)
    inputs = choosing.read_inputs(said.extend, (project.write("ops.txt", "aten::add"),), ())
    chosen, remarks = choosing.choose(said.extend, network, inputs, allow_incomplete=False)
    written = project.run("select", "ops.txt", "-o-")
    assert formats.FORMATS[formats.DEFAULT].render(chosen, remarks) == written.stdout
    assert said == written.stderr.splitlines() != []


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
