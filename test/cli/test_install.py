"""What a user gets from pip, and the commands that help to set it up."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from harness import REPOSITORY

import opdeps
from opdeps.cli import main


def test_the_wheel_has_every_file_of_the_package_and_analyses_the_example(
    project, tmp_path_factory
):
    work = tmp_path_factory.mktemp("wheel")
    shutil.copytree(REPOSITORY / "opdeps", work / "opdeps", ignore=lambda *_: ["__pycache__"])
    files = {f.relative_to(work).as_posix() for f in work.rglob("*") if f.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / name, work)
    build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation", "."]
    subprocess.run(build, cwd=work, check=True)
    with zipfile.ZipFile(next(work.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("opdeps/")} == files
        wheel.extractall(work / "site")
    shutil.copytree(REPOSITORY / "examples/audio_ops", project.root, dirs_exist_ok=True)
    installed = {"PYTHONPATH": str(work / "site")}
    assert project.in_own_process.run("cmake-dir", **installed).stdout.startswith(
        str(work / "site")
    )
    assert "aten::hann_window" in project.in_own_process.analyze(**installed).selected
    assert project.in_own_process.run("report", **installed).code == 0


def test_version(project):
    assert project.run("--version").stdout == f"opdeps, version {opdeps.__version__}\n"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("ana", ["analyze"]),
        ("analyze --exc", ["--exclude"]),
        ("why aten :: hardswish_b", ["hardswish_backward", "hardswish_backward.out"]),
        ("why aten :: sin --from quantized :: relu", ["relu6"]),
        ("select --root aten :: sin --form", ["--format"]),
    ],
)
def test_bash_completes_commands_options_and_operators(project, words, expected):
    script = f"""
        eval "$(opdeps completion bash)"
        COMP_WORDS=(opdeps {words}) COMP_CWORD={len(words.split())}
        _opdeps_completion opdeps
        echo "${{COMPREPLY[@]}}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", script],
        cwd=project.root,
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == expected, done.stderr


def test_doctor_shows_the_parts_in_use_and_what_is_wrong_with_them(project):
    run = project.run("doctor")
    assert run.code == 0
    assert all(
        text in run.stdout for text in ("clang version 18.1", "2.13.0", "any bundled version")
    )
    run = project.run("doctor", "--torch", ".")
    assert (run.code, "holds no PyTorch headers" in run.stdout) == (1, True)


def test_doctor_shows_a_files_final_command_and_its_errors(project):
    project.write("src/a b.cpp", '#include "a.h"\nstatic_assert(A == 2);\n')
    project.write("include/a.h", "")
    run = project.run("doctor", "src/a b.cpp", "--target", "armv7", "--", "-DA=2")
    words = shlex.split(next(line for line in run.stdout.splitlines() if line.startswith("clang")))
    assert (run.code, words[-1]) == (0, str(project.root / "src/a b.cpp"))
    assert {"-DA=2", "armv7a-linux-musleabihf", str(project.root / "include")} <= set(words)
    run = project.run("doctor", "src/a b.cpp")
    assert (run.code, "src/a b.cpp:2: error: use of undeclared" in run.stdout) == (1, True)


def test_help_groups_every_command_by_job_with_its_whole_summary(project):
    text = project.run("--help").stdout
    rows = dict(re.findall(r"^  ([a-z-]+) +(.*)", text, re.MULTILINE))
    assert all(rows[name] == command.short_help for name, command in main.commands.items())
    assert re.findall(r"^(\w.*):$", text, re.MULTILINE)[1:] == [
        "Select operators",
        "Understand a selection",
        "Watch the size",
        "Set up",
    ]


def test_the_demo_selects_inside_a_backend_and_catches_a_new_program(project):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [REPOSITORY / "examples/demo.sh", project.root]
    done = subprocess.run(command, env={**os.environ, "PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for text in ("xnnpack configs", "half.pte will not load", "Size check failed"):
        assert text in done.stdout


def test_the_lite_demo_selects_explains_and_catches_a_change(project):
    """The installed torch's headers stand in for those that it would download."""
    fetched = project.cache_dir / "torch-headers/1.13.1"
    fetched.mkdir(parents=True)
    (fetched / "torch").symlink_to(Path(find_spec("torch").origin).parent)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [REPOSITORY / "examples/lite_demo.sh", project.root],
        env={**os.environ, "PATH": path, "OPDEPS_CACHE_DIR": str(project.cache_dir)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "\n-> aten::hann_window" in done.stdout
    assert "audio::preemphasis now calls aten::sort at src/filters.cpp:12" in done.stdout
