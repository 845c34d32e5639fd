import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

PRELUDE = """\
#include <ATen/core/Tensor.h>
#include <torch/library.h>
using at::Tensor;
"""


@pytest.fixture(scope="session")
def cache_dir(tmp_path_factory, worker_id):
    """One cache for the whole run, so that each precompiled header is built once."""
    base = tmp_path_factory.getbasetemp()
    return (base if worker_id == "master" else base.parent) / "cache"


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
    """A folder of sources, and the real command line run inside it."""

    def __init__(self, root, cache_dir):
        self.root = root
        self.cache_dir = cache_dir

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def source(self, text, name="src/ops.cpp"):
        """Write a unit. Its own text starts on line 4, after the usual includes."""
        return self.write(name, PRELUDE + textwrap.dedent(text).lstrip("\n"))

    def run(self, *arguments, **environment):
        done = subprocess.run(
            [sys.executable, "-m", "opdeps", *map(str, arguments)],
            cwd=self.root,
            env={**os.environ, "OPDEPS_CACHE_DIR": str(self.cache_dir), **environment},
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Run(done.returncode, done.stdout, done.stderr, self.root / "opdeps-out")

    def json(self, *arguments):
        run = self.run(*arguments, "--output-format", "json")
        assert run.code in (0, 1), run.stderr
        return json.loads(run.stdout)

    def analyze(self, *arguments, **environment):
        return self.run("analyze", "src", *arguments, **environment)


@pytest.fixture
def project(tmp_path, cache_dir):
    return Project(tmp_path, cache_dir)


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """A folder with a model in every format. See models.py."""
    import models

    folder = tmp_path_factory.mktemp("models")
    models.save_all(folder)
    return folder
