"""Small projects, logs and models as users have them. Each has a command, and its right result."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml
from harness import STAND_IN_TORCH, TESTS

CASES = sorted(case.parent for case in (TESTS / "input_cases").glob("*/case.yaml"))


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_the_command_gives_the_right_result(project, monkeypatch, folder):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("OPDEPS_CACHE_DIR", str(project.cache_dir))
    monkeypatch.setenv("STAND_IN_TORCH", str(STAND_IN_TORCH))
    shutil.copytree(folder, project.root, dirs_exist_ok=True)
    case = yaml.safe_load((folder / "case.yaml").read_text())
    done = subprocess.run(
        ["bash", "-c", f"exec 2>&1; {case['run']}"],
        cwd=project.root,
        capture_output=True,
        text=True,
    )
    statuses = case["exit"] if isinstance(case["exit"], list) else [case["exit"]]
    assert done.returncode in statuses, done.stdout
    assert [p for p in case.get("contains", []) if not re.search(p, done.stdout)] == []
    assert [p for p in [*case.get("lacks", []), "Traceback"] if re.search(p, done.stdout)] == []
