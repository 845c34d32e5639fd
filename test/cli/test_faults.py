"""Interruptions, killed workers, full disks and damaged caches, with real processes."""

import os
import random
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest
from harness import STAND_IN_TORCH, Project

PATIENCE = 120


@pytest.fixture
def analysed(tmp_path):
    """A project with outputs, a baseline and a cache of its own."""
    project = Project(tmp_path, tmp_path / "cache")
    project.write("src/a.cpp", "int a() { return 1; }\n")
    assert (
        project.analyze("--root", "aten::relu").code == project.run("check", "--update").code == 0
    )
    return project


def stored(project):
    files = [*(project.root / "opdeps-out").iterdir(), *project.root.glob("*baseline*")]
    return {file.name: file.read_bytes() for file in files}


def start(project, *arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "opdeps", *arguments],
        cwd=project.root,
        env={**os.environ, "OPDEPS_CACHE_DIR": str(project.cache_dir)},
        text=True,
        start_new_session=True,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
    )


def wait_for(find):
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def group_of(process):
    """The live processes that it started, even if it has ended."""
    found = []
    for each in psutil.process_iter(["status"]):
        try:
            if os.getpgid(each.pid) == process.pid and each.info["status"] != psutil.STATUS_ZOMBIE:
                found.append(each)
        except ProcessLookupError:
            continue
    return found


class Stall:
    """A new unit that parses, and then one that waits inside libclang for a pipe."""

    def __init__(self, project):
        project.write("src/b.cpp", "int b() { return 2; }  // The longest file is parsed first.\n")
        project.write("src/stall.cpp", '#include "pipe.h"\n')
        self.pipe = project.root / "src/pipe.h"
        os.mkfifo(self.pipe)
        self.process = start(project, "analyze", "src", "-j1", preexec_fn=self._as_in_a_terminal)

    @staticmethod
    def _as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def _open(self):
        try:
            return os.fdopen(os.open(self.pipe, os.O_WRONLY | os.O_NONBLOCK), "wb")
        except OSError:  # Nobody reads it yet.
            return None

    def worker(self):
        self.writer = wait_for(self._open)
        children = psutil.Process(self.process.pid).children()
        return next(child for child in children if "spawn_main" in " ".join(child.cmdline()))

    def release(self):
        self.pipe.unlink()
        self.pipe.write_text("")

    def finish(self):
        _, errors = self.process.communicate(timeout=PATIENCE)
        wait_for(lambda: not group_of(self.process))
        assert "Traceback" not in errors, errors
        return self.process.returncode, errors


@pytest.mark.parametrize(
    ("send", "number", "code"),
    [
        (os.killpg, signal.SIGINT, 130),
        (os.kill, signal.SIGTERM, 143),
        (os.kill, signal.SIGKILL, -9),
    ],
    ids=["ctrl-c", "cancelled", "killed"],
)
def test_a_stopped_run_loses_nothing_leaves_no_process_and_resumes(analysed, send, number, code):
    before, stall = stored(analysed), Stall(analysed)
    stall.worker()
    send(stall.process.pid, number)
    assert stall.finish()[0] == code
    assert stored(analysed) == before
    stall.release()
    assert "3 units (2 cached)" in analysed.analyze().stdout


def test_ctrl_c_while_the_workers_start_shows_no_traceback(analysed):
    stall = Stall(analysed)
    wait_for(lambda: len(group_of(stall.process)) > 2)
    os.killpg(stall.process.pid, signal.SIGINT)
    code, errors = stall.finish()
    assert (code, errors.splitlines()[-1]) == (130, "opdeps: interrupted")


def test_a_killed_worker_is_replaced(analysed):
    stall = Stall(analysed)
    worker = stall.worker()
    stall.release()
    worker.kill()
    assert stall.finish()[0] == 0


def test_a_worker_that_is_killed_again_stops_the_run_and_loses_nothing(analysed):
    before, stall = stored(analysed), Stall(analysed)
    for _ in range(2):
        worker = stall.worker()
        worker.kill()
        wait_for(lambda worker=worker: not worker.is_running())
        stall.writer.close()
    code, errors = stall.finish()
    assert (code, "killed twice on src/stall.cpp" in errors) == (2, True)
    assert stored(analysed) == before


@pytest.mark.parametrize(
    ("command", "room"),
    [
        (
            "analyze src --root aten::conv2d",
            2000,
        ),  # The new graph fits, and its selection does not.
        ("analyze src", 100),
        ("select --root aten::conv2d", 100),
        ("check --update --reason more", 100),
    ],
)
def test_a_full_disk_leaves_the_outputs_and_the_baseline_whole(analysed, command, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    if command.startswith("analyze"):
        analysed.write("src/b.cpp", "int b() { return 2; }\n")
    analysed.run("select", "--root", "aten::sin")
    if room > 100:
        analysed.analyze("-o", "elsewhere")
    before, process = stored(analysed), start(analysed, *command.split(), preexec_fn=limit)
    errors = process.communicate()[1]
    assert (process.returncode, "free space" in errors.splitlines()[-1]) == (2, True), errors
    assert stored(analysed) == before
    assert analysed.run(*command.split()).code == 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux")
def test_a_full_disk_under_stdout_is_an_error(analysed):
    with open("/dev/full", "w") as full:
        process = start(analysed, "select", "--root", "aten::relu", "-o", "-", stdout=full)
    errors = process.communicate()[1]
    assert (process.returncode, "Exception" in errors) == (2, False), errors
    assert "No space left on device" in errors


def test_damaged_cache_entries_of_every_kind_are_made_again(tmp_path):
    project, dice = Project(tmp_path, tmp_path / "cache", STAND_IN_TORCH), random.Random(0)
    project.source('TORCH_LIBRARY(ns, m) { m.def("op", [](const Tensor& x) { return x.sin(); }); }')
    assert project.analyze().code == 0
    before = stored(project)
    files = [*project.cache_dir.glob("[fg]*/*"), *project.cache_dir.glob("headers/*.pch")]
    assert {file.parent.name for file in files} == {"facts", "graphs", "headers"}
    for file in files:
        data = bytearray(file.read_bytes())
        for _ in range(500):
            data[dice.randrange(len(data) // 2, len(data))] ^= 0x55
        file.write_bytes(data)
    run = project.analyze()
    assert (run.code, "precompiling" in run.stderr, stored(project)) == (0, True, before)
    assert "(1 cached)" in project.analyze().stdout


def test_a_replaced_file_keeps_its_permissions(analysed):
    selection = analysed.root / "opdeps-out/selected_ops.yaml"
    selection.chmod(0o664)
    assert "aten::sin" in analysed.run("select", "--root", "aten::sin").selected
    assert selection.stat().st_mode & 0o777 == 0o664
