"""The example library, built for real with CMake: in full, selected, and from its roots alone."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import example_compiler
import pytest
import torch
from harness import REPOSITORY

pytestmark = pytest.mark.xdist_group("example")
EXAMPLE = REPOSITORY / "examples/audio_ops"
TOOLS = Path(sys.executable).parent
RUN = """
import sys, torch, torch.jit.mobile
torch.ops.load_library(sys.argv[1])
print(*sorted(n for n in torch._C._dispatch_get_all_op_names() if n.startswith("audio::")))
torch.manual_seed(0)
print(torch.jit.mobile._load_for_lite_interpreter("model.ptl")(torch.rand(2, 8000)).tolist())
"""
PROFILE = """
import sys, torch
torch.ops.load_library(sys.argv[1])
audio, x = torch.ops.audio, torch.rand(2, 4000)
with torch.profiler.profile() as profile:
    for samples in (x, x[0], x.t().contiguous().t()):
        frames = audio.mfcc(samples, 13, 16000.0)
        audio.deltas(audio.dct(audio.log_mel(samples, 256, 20, 16000.0), 5))
        audio.mu_law_decode(audio.mu_law_encode(audio.preemphasis(samples)))
        audio.spectrogram(samples, 128, True), audio.spectrogram(samples, 128, False)
    audio.resample(audio.lowpass(x, 2000.0, 16000.0), 16000.0, 8000.0)
for event in profile.events():
    if event.cpu_parent and event.cpu_parent.name.startswith("audio::"):
        print(event.cpu_parent.name, event.name)
"""


def test_selected_library_is_smaller_runs_the_model_and_follows_changes(
    project, monkeypatch, example_store
):
    monkeypatch.setenv("OPDEPS_CACHE_DIR", str(project.cache_dir))
    monkeypatch.setenv("PATH", str(TOOLS), prepend=os.pathsep)
    shutil.copytree(EXAMPLE, project.root / "audio ops", ignore=shutil.ignore_patterns("build*"))

    def call(*command, check=True):
        done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def configure(name, *options):
        options += ("-DCMAKE_BUILD_TYPE=MinSizeRel",)
        options += (f"-DCMAKE_CXX_FLAGS={example_compiler.LEAN_HEADERS}",)
        launcher = f"{sys.executable};{example_compiler.__file__};{example_store}"
        options += (f"-DCMAKE_CXX_COMPILER_LAUNCHER={launcher}",)
        options += (f"-DCMAKE_PREFIX_PATH={torch.utils.cmake_prefix_path}",)
        call("cmake", "-S", "audio ops", "-B", name, "-GNinja", *options)

    def build(name):
        log = call("cmake", "--build", name).stdout
        call("strip", f"{name}/libaudio_ops.so", "-o", f"{name}.so")
        return log, (project.root / f"{name}.so").stat().st_size

    def run(name, check=True):
        return call(sys.executable, "-c", RUN, project.root / f"{name}.so", check=check)

    configure("full")
    _, full_size = build("full")
    call(sys.executable, "audio ops/export_model.py", project.root / "full.so", "model.ptl")
    everything, expected = run("full").stdout.splitlines()
    assert len(everything.split()) == 12

    # Whatever a kernel is seen to call is in that operator's own selection.
    seen = call(sys.executable, "-c", PROFILE, project.root / "full.so").stdout.splitlines()
    calls = {tuple(line.split()) for line in seen}
    assert len(calls) > 40
    project.run("analyze", "audio ops/src", "-o", "whole")
    for caller in {caller for caller, _ in calls}:
        selected = project.run("select", "--graph", "whole", "--root", caller).selected
        assert {b for a, b in calls if a == caller} <= {n.partition(".")[0] for n in selected}

    extra = project.write("extra.yaml", "[]")
    module = project.run("cmake-dir").stdout.strip()
    configure(
        "selected", f"-Dopdeps_DIR={module}", f"-DAUDIO_MODELS={project.root}/model.ptl;{extra}"
    )
    _, selected_size = build("selected")
    kept, output = run("selected").stdout.splitlines()
    assert kept == "audio::log_mel audio::mel_filters audio::preemphasis audio::spectrogram"
    assert output == expected
    assert selected_size < 0.8 * full_size
    assert "Building" not in build("selected")[0]

    # The graph and the selection are in the build folder, and are found there.
    (project.root / "build").symlink_to("selected")
    shutil.rmtree(project.root / "opdeps-out")
    why = project.run("why", "aten::hann_window")
    assert why.stdout.startswith("audio::log_mel\n"), why.stderr
    assert "using the graph in selected/audio_ops.opdeps" in why.stderr
    assert "model.ptl will run" in project.run("verify", "model.ptl").stdout

    # The model names neither spectrogram nor mel_filters, which log_mel calls by name.
    roots = "".join(f"{name};" for name in project.run("ops", "model.ptl").stdout.split())
    header = project.write("roots.h", f"#define TORCH_OPERATOR_WHITELIST {roots}\n")
    option = f"set_property(SOURCE src/library.cpp PROPERTY COMPILE_OPTIONS -include{header})"
    configure("full", f"-DCMAKE_PROJECT_INCLUDE={project.write('roots.cmake', option)}")
    build("full")
    project.write("crash.log", run("full", check=False).stderr)
    graph = ("--graph", "selected/audio_ops.opdeps")
    explained = project.run("explain", "crash.log", "--model", "model.ptl", *graph).stdout
    assert "Cause: audio::spectrogram is called through the dispatcher" in explained
    assert "src/features.cpp:" in explained

    # A changed input and a changed source both reach the next selection, with no new configure.
    extra.write_text("[audio::mu_law_decode]")
    source = project.root / "audio ops/src/filters.cpp"
    source.write_text(source.read_text().replace(".expm1()", ".exp2()"))
    call("cmake", "--build", "selected", "--target", "audio_ops_opdeps")
    header = (project.root / "selected/audio_ops.opdeps/opdeps_whitelist.h").read_text()
    assert "audio::mu_law_decode;" in header
    assert "aten::exp2;" in header

    lists = project.root / "audio ops/CMakeLists.txt"
    lists.write_text(lists.read_text().replace(" MODELS ", " RUNTIME torch-1.13.1 MODELS "))
    call("cmake", "--build", "selected", "--target", "audio_ops_opdeps")
    for name in ("opdeps_whitelist.h", "selected_ops.yaml"):
        text = (project.root / "selected/audio_ops.opdeps" / name).read_text()
        assert "PyTorch 1.13.1." in re.sub(r"\n(//|#)", "", text)
