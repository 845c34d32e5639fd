import pytest
from harness import Project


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
