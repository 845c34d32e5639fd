"""The conformance cases in mobile/op_deps. Their README explains expected.yaml."""

import shutil

import pytest
import yaml
from harness import TESTS

CASES = sorted(path.parent for path in TESTS.glob("mobile/op_deps/*/expected.yaml"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case_has_its_edges_and_none_of_its_decoys(project, case):
    expected = yaml.safe_load((case / "expected.yaml").read_text())
    # At the same path as in test_referee.py, so that one parse serves both.
    sources = shutil.copytree(case, project.root / "src" / case.name)
    settings = project.write("opdeps.toml", "")
    if (sources / "opdeps.toml").exists():
        (sources / "opdeps.toml").replace(settings)
    run = project.analyze("--allow-incomplete")
    edges, unresolved = run.edges, set(expected.get("unresolved", []))
    wanted = expected["operators"] | ({"__ROOT__": expected["root"]} if "root" in expected else {})

    faults = {}
    for name, want in wanted.items():
        found, must = edges.get(name, {"not registered"}), set(want["must"])
        exact = expected.get("exact") and name not in unresolved
        decoys = found - must if exact else found & set(want["must_not"])
        if must - found or decoys:
            faults[name] = {"missed": must - found, "decoys": decoys}

    assert faults == {}, run.stderr
    assert run.unresolved == unresolved, run.stderr
    assert {name for name in edges if "::" in name} == set(expected["operators"])
    if "at_load" in expected:
        assert edges["__BASE__"] == set(expected["at_load"])
