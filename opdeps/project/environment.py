"""Finds an installed Python package, without importing it."""

import importlib.util
import os
import shutil
from pathlib import Path


def package_folders(name: str) -> list[Path]:
    """Where a package is: in our own Python environment first, and then in the active one."""
    spec = importlib.util.find_spec(name)
    folders = [Path(path) for path in (spec.submodule_search_locations or ())] if spec else []
    prefixes = [os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX")]
    prefixes += [os.path.dirname(os.path.dirname(p)) for p in [shutil.which("python3")] if p]
    for prefix in filter(None, prefixes):
        for pattern in (f"lib*/python*/*-packages/{name}", f"Lib/site-packages/{name}"):
            folders += sorted(Path(prefix).glob(pattern))
    return folders
