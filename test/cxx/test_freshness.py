"""A graph is outdated by files that did not exist when it was made."""

import json

import pytest

from opdeps.cxx import freshness


@pytest.fixture
def changed(project):
    project.write("opdeps.toml", 'flags = ["-Ifirst", "-Isecond"]')
    project.write("first/unrelated.h", "")
    project.write("second/plain.h", "")
    project.write("second/deep/by_macro.h", "")
    project.write(
        "src/ops.cpp",
        """
        #include "plain.h"
        #define HEADER <deep/by_macro.h>
        #include HEADER
        #if __has_include("optional.h")
        #endif
        """,
    )
    run = project.analyze()
    assert run.code == 0, run.stderr
    assert freshness.changed(run.out / "graph.json") == []
    return lambda: freshness.changed(run.out / "graph.json")


@pytest.mark.parametrize(
    "file",
    [
        "src/plain.h",
        "first/plain.h",
        "first/deep/by_macro.h",
        "second/deep/by_macro.h",
        "src/optional.h",
    ],
)
def test_a_header_that_would_now_be_read_is_a_change(project, changed, file):
    path = project.write(file, "int added;")
    assert [each for each in changed() if path.is_relative_to(each)]


def test_a_header_that_nothing_would_read_is_no_change(project, changed):
    project.write("first/other.h", "")
    assert changed() == []


def test_a_compile_database_that_appears_is_a_change(project, changed):
    entry = {
        "directory": str(project.root),
        "file": "src/ops.cpp",
        "command": "c++ -DNEW src/ops.cpp",
    }
    database = project.write("build/compile_commands.json", json.dumps([entry]))
    assert changed() == [str(database)]
