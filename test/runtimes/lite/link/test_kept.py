"""The libraries in mobile/kept. Each operator keeps all that needs.yaml lists, or is unresolved."""

import pytest
import yaml
from harness import TESTS

from opdeps import api

CASES = sorted(path.parent for path in TESTS.glob("mobile/kept/*/needs.yaml"))
UNREAD = {"parse-error", "missing-header", "crash"}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_no_call_is_lost_in_silence(project, case):
    expected = yaml.safe_load((case / "needs.yaml").read_text())
    run = project.run("analyze", case, "--allow-incomplete")
    graph = api.load_graph(run.out)
    assert {p["kind"] for p in run.load("graph.json")["problems"]} & UNREAD == set()

    def selected(name):
        options = {"assume": expected.get("assume", ()), "dtypes": expected.get("dtypes", ())}
        return api.select(roots=[name], graph=graph, allow_incomplete=True, **options).operators

    lost = {
        name: missing
        for name, needs in expected["needs"].items()
        if name not in run.unresolved and (missing := set(needs) - set(selected(name)))
    }
    assert lost == {}
    # A report is safe, but it is no substitute for an answer.
    assert run.unresolved == {*expected.get("unresolved", ()), *expected.get("reported", ())}
