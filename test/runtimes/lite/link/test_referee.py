"""The graph accounts for every operator that the compiler's objects refer to. See referee.py."""

import shutil

import pytest
import referee
import yaml
from harness import TESTS
from random_library import Library

pytestmark = pytest.mark.xdist_group("referee")
CASES = sorted(path.parent for path in TESTS.glob("mobile/op_deps/*/expected.yaml"))


@pytest.fixture(scope="module")
def header(tmp_path_factory):
    return referee.precompile(tmp_path_factory.mktemp("referee"))


@pytest.fixture
def unaccounted(project, header):
    def operators(flags=()):
        project.write("opdeps.toml", referee.SETTINGS)
        run = project.analyze("--allow-incomplete", "--", *referee.ANALYSIS_FLAGS, *flags)
        sources = sorted((project.root / "src").rglob("*.cpp"))
        compiled = referee.compiled_operators(sources, project.root, flags, header)
        return compiled.difference(*run.edges.values())

    return operators


def test_the_referee_sees_a_call_that_the_analysis_is_not_shown(project, unaccounted):
    project.source("#ifndef __clang__\nTensor f(const Tensor& x) { return x.add(x); }\n#endif")
    assert unaccounted() == {"aten::add.Tensor"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(project, unaccounted, case):
    sources = project.root / "src" / case.name
    shutil.copytree(case, sources, ignore=shutil.ignore_patterns("opdeps.toml"))
    expected = yaml.safe_load((case / "expected.yaml").read_text())
    assert unaccounted() == set(expected.get("compiled_but_dead", ()))


def test_random_library(project, unaccounted):
    library = Library(0)
    library.write(project.root / "src" / library.namespace)
    # An object also has dead code: a virtual method, or a stored function, that nothing calls.
    dead = set(library.trails).difference(*(entry.reach() for entry in library.entries.values()))
    assert unaccounted() <= dead
