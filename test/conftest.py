import fcntl
import gc
import os
import sys

import bundled_graphs
import example_compiler
import pytest
from harness import STAND_IN_TORCH, Project

# Each core already has a worker, so torch's own threads would only wait for each other.
os.environ["OMP_NUM_THREADS"] = "1"
# The tests start Python hundreds of times, and compiling torch takes seconds each time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


def pytest_collection_finish():
    gc.freeze()  # torch has been imported, and no later collection needs to scan its objects.


@pytest.fixture(scope="session", autouse=True)
def _share_bundled_graphs():
    with bundled_graphs.shared():
        yield


@pytest.fixture(scope="session")
def run_dir(tmp_path_factory, worker_id):
    """The temporary folder that all workers of this run have in common."""
    base = tmp_path_factory.getbasetemp()
    return base if worker_id == "master" else base.parent


@pytest.fixture(scope="session")
def cache_dir(run_dir):
    """One cache for the whole run, so that each precompiled header is built once."""
    return run_dir / "cache"


@pytest.fixture(scope="session")
def made_once(run_dir):
    """`made_once(name, fill)` returns a folder that only the first worker to ask has to fill."""

    def folder_named(name, fill):
        folder, done = run_dir / name, run_dir / f"{name}.done"
        with open(run_dir / f"{name}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                folder.mkdir(exist_ok=True)
                fill(folder)
                done.touch()
        return folder

    return folder_named


@pytest.fixture
def project(request, tmp_path, cache_dir):
    is_on_stand_in = request.node.get_closest_marker("stand_in_torch")
    return Project(tmp_path, cache_dir, STAND_IN_TORCH if is_on_stand_in else None)


@pytest.fixture(scope="session")
def saved(made_once):
    """A folder with a model in every format. See models.py."""
    import models

    return made_once("models", models.save_all)


@pytest.fixture(scope="session")
def example_store(made_once):
    """Where example_compiler.py keeps its objects. Its users are in the xdist group `example`."""
    return made_once("example-objects", example_compiler.precompile)
