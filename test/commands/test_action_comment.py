"""The action's step that comments, with a stand-in for GitHub's `gh` that keeps files."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from harness import REPOSITORY

STEPS = yaml.safe_load((REPOSITORY / "action.yml").read_text())["runs"]["steps"]
(STEP,) = (step for step in STEPS if step.get("id") == "comment")
GH = """
#!/bin/bash
case "$*" in
  *--paginate*) grep -lF -- "$MARK" comments/* | xargs -r basename ;;
  *POST*) cp "$SUMMARY.comment" "comments/$(ls comments | wc -l)" ;;
  *PATCH*) cp "$SUMMARY.comment" "comments/$(basename "$5")" ;;
esac
"""


@pytest.fixture
def post(project):
    """Runs the step, and returns all the comments."""
    project.write("bin/gh", GH).chmod(0o755)
    (project.root / "comments").mkdir()
    path = os.pathsep.join([f"{project.root}/bin", str(Path(sys.executable).parent), os.defpath])

    def run(summary, matrix=None, **inputs):
        project.write("summary", summary)
        environment = dict.fromkeys(STEP["env"], "") | inputs
        environment |= {"PATH": path, "SUMMARY": "summary", "MATRIX": json.dumps(matrix, indent=2)}
        command = ["bash", "-eo", "pipefail", "-c", STEP["run"]]
        subprocess.run(command, cwd=project.root, env=environment, check=True)
        return [file.read_text() for file in sorted((project.root / "comments").iterdir())]

    return run


def test_each_leg_of_a_matrix_keeps_one_comment_that_names_it(post):
    assert STEP["env"]["MATRIX"] == "${{ toJSON(matrix) }}"
    post("before the build", {"abi": "arm64", "api": 24}, BINARIES="none")
    post("for x86", {"abi": "x86_64", "api": 24})
    first, second = post("after the build", {"api": 24, "abi": "arm64"})
    assert first.endswith("<p><code>abi: arm64, api: 24</code></p>\n\nafter the build")
    assert second.endswith("<p><code>abi: x86_64, api: 24</code></p>\n\nfor x86")


def test_a_job_with_no_matrix_keeps_one_comment(post):
    post("first")
    (only,) = post("second")
    assert only.partition("-->")[2].strip() == "second"


def test_a_name_replaces_the_matrix_and_stays_text(post):
    name = "<b>$(touch run)\n\n--> @me"
    post("first", {"commit": "a"}, NAME=name)
    (only,) = post("second", {"commit": "b"}, NAME=name)
    assert "<code>&lt;b&gt;$(touch run) --&gt; @me</code>" in only
