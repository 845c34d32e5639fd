"""The conformance cases in mobile/op_deps. Their README explains expected.yaml."""

import pytest
import yaml
from harness import TESTS

CASES = sorted(path.parent for path in TESTS.glob("mobile/op_deps/*/expected.yaml"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case_has_its_edges_and_none_of_its_decoys(project, case):
    expected = yaml.safe_load((case / "expected.yaml").read_text())
    run = project.run("analyze", case, "--allow-incomplete")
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
