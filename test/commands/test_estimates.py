"""The gate before any build: estimated bytes, and a failure that is quick to read."""

import json
import re

import graphs
import pytest
import yaml
from harness import REPOSITORY, STAND_IN_TORCH, TESTS

PROGRAMS = TESTS / "runtimes/executorch/programs"
BEFORE = {"ns::a": {"aten::relu": 10}}
AFTER = {
    "ns::a": {"aten::relu": 10, "aten::neg": 11, "aten::grid_sampler_2d": 12, "aten::topk": 13}
}


def select(project, calls):
    graphs.write(project.root / "opdeps-out", calls)
    assert project.run("select", "--root", "ns::a").code == 0


@pytest.fixture
def grown(project):
    select(project, BEFORE)
    assert project.run("check", "--update").code == 0
    select(project, AFTER)
    return project


def test_a_failure_has_the_bytes_the_lines_and_the_costliest_operators_first(grown):
    run = grown.run("check", "--max-estimated-growth", "16KiB")
    blamed = re.findall(
        r"About \+(\d+) KiB, because ns::a now calls (\S+) at \S+:(\d+)", run.stdout
    )
    assert [(name, int(line)) for _, name, line in blamed] == [
        ("aten::grid_sampler_2d", 12),
        ("aten::topk", 13),
        ("aten::neg", 11),
    ]
    assert run.stdout.splitlines()[1].startswith("  The estimated size grew by about ")
    assert "going by a build of PyTorch 1.13.1 for arm64" in run.stdout
    assert "The costliest: aten::grid_sampler_2d (about " in run.stdout
    # The first call opens a condition. The old calls behind that are no causes of their own.
    assert "is now listed" not in run.stdout
    assert (run.code, len(run.stdout.splitlines()) <= 22) == (1, True), run.stdout

    report = grown.json("check")
    added, whole = report["changes"]["added"]["operators"], grown.run("check", "--all").stdout
    assert len(added) > 20
    assert [name for name in added if name not in whole] == []
    estimate = report["estimate"]
    assert estimate["change"] == sum(estimate["causes"].values())
    assert estimate["change"] == sum(estimate["operators"].values())


def test_estimated_growth_is_held_to_its_limit_and_an_update_accepts_it(grown):
    change = grown.json("check")["estimate"]["change"]
    assert grown.run("check", "--max-estimated-growth", change).code == 0
    assert grown.run("check", "--max-estimated-growth", "100%").code == 0
    grown.write("opdeps.toml", f"[check]\nmax-estimated-growth = {change - 1}")
    failures = grown.json("check")["failures"]
    assert [(f["kind"], f["overshoot"]) for f in failures] == [("max-estimated-growth", 1)]
    assert grown.run("check", "--update").code == grown.run("check").code == 0


def test_an_operator_that_no_table_has_is_named_and_not_taken_for_free(grown):
    select(grown, {"ns::a": {"aten::relu": 10, "ns::big": 11}, "ns::big": {}})
    run = grown.run("check", "--max-estimated-growth", "1MiB")
    assert "There is no figure for ns::big, which that build lacks" in run.stdout
    report = grown.json("check", "--max-estimated-growth", "1MiB")
    assert (run.code, report["answer"], report["estimate"]["uncounted"]) == (
        1,
        "unknown",
        ["ns::big"],
    )


@pytest.mark.parametrize(
    ("before", "after", "options"),
    [
        ('dtypes = ["float32"]', 'dtypes = ["float32", "float16"]', "--dtypes float16,float32"),
        ('dtypes = ["float32"]', "", "none"),
        ('assume = ["no-dropout"]', "", "none"),
    ],
)
def test_wider_dtypes_and_fewer_assumptions_show_in_bytes(project, before, after, options):
    settings = (
        'roots = ["aten::dropout", "aten::add.Tensor"]\n{}\n[check]\nmax-estimated-growth = 0'
    )
    project.write("opdeps.toml", settings.format(before))
    assert project.run("check", "--update").code == project.run("check").code == 0
    project.write("opdeps.toml", settings.format(after))
    run = project.run("check")
    assert (run.code, f", and are {options}.\n" in run.stdout) == (1, True), run.stdout
    assert ("now keep more dtypes" in run.stdout) == ("dtypes" in before)


def test_a_baseline_without_options_does_not_hide_growth_behind_pruned_dtypes(project):
    project.write("opdeps.toml", 'roots = ["aten::add.Tensor"]\ndtypes = ["float32"]')
    project.run("check", "--update")
    path = project.root / "opdeps-baseline.json"
    operators = json.loads(path.read_text())["operators"]
    path.write_text(json.dumps({"format": "opdeps-baseline", "version": 1, "operators": operators}))
    project.write("opdeps.toml", 'roots = ["aten::add.Tensor", "aten::topk"]\ndtypes = ["float32"]')
    run = project.run("check", "--max-estimated-growth", "16KiB")
    assert (run.code, "records no options" in run.stderr) == (1, True)


