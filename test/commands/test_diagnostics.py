"""A command returns its diagnostics as values, and prints nothing."""

from pathlib import Path

import graphs
import pytest

from opdeps.commands import analyze, check, select
from opdeps.commands.cache import CacheChoice
from opdeps.core.diagnostics import Diagnostic, Listener, Severity
from opdeps.core.graph.model import Problem


@pytest.fixture(autouse=True)
def inside_and_silent(project, monkeypatch, capfd):
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("OPDEPS_CACHE_DIR", str(project.cache_dir))
    yield
    assert capfd.readouterr() == ("", "")


def test_an_error_has_its_location_and_reaches_the_listener_too(project):
    project.write("src/a.cpp", "void elsewhere();\nint main() { elsewhere(); }\n")
    heard, steps = [], []
    request = analyze.AnalyzeRequest((Path("src"),), cache=CacheChoice(project.root / "cache"))
    result, diagnostics = analyze.analyze(
        request, Listener(heard.append, lambda *s: steps.append(s))
    )
    (error,) = diagnostics
    assert (error.severity, error.location) == (Severity.ERROR, "src/a.cpp:1")
    assert error.details == ("  affects __ROOT__", "    via main at src/a.cpp:2")
    assert (result.selected, heard, steps) == (None, [error], [("src/a.cpp", 1, 1)])


def test_a_warning_has_its_remedy_apart(project):
    project.write("src/a.cpp", "int main() {}\n")
    project.write("src/b.cpp", "void unbuilt() {}\n")
    entry = '[{"directory": ".", "file": "src/a.cpp", "command": "c++ -c src/a.cpp"}]'
    project.write("compile_commands.json", entry)
    project.write("opdeps.toml", 'sources = ["src"]')
    checked, diagnostics = check.check(check.CheckRequest(update=True))
    (left_out,) = (each for each in diagnostics if each.is_about_coverage)
    assert left_out.message.endswith(
        "src/b.cpp, so that is analysed with the flags of the nearest source"
    )
    assert left_out.remedy.startswith("if the app has it, configure the build again")
    assert checked.report.data()["warnings"] == [left_out.text]


def test_a_users_text_cannot_change_a_severity(project):
    problem = Problem("note: a.cpp", 7, "dynamic-name", "the name is computed")
    graphs.write(project.root / "opdeps-out", {"ns::op": {"aten::sin": 3}}, [problem])
    written, diagnostics = select.select(select.SelectRequest(roots=("ns::op",)))
    assert written is None
    assert diagnostics == (Diagnostic(Severity.ERROR, "the name is computed", "note: a.cpp:7"),)
    assert "note: a.cpp:7: error:" in project.run("select", "--root=ns::op", "-qq").stderr
