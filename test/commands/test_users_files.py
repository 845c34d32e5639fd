"""Nothing of the user's is lost: not to a mistyped name, a second run, or a kill."""

import subprocess
import sys

import pytest
from harness import TESTS

FLOAT, RAND = (
    TESTS / "input_cases/verify-list-alone/float.pte",
    TESTS / "runtimes/executorch/programs/rand.pte",
)
FILES = {
    "ops.h": "int mine();",
    "CMakeLists.txt": "project(app)",
    "BUILD": "cc_library(name = 'app')",
    "notes.md": "# Notes\n\nWritten by opdeps? No, by me.",
    "ops.txt": "aten::add.out,aten::mul.out",
    "functions.yaml": "- op: add.out",
    "index.html": "<!doctype html><title>Mine</title>",
}


@pytest.mark.parametrize("name", FILES)
def test_no_output_replaces_a_file_that_opdeps_did_not_write(project, name):
    mine = project.write(name, FILES[name])
    for command in (
        ("select", FLOAT),
        ("select", FLOAT, "--format", "executorch-dtypes"),
        ("select", "--root", "aten::neg", "--runtime", "torch-2.6.0"),
        ("report", "--runtime", "executorch-1.4.1"),
    ):
        run = project.run(*command, "-o", name)
        assert (run.code, "is left as it is" in run.stderr, mine.read_text()) == (
            2,
            True,
            FILES[name],
        )


@pytest.mark.parametrize("name", ["graph.json", "op_deps.yaml", "selected_ops.yaml"])
def test_analyze_spares_the_users_files_in_its_output_folder(project, name):
    project.write("src/a.cpp", "static int unused;")
    mine = project.write(name, '{"mine": true}')
    assert (project.analyze("-o", ".").code, mine.read_text()) == (2, '{"mine": true}')


def test_a_summary_is_not_appended_to_a_source(project):
    mine = project.write("CMakeLists.txt", "project(app)")
    run = project.run("diff", FLOAT, RAND, "--summary", "CMakeLists.txt")
    assert (run.code, mine.read_text()) == (2, "project(app)")


KILLED = """
import os, signal, sys
from opdeps.cli import main
renames_left, replace = int(sys.argv.pop(1)), os.replace
def replace_or_die(*paths):
    global renames_left
    if (renames_left := renames_left - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)
    replace(*paths)
os.replace = replace_or_die
main()
"""


@pytest.mark.parametrize("renames", range(1, 5))
def test_a_kill_between_two_renames_leaves_no_files_that_disagree(project, renames):
    def selected(program):
        out = project.run("select", program).out
        return {file.name: file.read_bytes() for file in out.glob("selected_*")}

    new, old = selected(RAND), selected(FLOAT)
    command = [sys.executable, "-c", KILLED, str(renames), "select", RAND]
    assert subprocess.run(command, cwd=project.root).returncode == -9
    left = {file.name: file.read_bytes() for file in project.root.glob("opdeps-out/selected_*")}
    assert left.items() <= old.items() or left.items() <= new.items()
    assert "selected_ops.cmake" in left
    assert selected(RAND) == new