def test_a_program_with_another_dtype_grows_an_executorch_build(project):
    project.run("select", PROGRAMS / "mobilenet.pte", "--runtime", "executorch-1.4.1")
    project.run("check", "--update")
    run = project.run("select", PROGRAMS / "mobilenet.pte", PROGRAMS / "half.pte", "--advice")
    assert re.search(r"Estimated size: about \d+ KiB, against 5.8 MiB .* ExecuTorch", run.stdout)
    assert re.search(r"Without the operator\n +\d+ KiB +1  aten::", run.stdout)
    assert re.search(r"Without the input\n.*mobilenet.pte.*\n.*half.pte", run.stdout)
    estimate = project.json("check")["estimate"]
    assert 0 < estimate["dtypes"] == estimate["change"] - sum(estimate["causes"].values())


def test_advice_ranks_roots_by_bytes_and_not_by_their_number_of_operators(project):
    run = project.run("select", "--root=aten::topk", "--root=aten::flatten.using_ints", "--advice")
    rows = re.findall(r"(\d+) KiB +(\d+)  (aten::\S+)", run.stdout)
    assert [name for _, _, name in rows] == ["aten::topk", "aten::flatten.using_ints"]
    assert int(rows[0][1]) < int(rows[1][1])
    assert re.search(r"\d+ KiB +--dtypes float32\n", run.stdout)


def test_github_gets_ten_annotations_with_the_costliest_first_and_a_count_of_the_rest(grown):
    names = ("abs", "acos", "asin", "atan", "ceil", "cos", "cosh", "erf", "exp", "floor", "topk")
    select(grown, {"ns::a": {f"aten::{name}": line for line, name in enumerate(names, 20)}})
    lines = grown.run("check", "--output-format", "github").stdout.splitlines()
    errors = [line for line in lines if line.startswith("::error")]
    assert len(errors) == 10
    assert "max-new-operators" in errors[0]
    assert "aten::topk" in errors[1]
    assert re.search(r"\d more errors did not fit", errors[-1])
    assert any(re.fullmatch(r"  And \d more causes \(--all lists them\).", line) for line in lines)


def test_the_recipe_comments_on_an_early_failure_and_warms_the_cache():
    (text,) = re.findall(r"```yaml\n(on:.*?)```", (REPOSITORY / "docs/ci.md").read_text(), re.S)
    workflow = yaml.safe_load(text)
    assert {"push", "pull_request"} <= workflow[True].keys()  # YAML reads `on` as true.
    checks = [s for s in workflow["jobs"]["size"]["steps"] if "opdeps@" in s.get("uses", "")]
    assert [step["with"]["comment"] for step in checks] == [True, True]


def test_why_answers_for_the_sources_as_a_failed_check_saw_them_and_verify_for_a_build(project):
    library = """
        Tensor run(const Tensor& x) {{ return x.{}(); }}
        TORCH_LIBRARY(ns, m) {{ m.def("run", run); }}
    """
    settings = f'sources = ["src"]\nmodels = ["model.txt"]\ntorch = "{STAND_IN_TORCH}"'
    project.write("opdeps.toml", settings)
    project.write("model.txt", "ns::run")
    project.source(library.format("neg"))
    assert project.run("check", "--update").code == 0
    for has_old_output in (False, True):
        if has_old_output:
            project.source(library.format("neg"))
            project.run("analyze")
            (project.root / "opdeps-out/selected_ops.yaml").rename(project.root / "shipped.yaml")
        project.source(library.format("erfinv"))
        assert project.run("check").code == 1
        run = project.run("why", "aten::erfinv")
        assert run.stdout.startswith("ns::run\n    src/ops.cpp:4  run\n"), run.stderr
        assert "opdeps analyze" not in run.stderr
        assert "say what the runtime was built from" in project.run("verify", "model.txt").stderr
    run = project.run("verify", "model.txt", "--selection", "shipped.yaml")
    assert "aten::erfinv is not selected (for ns::run)" in run.stdout


def test_why_starts_at_the_settings_models_when_nothing_has_been_selected(project):
    project.write("opdeps.toml", 'roots = ["aten::grid_sampler_2d"]')
    assert "is a root of the selection" in project.run("why", "aten::grid_sampler_2d").stdout
    chain = project.run("why", "aten::fill_.Scalar", "--from", "aten::empty.memory_format").stdout
    assert ("fill_empty_deterministic_\n" in chain, "(lambda)" in chain) == (True, False)
    assert "is left out of the selection" in project.run("why", "aten::topk").stdout
    assert not (project.root / "opdeps-out").exists()


def test_the_limits_that_are_not_set_are_named(grown):
    text = grown.run("check", "--max-new-operators", "99").stdout
    assert "Limits: max-new-operators 99. Not set: max-estimated-growth." in text


def test_the_primitive_operators_that_a_list_keeps_count_in_a_baseline_too(project):
    project.run("select", PROGRAMS / "mobilenet.pte", "-o", "exact.txt")
    project.run("select", PROGRAMS / "mobilenet.pte", "--root", "aten::relu.out", "-o", "list.txt")
    estimate = project.json("diff", "exact.txt", "list.txt")["estimate"]
    assert estimate["change"] > estimate["dtypes"] + sum(estimate["causes"].values()) + 4096
    project.run("check", "--selection", "list.txt", "--update")
    back = project.json("check", "--selection", "exact.txt")["estimate"]
    assert back["change"] == -estimate["change"]
