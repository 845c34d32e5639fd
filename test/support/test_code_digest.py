"""A cache key covers all of opdeps's code that its entry depends on."""

import shutil
import subprocess
import sys

import grimp
import pytest
from harness import REPOSITORY

from opdeps.cxx.parsing import cache
from opdeps.runtimes.lite.extract.facts import EXTRACTOR
from opdeps.support import code_digest


def test_the_sources_of_every_module_are_what_it_really_imports():
    imports = grimp.build_graph("opdeps", cache_dir=None)
    for module in imports.modules:
        expected = [module]
        for name in expected:
            more = {*imports.find_modules_directly_imported_by(name), name.rpartition(".")[0]}
            expected += more - {*expected, ""}
        assert set(code_digest.sources(module)) == set(expected), module


def test_the_key_of_facts_covers_all_that_a_worker_loads(tmp_path):
    (tmp_path / "a.cpp").write_text("int main() {}")
    script = """
import pathlib, sys
from opdeps.cxx.parsing import worker
command = worker.Command(sys.argv[1] + "/a.cpp", "arm64", sys.argv[2])
worker.extract(worker.Job(command, worker.Layout(sys.argv[1]), None, [], pathlib.Path(sys.argv[1])))
print(*(name for name in sys.modules if name.startswith("opdeps")))
"""
    command = [sys.executable, "-c", script, tmp_path, EXTRACTOR]
    loaded = subprocess.check_output(command, text=True).split()
    assert "opdeps.runtimes.lite.extract.symbols" in loaded
    assert set(loaded) <= {
        *code_digest.sources(cache.WORKER),
        *code_digest.sources(EXTRACTOR),
    }


@pytest.mark.parametrize(
    ("edited", "is_parsed_again", "is_linked_again"),
    [
        ("__init__.py", True, True),  # It has the version.
        ("core/opname.py", True, True),
        ("core/graph/model.py", False, True),
        ("cxx/torch_api.py", True, True),
        ("cli/size.py", False, False),
    ],
)
def test_an_edit_to_opdeps_outdates_what_depends_on_it(
    project, edited, is_parsed_again, is_linked_again
):
    project.write("src/a.cpp", "int main() {}")
    project.analyze("--cache-dir", "cache")
    shutil.copytree(REPOSITORY / "opdeps", project.root / "site/opdeps")
    with (project.root / "site/opdeps" / edited).open("a") as file:
        file.write("# An edit.\n")
    run = project.in_own_process.analyze("--cache-dir", "cache", PYTHONPATH="site")
    assert ("0 cached" in run.stdout) == is_parsed_again
    assert (len(list(project.root.glob("cache/graphs/*"))) == 2) == is_linked_again
