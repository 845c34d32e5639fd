"""The graph accounts for every operator that the compiler's objects refer to. See referee.py."""

import re
import shutil

import pytest
import referee
import yaml
from harness import REPOSITORY, TESTS
from random_library import Library

CASES = sorted(path.parent for path in TESTS.glob("mobile/op_deps/*/expected.yaml"))
DEAD = re.compile(r"\((dead|maybe)\)")


def unaccounted(project, flags=()):
    project.write("opdeps.toml", referee.SETTINGS)
    run = project.analyze("--allow-incomplete", "--", *referee.ANALYSIS_FLAGS, *flags)
    sources = sorted((project.root / "src").rglob("*.cpp"))
    return referee.compiled_operators(sources, project.root, flags).difference(*run.edges.values())


def test_the_referee_sees_a_call_that_the_analysis_is_not_shown(project):
    project.source("#ifndef __clang__\nTensor f(const Tensor& x) { return x + x; }\n#endif")
    assert unaccounted(project) == {"aten::add.Tensor"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(project, case):
    shutil.copytree(case, project.root / "src", ignore=shutil.ignore_patterns("opdeps.toml"))
    expected = yaml.safe_load((case / "expected.yaml").read_text())
    assert unaccounted(project) == set(expected.get("compiled_but_dead", ()))


def test_example(project):
    shutil.copytree(REPOSITORY / "examples/audio_ops/src", project.root / "src")
    assert unaccounted(project) == set()


@pytest.mark.parametrize("seed", range(2))
def test_random_library(project, seed):
    library = Library(seed)
    library.write(project.root / "src")
    # Such as a virtual method that nothing calls, which the vtable keeps in the object.
    dead = {name for name, trails in library.trails.items() if any(map(DEAD.search, trails))}
    assert unaccounted(project) <= dead
