"""Finds an installed Python package, without importing it.

opdeps often runs in an environment of its own, as under pipx or pre-commit. pre-commit also points
VIRTUAL_ENV at that one, so the environment that the user activated shows only on PATH.
"""

import importlib.util
import os
import site
import sys
from collections.abc import Iterator
from pathlib import Path

_PROJECT_ENVIRONMENTS = (".venv", "venv")


def package_folders(name: str) -> list[Path]:
    """Where a package is: in our own Python environment first, and then in the user's."""
    spec = importlib.util.find_spec(name)
    folders = [Path(path) for path in (spec.submodule_search_locations or ())] if spec else []
    for prefix in dict.fromkeys(_prefixes()):
        for pattern in (f"lib*/python*/*-packages/{name}", f"Lib/site-packages/{name}"):
            folders += _matches(prefix, pattern)
    return list(dict.fromkeys(folders))


def _prefixes() -> Iterator[Path]:
    """The active environments, then the project's own, and then the machine's installations."""
    on_path = [Path(folder).parent for folder in os.get_exec_path() if os.path.isabs(folder)]
    yield from _named_by("VIRTUAL_ENV")
    yield from (prefix for prefix in on_path if os.path.isfile(prefix / "pyvenv.cfg"))
    yield from _named_by("CONDA_PREFIX")
    yield from (folder / name for folder in _project_folders() for name in _PROJECT_ENVIRONMENTS)
    yield from on_path
    # Neither has to be on PATH: `pip install --user`, and a Python that a shim of pyenv's starts.
    yield from (Path(site.getuserbase()), Path(sys.base_prefix))


def _named_by(variable: str) -> list[Path]:
    return [Path(value)] if (value := os.environ.get(variable)) else []


def _project_folders() -> Iterator[Path]:
    """The current folder and those above it, as far as the top of its repository."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        yield folder
        if os.path.exists(folder / ".git"):
            return


def _matches(prefix: Path, pattern: str) -> list[Path]:
    try:
        return sorted(prefix.glob(pattern))
    except OSError:  # PATH may name a folder that this user cannot enter.
        return []
