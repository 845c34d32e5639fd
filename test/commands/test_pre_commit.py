"""The hook, as pre-commit itself installs and runs it."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from harness import REPOSITORY

from opdeps.cxx.project import environment

INSTALLED = Path(sysconfig.get_path("purelib"))
OPERATOR = """
Tensor wave(const Tensor& x) {{ return x.{}(); }}
TORCH_LIBRARY(audio, m) {{ m.def("wave", wave); }}
"""


def commit_all(folder):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Start"]):
        subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)
    return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=folder, text=True).strip()


def environment_with(package, prefix):
    """A virtual environment, as far as a search for a package can tell. Return the package."""
    packages = prefix / "lib/python3.11/site-packages"
    packages.mkdir(parents=True)
    (prefix / "pyvenv.cfg").touch()
    (packages / package).symlink_to(INSTALLED / "torch")
    return packages / package


def test_the_hook_finds_the_users_torch_and_stops_a_new_operator(project, tmp_path_factory):
    work = tmp_path_factory.mktemp("hook")
    hooks, dependencies = work / "repository", work / "dependencies"
    shutil.copytree(REPOSITORY / "opdeps", hooks / "opdeps", ignore=lambda *_: ["__pycache__"])
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(REPOSITORY / name, hooks)
    entry = f"{{repo: {hooks}, rev: '{commit_all(hooks)}', hooks: [{{id: opdeps-check}}]}}"
    project.write(".pre-commit-config.yaml", f"repos: [{entry}]")
    project.write("opdeps.toml", 'sources = ["src"]')
    project.source(OPERATOR.format("sin"))
    assert project.run("check", "--update").code == 0
    commit_all(project.root)

    # pip finds the dependencies here, and so downloads nothing. torch is not among them.
    dependencies.mkdir()
    for each in INSTALLED.iterdir():
        if not re.match(r"torch|opdeps|__editable__", each.name):
            (dependencies / each.name).symlink_to(each)
    bare = {
        "HOME": work,
        "PATH": f"{Path(shutil.which('git')).parent}{os.pathsep}{os.defpath}",
        "PYTHONPATH": dependencies,
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this as `--no-build-isolation`.
        "OPDEPS_CACHE_DIR": project.cache_dir,
    }

    def hook(**variables):
        command = [sys.executable, "-m", "pre_commit", "run", "--all-files"]
        done = subprocess.run(
            command, cwd=project.root, env=bare | variables, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    active = work / "active"
    environment_with("torch", active)
    code, output = hook(VIRTUAL_ENV=active, PATH=f"{active}/bin{os.pathsep}{bare['PATH']}")
    assert code == 0, output
    # An editor commits with no environment active.
    active.rename(project.root / ".venv")
    project.source(OPERATOR.format("erf"))
    code, output = hook()
    assert (code, "audio::wave now calls aten::erf" in output) == (1, True), output


@pytest.mark.parametrize("name", [".venv", "venv"])
def test_an_active_environment_comes_before_the_projects_own(tmp_path, monkeypatch, name):
    folders = ("named", "on_path", "conda", f"app/{name}", "machine")
    expected = [environment_with("headers", tmp_path / folder) for folder in folders]
    environment_with("headers", tmp_path / name)  # It is outside the repository.
    (tmp_path / "machine/pyvenv.cfg").unlink()
    for folder in ("app/.git", "app/src"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path / "app/src")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "named"))
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    monkeypatch.setenv("PATH", f"{tmp_path}/machine/bin{os.pathsep}{tmp_path}/on_path/bin")
    assert environment.package_folders("headers") == expected
