"""The example library, built for real, changed, and built again."""

import json
import re
import shutil

import example_compiler
import native
import pytest
from harness import REPOSITORY, Project

pytestmark = pytest.mark.xdist_group("example")
EXAMPLE = REPOSITORY / "examples/audio_ops"
ROOTS = ["audio::deltas", "audio::mfcc", "audio::mu_law_encode", "audio::preemphasis"]
SETTINGS = """
sources = ["src"]
models = ["model.json"]

[check]
binaries = ["libaudio.so"]
max-growth = "1 KiB"
max-new-operators = 0
"""
NEW_CALL = """Tensor deltas(const Tensor& frames) {
  auto smooth = typed_op<Tensor(const Tensor&, double, double)>("audio::lowpass");
  return smooth.call(frames, 10, 100).diff(1, -2);
}"""


class Example(Project):
    def __init__(self, root, cache_dir, store):
        super().__init__(root, cache_dir)
        self.store = store

    def build(self, roots=ROOTS):
        """Select, compile what has changed, and link. Return the stripped size."""
        self.write("model.json", json.dumps(roots))
        assert self.run("analyze").code == self.run("select", "--format", "header").code == 0
        whitelist = self.root / "opdeps-out/opdeps_whitelist.h"
        objects = [
            example_compiler.object_of(self.store, source, whitelist)
            for source in sorted(self.root.glob("src/*.cpp"))
        ]
        # Without padding to whole pages, the file shrinks by just what is dropped.
        link = (
            "-shared",
            "-Wl,--gc-sections,-z,norelro,-z,max-page-size=16,-z,common-page-size=16",
        )
        native.call("g++", *link, *objects, "-o", "libaudio.so", cwd=self.root)
        return native.stripped_size(self.root / "libaudio.so")

    def operators(self):
        (binary,) = self.json("size", "libaudio.so", "--top", "0")["binaries"]
        return {row["name"]: row for row in binary["operators"]}


@pytest.fixture(scope="module")
def example(tmp_path_factory, cache_dir, example_store):
    root = tmp_path_factory.mktemp("example") / "audio"
    shutil.copytree(EXAMPLE, root, ignore=shutil.ignore_patterns("build*", "opdeps-out"))
    (root / "opdeps.toml").write_text(SETTINGS)
    return Example(root, cache_dir, example_store)


def test_one_new_call_fails_the_gate_with_its_line_operators_and_bytes(example):
    before = example.build()
    assert example.run("check", "--update").code == 0
    assert example.run("check").code == 0

    source = example.root / "src/features.cpp"
    original = source.read_text()
    source.write_text(re.sub(r"Tensor deltas\(.*", NEW_CALL, original))
    line = 1 + source.read_text().splitlines().index(NEW_CALL.splitlines()[1])
    cause = rf"audio::deltas now calls audio::lowpass.* at src/features.cpp:{line}\n"

    # Before any build, the selection alone gives it away.
    early = example.run("check", "--no-binaries")
    assert early.code == 1
    assert re.search(cause, early.stdout)

    growth = example.build() - before
    failed = example.run("check")
    assert failed.code == 1
    assert f"grew by {growth:,} bytes, {growth - 1024:,} over the limit" in failed.stdout
    assert re.search(cause, failed.stdout)
    rows = example.operators()
    assert (
        f"audio::biquad ({rows['audio::biquad']['bytes']:,} bytes), for audio::low" in failed.stdout
    )
    assert "aten::clone" not in failed.stdout  # biquad calls it, but so did the others.
    annotations = example.run("check", "--output-format", "github").stdout
    assert f"::error file=src/features.cpp,line={line}," in annotations

    source.write_text(original)
    assert example.build() == before
    assert example.run("check").code == 0


@pytest.mark.parametrize("dropped", ["audio::mu_law_encode", "audio::mfcc"])
def test_reported_bytes_are_what_a_build_without_the_operator_saves(example, dropped):
    whole = example.build()
    row = example.operators()[dropped]
    # mfcc alone needs four more operators, which go with it.
    assert (row["retained"] > 3 * row["bytes"]) == (dropped == "audio::mfcc")
    assert (row["retained"] == row["bytes"]) == (dropped != "audio::mfcc")
    saving = whole - example.build([root for root in ROOTS if root != dropped])
    assert saving > 2000
    assert row["retained"] == pytest.approx(saving, rel=0.1, abs=1024)


def test_a_build_that_ignored_the_selection_is_called_out_even_when_stripped(example):
    example.build()
    assert "outside" not in example.run("size", "libaudio.so").stderr
    example.run("select", "--root", "audio::mfcc", "--root", "audio::deltas")
    for binary in ("libaudio.so", "libaudio.so.stripped"):
        warning = example.run("size", binary).stderr
        assert "2 operators outside opdeps-out/selected_ops.yaml, so its build ignored" in warning
        assert "audio::mu_law_encode, audio::preemphasis" in warning
