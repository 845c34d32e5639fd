"""`opdeps check` and `opdeps diff`, on hand-built graphs and real binaries."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import graphs
import native
import pytest
import yaml
from harness import REPOSITORY, STAND_IN_TORCH

from opdeps.core.graph.model import Problem
from opdeps.cxx import freshness
from opdeps.support import atomic
from opdeps.support.amount import Amount

BASELINE = "opdeps-baseline.json"
BEFORE = {"ns::a": {"ns::b": 10}, "ns::b": {}, "ns::c": {"ns::d": 30}, "ns::d": {}, "ns::e": {}}
AFTER = BEFORE | {"ns::b": {"ns::c": 20}}


def select(project, calls, *roots, problems=()):
    graphs.write(project.root / "opdeps-out", calls, problems)
    words = [word for root in roots or ["ns::a"] for word in ("--root", root)]
    assert project.run("select", *words, *["--allow-incomplete"] * bool(problems)).code == 0


@pytest.fixture
def recorded(project):
    select(project, BEFORE)
    assert project.run("check", "--update").code == 0
    return project


@pytest.fixture
def grown(project):
    """A library that is 40,960 bytes larger than its baseline."""
    native.filler(project.root / "build/lib.so", 100_000)
    assert project.run("check", "--binary", "build/lib.so", "--update").code == 0
    native.filler(project.root / "build/lib.so", 140_960)
    return project


def kinds(report):
    return [failure["kind"] for failure in report["failures"]]


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        *(("16KiB", 16384), ("16 kib", 16384), ("16kb", 16000), ("16K", 16384), (4096, 4096)),
        *(("1.5 MiB", 1572864), ("1,024 bytes", 1024), ("0", 0), ("1.5%", 150), (" .5 % ", 50)),
    ],
)
def test_sizes_are_read_as_people_write_them(text, allowed):
    assert Amount.parse(text, allow_percent=True).of(10_000) == allowed


@pytest.mark.parametrize("text", ["", "-1", "1,5%", "1.5", "16 kbit", "KiB", "1e3", "5%%"])
def test_a_size_that_is_unclear_is_refused(text):
    with pytest.raises(ValueError, match="is not a size"):
        Amount.parse(text, allow_percent=True)


def test_a_new_call_is_the_cause_and_the_rest_is_folded_under_it(recorded):
    select(recorded, AFTER)
    report = recorded.json("check")
    assert [(f["kind"], f["overshoot"]) for f in report["failures"]] == [("max-new-operators", 2)]
    (cause,) = report["changes"]["added"]["causes"]
    assert (cause["call"]["caller"], cause["operator"]) == ("ns::b", "ns::c")
    assert (cause["call"]["file"], cause["call"]["line"]) == ("src/ops.cpp", 20)
    assert cause["brings"] == [{"operator": "ns::d", "caller": "ns::c"}]
    assert recorded.run("check", "--max-new-operators", "1").code == 1
    assert recorded.run("check", "--max-new-operators", "2").code == 0


@pytest.mark.parametrize(("lines", "new"), [((11, 90), 11), ((10, 91), 91)])
def test_the_line_that_is_blamed_is_the_one_that_no_older_call_goes_through(project, lines, new):
    select(project, BEFORE | {"ns::a": {"ns::b": (10, 90)}})
    project.run("check", "--update")
    select(project, BEFORE | {"ns::a": {"ns::b": (10, 90), "ns::e": lines}})
    assert f"ns::a now calls ns::e at src/ops.cpp:{new}\n" in project.run("check").stdout


def test_a_new_call_of_an_unselected_kernel_is_blamed_and_not_that_kernel(recorded):
    select(recorded, BEFORE | {"ns::b": {"ns::d": (21, 30)}})
    assert "ns::b now calls ns::d at src/ops.cpp:21\n" in recorded.run("check").stdout


def test_a_new_root_is_a_cause_and_a_removal_passes(recorded):
    select(recorded, BEFORE, "ns::a", "ns::c")
    assert "ns::c is new, in --root\n    This brings in 1 more" in recorded.run("check").stdout
    select(recorded, BEFORE | {"ns::a": {}})
    run = recorded.run("check")
    assert (run.code, "ns::a no longer calls ns::b" in run.stdout) == (0, True)


def test_update_records_its_reason_until_something_changes(recorded):
    select(recorded, AFTER)
    assert recorded.run("check", "--update", "--reason", "the new filter").code == 0
    text = (recorded.root / BASELINE).read_text()
    assert json.loads(text)["reason"] == "the new filter"
    assert '    "ns::d": "for ns::c"' in text.replace(",\n", "\n").splitlines()
    assert recorded.run("check").code == recorded.run("check", "--update").code == 0
    assert (recorded.root / BASELINE).read_text() == text
    select(recorded, BEFORE)
    recorded.run("check", "--update")
    assert "reason" not in json.loads((recorded.root / BASELINE).read_text())


def test_a_forbidden_operator_fails_with_its_chain_and_cannot_be_waived(recorded):
    before = (recorded.root / BASELINE).read_bytes()
    select(recorded, AFTER)
    recorded.write("opdeps.toml", '[check]\nforbid = ["ns::d*"]\nmax-new-operators = 9')
    (failure,) = recorded.json("check")["failures"]
    assert [call["line"] for call in failure["calls"]] == [10, 20, 30]
    assert recorded.run("check", "--update").code == 1
    assert (recorded.root / BASELINE).read_bytes() == before
    assert recorded.run("check", "--update", "--forbid", "ns::e").code == 1


def test_a_forbidden_name_covers_its_overloads_and_must_be_spelt_right(recorded):
    assert (
        "aten::empty.memory_format is forbidden"
        in recorded.run("check", "--forbid", "aten::empty").stdout
    )
    run = recorded.run("check", "--forbid", "aten::cov2d")
    assert (run.code, "did you mean aten::conv2d" in run.stderr) == (2, True)


@pytest.mark.parametrize(
    ("limits", "overshoots"),
    [
        ([], [40_960]),
        (["--max-growth", "40KiB"], []),
        (["--max-growth", "40959"], [1]),
        (["--max-growth", "50%"], []),
        (["--max-size", "1MiB"], [40_960]),  # A ceiling leaves the default for growth as it is.
    ],
)
def test_growth_is_held_to_its_limit(grown, limits, overshoots):
    assert [f["overshoot"] for f in grown.json("check", *limits)["failures"]] == overshoots


def test_percentages_and_ceilings_come_from_the_settings_too(grown):
    size = native.stripped_size(grown.root / "build/lib.so")
    grown.write("opdeps.toml", '[check]\nmax-growth = "1%"\nmax-size = "100 kB"')
    expected = [40_960 - (size - 40_960) // 100, size - 100_000]
    assert [f["overshoot"] for f in grown.json("check")["failures"]] == expected
    assert kinds(grown.json("check", "--update")) == ["max-size"]
    grown.write("opdeps.toml", '[check]\nmax-size = "1%"')
    assert "check.max-size: '1%' is not a size" in grown.run("check").stderr


def test_a_binary_is_found_in_another_build_folder_but_a_stranger_fails(grown):
    native.filler(grown.root / "ci/lib.so", 100_000)
    native.filler(grown.root / "ci/more.so", 10)
    assert grown.run("check", "--binary", "ci/lib.so").code == 0
    assert kinds(grown.json("check", "--binary", "ci/lib.so", "--binary", "ci/more.so")) == [
        "unmatched"
    ]


def test_a_package_is_gated_for_each_abi(project):
    def build(sizes):
        with zipfile.ZipFile(project.root / "app.apk", "w") as file:
            for member, size in sizes.items():
                native.stripped_size(native.filler(project.root / "a.so", size))
                file.write(project.root / "a.so.stripped", f"lib/{member}.so")

    build({"x86_64/a": 10, "x86/a": 10})
    project.run("check", "--binary", "app.apk", "--update")
    build({"x86_64/a": 10, "x86_64/b": 10})
    run = project.run("check")
    assert "app.apk has no code for x86, which the baseline has" in run.stdout
    assert "app.apk for x86_64 grew by" in run.stdout
    assert "lib/x86_64/b.so" in run.stdout


def test_an_update_keeps_what_it_did_not_look_at(grown):
    binaries = json.loads((grown.root / BASELINE).read_text())["binaries"]
    select(grown, BEFORE)
    assert grown.run("check", "--no-binaries").code == 2  # No selection is recorded yet.
    assert grown.run("check", "--no-binaries", "--update").code == 0
    assert json.loads((grown.root / BASELINE).read_text())["binaries"] == binaries
    run = grown.run("check", "--no-binaries")
    assert (run.code, "Not compared: build/lib.so" in run.stdout) == (0, True)


def test_a_missing_binary_baseline_or_selection_never_passes(grown):
    assert grown.run("check", "--no-binaries").code == 2
    assert grown.run("check", "--max-new-operators", "5").code == 2
    assert grown.run("check", "--selection", "gone.yaml").code == 2
    (grown.root / "build/lib.so").rename(grown.root / "other.so")
    assert "there is no build/lib.so" in grown.run("check", "--max-growth", "1MiB").stderr
    (grown.root / BASELINE).unlink()
    run = grown.run("check", "--binary", "other.so", "--max-size", "1MiB")
    assert (run.code, "there is no baseline" in run.stderr) == (2, True)


def test_a_limit_with_nothing_to_apply_to_never_passes(recorded):
    assert recorded.run("check", "--max-size", "1").code == 2
    recorded.run("check", "--update", "--binary", native.filler(recorded.root / "a.so", 10))
    (recorded.root / "opdeps-out/selected_ops.yaml").unlink()
    assert recorded.run("check").code == 2
    assert recorded.run("check", "--binary", "a.so", "--forbid", "ns::b").code == 2
    assert recorded.run("check", "--binary", "a.so").code == 0
    assert recorded.run("report", "-o", BASELINE).code == 2


def test_an_incomplete_analysis_never_passes_and_is_never_recorded(recorded):
    select(recorded, BEFORE, problems=[Problem("src/ops.cpp", 7, "dynamic-name", "unknown name")])
    for flags in ([], ["--update"]):
        run = recorded.run("check", *flags)
        assert (run.code, "incomplete at src/ops.cpp:7" in run.stdout) == (1, True)
    (recorded.root / "opdeps-out/graph.json").unlink()
    assert kinds(recorded.json("check")) == ["incomplete"]


def test_the_bare_command_analyses_and_fails_on_what_it_cannot_resolve(project):
    library = """
        #include <ATen/core/dispatch/Dispatcher.h>
        void run(const Tensor& x) {{ c10::Dispatcher::singleton().findSchemaOrThrow({}, ""); }}
        TORCH_LIBRARY(ns, m) {{ m.def("run", run); }}
    """
    project.write("opdeps.toml", f'sources = ["src"]\ntorch = "{STAND_IN_TORCH}"')
    project.source(library.format('"aten::neg"'))
    assert project.run("check", "--update").code == 0
    project.source(library.format('getenv("OP")'))
    assert kinds(project.json("check")) == ["incomplete"]


def test_a_selection_or_graph_that_is_behind_never_passes(recorded):
    graphs.write(recorded.root / "opdeps-out", AFTER)
    assert "lacks ns::c (for ns::b)" in recorded.run("check").stdout
    select(recorded, BEFORE)
    source = recorded.write("src/ops.cpp", "before")
    graph = recorded.root / "opdeps-out/graph.json"
    atomic.write_all(freshness.recorded(graph, graph.read_bytes(), [str(source)]))
    assert recorded.run("check").code == 0
    recorded.write("src/new.cpp", "")
    assert "src has changed" in recorded.run("check").stdout
    source.write_text("after")
    assert kinds(recorded.json("check")) == ["outdated"]
    (recorded.root / "opdeps-out/.graph.json.sources").unlink()
    assert "may be older than they are" in recorded.run("check").stdout


def test_a_committed_selection_must_keep_up_with_the_models_and_is_never_written(project):
    project.write("opdeps.toml", 'models = ["models"]\n[check]\nselection = "built.yaml"')
    project.write("models/a.txt", "aten::neg")
    project.run("select", "-o", "built.yaml")
    built = (project.root / "built.yaml").read_text()
    assert project.run("check", "--update").code == 0
    project.write("models/b.txt", "aten::erfinv")
    run = project.run("check")
    assert (run.code, "built.yaml lacks aten::erfinv (in b.txt)" in run.stdout) == (1, True)
    assert (project.root / "built.yaml").read_text() == built
    assert not run.out.exists()


def test_an_operator_that_another_tool_left_out_is_not_called_a_removed_call(project):
    project.run("select", "--root", "aten::mul.Scalar")
    project.run("check", "--update")
    lines = (project.root / "opdeps-out/selected_ops.yaml").read_text().splitlines(keepends=True)
    kept = [line for line in lines if line[0] != "#" and "aten::mul.Tensor:" not in line]
    project.write("traced.yaml", "".join(kept))
    run = project.run("check", "--selection", "traced.yaml")
    assert "aten::mul.Tensor is no longer listed; aten::mul.Scalar calls it" in run.stdout
    assert "traced.yaml lacks 1 operator that its own can call" in run.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace('"version": 3', '"version": 4'), "upgrade opdeps"),
        (lambda text: f"<<<<<<< HEAD\n{text}", "merge conflict"),
        (lambda text: text[:100], "not an intact baseline"),
        (lambda text: text.replace('"operators"', '"operator"'), "unknown field"),
        (
            lambda text: json.dumps(json.loads(text) | {"dtypes": {"add.out": ["long"]}}),
            "'long' is no dtype",
        ),
    ],
)
def test_a_damaged_baseline_is_refused_and_left_alone(recorded, change, message):
    text = change((recorded.root / BASELINE).read_text())
    (recorded.root / BASELINE).write_text(text)
    run = recorded.run("check", "--update")
    assert (run.code, message in run.stderr) == (2, True)
    assert (recorded.root / BASELINE).read_text() == text


def test_a_baseline_saved_by_powershell_is_read(recorded):
    path = recorded.root / BASELINE
    path.write_text(path.read_text(), encoding="utf-16", newline="\r\n")
    assert recorded.run("check").code == 0
    assert recorded.run("diff", BASELINE, "opdeps-out/selected_ops.yaml", "--exit-code").code == 0


def test_diff_of_graphs_has_edges_and_follows_them_into_pytorch(project):
    graphs.write(project.root / "old", BEFORE)
    calls = BEFORE | {"ns::a": {"ns::e": 11}, "ns::b": {"aten::erfinv": 21}, "ns::f": {"ns::d": 60}}
    graphs.write(project.root / "new", calls)
    report = project.json("diff", "old", "new")
    assert report["added"]["operators"] == ["aten::erfinv", "aten::erfinv.out", "ns::f"]
    assert [(e["caller"], e["callee"]) for e in report["removed"]["edges"]] == [("ns::a", "ns::b")]
    text = project.run("diff", "old", "new").stdout
    text = re.sub(r"\d+ KiB", "N KiB", re.sub(r"<torch>/\S+", "<torch>", text))
    assert text[text.index("Added") :].splitlines() == [
        "Added",
        "  About +N KiB, because ns::b now calls aten::erfinv at src/ops.cpp:21",
        "    This brings in 1 more operator:",
        "      aten::erfinv.out (about N KiB), for aten::erfinv at <torch>",
        "  ns::f is new, in the sources",
        "    This brings in 1 other edge:",
        "      ns::f calls ns::d at src/ops.cpp:60",
        "  ns::a now calls ns::e at src/ops.cpp:11, which was needed already",
        "",
        "Removed",
        "  ns::a no longer calls ns::b at src/ops.cpp:10, which is still needed",
    ]
    assert project.run("diff", "old", "new", "--exit-code").code == 1
    assert project.run("diff", "old", "old", "--exit-code").code == 0


def test_diff_of_selections_needs_no_graph_and_mirrors_itself(project):
    for name, calls in (("old.yaml", BEFORE), ("new.yaml", AFTER)):
        select(project, calls)
        (project.root / "opdeps-out/selected_ops.yaml").rename(project.root / name)
    assert "give two graphs or none" in project.run("diff", "old.yaml", "opdeps-out").stderr
    (project.root / "opdeps-out/graph.json").unlink()
    added = project.json("diff", "old.yaml", "new.yaml")["added"]
    assert [(c["operator"], len(c["brings"])) for c in added["causes"]] == [("ns::c", 1)]
    assert project.json("diff", "new.yaml", "old.yaml")["removed"] == added


def test_diff_of_plain_lists_finds_the_roots_itself(project):
    project.write("old.txt", "aten::neg")
    project.write("new.txt", "aten::neg\naten::mul.Tensor\naten::mul.Scalar")
    (cause,) = project.json("diff", "old.txt", "new.txt")["added"]["causes"]
    assert (cause["operator"], cause["brings"][0]["operator"]) == (
        "aten::mul.Scalar",
        "aten::mul.Tensor",
    )


def test_the_action_annotates_summarises_and_fails(recorded):
    steps = yaml.safe_load((REPOSITORY / "action.yml").read_text())["runs"]["steps"]
    assert not any("${{" in step["run"] for step in steps)
    (script,) = (step["run"] for step in steps if step.get("id") == "check")
    name = "my $(lib) *.so"
    native.filler(recorded.root / name, 10)
    recorded.run("check", "--binary", name, "--update")
    select(recorded, AFTER)
    recorded.write("opdeps.py", "")  # The project's own files must not be run in its place.
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "BINARIES": f"{name}\n",
        "RUNNER_TEMP": str(recorded.root),
        "GITHUB_WORKSPACE": str(recorded.root.parent),
        "GITHUB_STEP_SUMMARY": "summary.md",
        "GITHUB_OUTPUT": "outputs",
    }
    command = ["bash", "-eo", "pipefail", "-c", script]
    done = subprocess.run(
        command, cwd=recorded.root, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 1, done.stderr
    assert f"::error file={recorded.root.name}/src/ops.cpp,line=20," in done.stdout
    assert f"| `{name} (" in (recorded.root / "summary.md").read_text()
    assert (recorded.root / "outputs").read_text().startswith("passed=false\n")


def test_the_pre_commit_hook_needs_no_build(grown):
    (hook,) = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    program, *arguments = hook["entry"].split()
    select(grown, BEFORE)
    grown.run("check", "--update")
    (grown.root / "build/lib.so").unlink()
    assert (program, grown.run(*arguments).code) == ("opdeps", 0)
    select(grown, AFTER)
    assert grown.run(*arguments).code == 1
