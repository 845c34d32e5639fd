"""The graph accounts for every operator that the compiler's objects refer to. See referee.py."""

import shutil

import pytest
import referee
import yaml
from harness import REPOSITORY, TESTS
from random_library import Library

CASES = sorted(path.parent for path in TESTS.glob("mobile/op_deps/*/expected.yaml"))


def unaccounted(project, flags=()):
    project.write("opdeps.toml", referee.SETTINGS)
    run = project.analyze("--allow-incomplete", "--", *referee.ANALYSIS_FLAGS, *flags)
    sources = sorted((project.root / "src").rglob("*.cpp"))
    return referee.compiled_operators(sources, project.root, flags).difference(*run.edges.values())


def test_the_referee_sees_a_call_that_the_analysis_is_not_shown(project):
    project.source("#ifndef __clang__\nTensor f(const Tensor& x) { return x.add(x); }\n#endif")
    assert unaccounted(project) == {"aten::add.Tensor"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(project, case):
    shutil.copytree(case, project.root / "src", ignore=shutil.ignore_patterns("opdeps.toml"))
    expected = yaml.safe_load((case / "expected.yaml").read_text())
    assert unaccounted(project) == set(expected.get("compiled_but_dead", ()))


def test_example(project):
    example = REPOSITORY / "examples/audio_ops"
    shutil.copytree(example / "src", project.root / "src")
    assert unaccounted(project, [f"-I{example / 'include'}"]) == set()


@pytest.mark.parametrize("seed", range(2))
def test_random_library(project, seed):
    library = Library(seed)
    library.write(project.root / "src")
    # An object also has dead code: a virtual method, or a stored function, that nothing calls.
    dead = set(library.trails).difference(*(entry.reach() for entry in library.entries.values()))
    assert unaccounted(project) <= dead
