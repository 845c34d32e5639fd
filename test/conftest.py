import functools
import os

import pytest
from harness import REPOSITORY, Project

from opdeps.files import json_files

# Each core already has a worker, so torch's own threads would only wait for each other.
os.environ["OMP_NUM_THREADS"] = "1"
_read_text = json_files.read_text
_read_bundled_text = functools.lru_cache(maxsize=32)(_read_text)


def _read_text_with_cache(path, *limit):
    """Most tests read the same few bundled graphs, and unpacking those is a third of a command."""
    is_bundled = path.is_relative_to(REPOSITORY / "opdeps")
    return (_read_bundled_text if is_bundled else _read_text)(path, *limit)


json_files.read_text = _read_text_with_cache


@pytest.fixture(scope="session")
def cache_dir(tmp_path_factory, worker_id):
    """One cache for the whole run, so that each precompiled header is built once."""
    base = tmp_path_factory.getbasetemp()
    return (base if worker_id == "master" else base.parent) / "cache"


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
