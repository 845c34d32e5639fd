"""The layout check must refuse a wrong value of any constant in opdeps/cxx/tree/hidden.py."""

import os
import subprocess
import sys

import pytest

from opdeps.cxx.tree import hidden
from opdeps.cxx.tree.self_check import check_clang_layout

CONSTANTS = sorted(name for name, value in vars(hidden).items() if type(value) is int)
ALL_ONES = -1

# A wrong offset could crash or hang, so this runs in a process of its own.
TRY_EACH_VALUE = """
import sys
from opdeps.support.errors import OpdepsError
from opdeps.cxx.tree import hidden
from opdeps.cxx.tree.self_check import check_clang_layout

for value in sys.argv[2:]:
    setattr(hidden, sys.argv[1], int(value))
    check_clang_layout.cache_clear()
    try:
        check_clang_layout()
        print(value, "passes", flush=True)
    except OpdepsError as error:
        print(value, "is refused" if "would hide calls" in str(error) else error, flush=True)
"""


def test_the_installed_libclang_passes():
    assert CONSTANTS
    check_clang_layout()


@pytest.mark.parametrize("name", CONSTANTS)
def test_a_wrong_constant_is_refused_without_a_crash(name):
    right = getattr(hidden, name)
    # Nothing says whether it is an offset or a mask, so it is corrupted as both.
    wrong = sorted({0, right - 1, right + 1, right >> 1, right << 1, ALL_ONES} - {right})
    done = subprocess.run(
        [sys.executable, "-c", TRY_EACH_VALUE, name, *map(str, [*wrong, right])],
        capture_output=True,
        text=True,
        timeout=120,
    )
    expected = [*(f"{value} is refused" for value in wrong), f"{right} passes"]
    assert done.stdout.splitlines() == expected, done.stderr


def test_analyze_stops_on_a_wrong_layout_even_if_incomplete_graphs_are_allowed(project):
    project.write("src/plain.cpp", "void f() {}")
    # Workers are new interpreters, and each imports this when it starts.
    hook = project.write(
        "hook/sitecustomize.py", "from opdeps.cxx.tree import hidden\nhidden._RANGE_FOR_INIT -= 1\n"
    )
    path = os.pathsep.join([str(hook.parent), *filter(None, [os.environ.get("PYTHONPATH")])])
    run = project.in_own_process.analyze("--allow-incomplete", PYTHONPATH=path)
    assert run.code == 2
    assert "would hide calls" in run.stderr
    assert not (run.out / "selected_ops.yaml").exists()
