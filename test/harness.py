"""A project in a temporary folder, and opdeps's commands run inside it."""

import contextlib
import gc
import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import yaml
from click.testing import CliRunner

from opdeps.cli import main

TESTS = Path(__file__).parent
REPOSITORY = TESTS.parent
STAND_IN_TORCH = TESTS / "stand_in_torch"
PRELUDE = """\
#include <ATen/core/Tensor.h>
#include <torch/library.h>
using at::Tensor;
"""


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str
    out: Path

    def load(self, name):
        return yaml.load((self.out / name).read_text(), yaml.CSafeLoader)

    @property
    def edges(self):
        assert self.code in (0, 1), self.stderr
        entries = self.load("op_deps.yaml")
        return {e["name"]: {d["name"] for d in e.get("depends", [])} for e in entries}

    @property
    def unresolved(self):
        return {entry["name"] for entry in self.load("op_deps.yaml") if entry.get("unresolved")}

    @property
    def selected(self):
        return set(self.load("selected_ops.yaml")["operators"])


class Project:
    """A folder of sources. Its commands run in the test's own process, which is much faster.

    If `torch` names a folder, `analyze` reads the headers there, and not the installed torch's.
    """

    def __init__(self, root, cache_dir, torch=None):
        self.root = root
        self.cache_dir = cache_dir
        self.torch = torch

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def source(self, text, name="src/ops.cpp"):
        """Write a unit. Its own text starts on line 4, after the usual includes."""
        return self.write(name, PRELUDE + textwrap.dedent(text).lstrip("\n"))

    def run(self, *arguments, **environment):
        environment = {"OPDEPS_CACHE_DIR": str(self.cache_dir), **environment}
        if self.torch and arguments[0] == "analyze":
            arguments = ("analyze", "--torch", self.torch, *arguments[1:])
        code, stdout, stderr = self._invoke(list(map(str, arguments)), environment)
        return Run(code, stdout, stderr, self.root / "opdeps-out")

    def _invoke(self, words, environment):
        try:
            with contextlib.chdir(self.root):
                done = CliRunner().invoke(main, words, env=environment, catch_exceptions=False)
        finally:
            gc.enable()  # A command switches it off, since its process is about to end.
        return done.exit_code, done.stdout, done.stderr

    @property
    def in_own_process(self):
        """The same project, for a test of something that only a new process shows."""
        return _ProjectInOwnProcess(self.root, self.cache_dir, self.torch)

    def json(self, *arguments):
        run = self.run(*arguments, "--output-format", "json")
        assert run.code in (0, 1), run.stderr
        return json.loads(run.stdout)

    def analyze(self, *arguments, **environment):
        return self.run("analyze", "src", *arguments, **environment)


class _ProjectInOwnProcess(Project):
    def _invoke(self, words, environment):
        done = subprocess.run(
            [sys.executable, "-m", "opdeps", *words],
            cwd=self.root,
            env={**os.environ, **environment},
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done.returncode, done.stdout, done.stderr
