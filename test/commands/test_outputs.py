"""The files and answers that users read, on the example project."""

import json
import re

import pytest
import yaml
from harness import REPOSITORY, Project

EXAMPLE = REPOSITORY / "examples/audio_ops"


@pytest.fixture(scope="module")
def demo(tmp_path_factory, cache_dir):
    project = Project(tmp_path_factory.mktemp("demo"), cache_dir)
    project.result = project.run("analyze", EXAMPLE / "src")
    assert project.result.code == 0, project.result.stderr
    return project


def test_torchgen_reads_the_selection_as_exact_overloads(demo):
    from torchgen.selective_build.selector import SelectiveBuilder

    selector = SelectiveBuilder.from_yaml_path(str(demo.result.out / "selected_ops.yaml"))
    for name in ("audio::log_mel", "aten::mul.Tensor", "aten::hann_window", "aten::div.Scalar"):
        assert selector.is_operator_selected(name)
        assert selector.is_root_operator(name)
        assert not selector.is_operator_selected_for_training(name)
    assert not selector.is_operator_selected("aten::hann_window.out")
    assert not any(operator.include_all_overloads for operator in selector.operators.values())
    assert selector.include_all_non_op_selectives


def test_empty_selection_is_still_one_that_torchgen_reads(project):
    from torchgen.selective_build.selector import SelectiveBuilder

    project.write("src/a.cpp", "int main() {}\n")
    selector = SelectiveBuilder.from_yaml_path(str(project.analyze().out / "selected_ops.yaml"))
    assert not selector.is_operator_selected("aten::sin")


def test_edges_are_direct_calls_only(demo):
    edges = demo.result.edges
    assert "audio::spectrogram" in edges["audio::log_mel"]
    assert "aten::hann_window" in edges["audio::spectrogram"] - edges["audio::log_mel"]
    assert edges["audio::preemphasis"] == {"aten::roll", "aten::sub.Tensor"}


def test_why_gives_a_true_file_and_line_for_each_hop(demo):
    lines = demo.run("why", "aten::hann_window", "--from", "audio::log_mel").stdout.splitlines()
    operators = [line for line in lines if not line.startswith(" ")]
    assert operators == ["audio::log_mel", "-> audio::spectrogram", "-> aten::hann_window"]
    ours = [re.match(r"    (src/\S+):(\d+)", line) for line in lines]
    texts = [(EXAMPLE / m[1]).read_text().splitlines()[int(m[2]) - 1] for m in ours if m]
    assert '"audio::spectrogram"' in texts[0]
    assert "at::hann_window(size)" in texts[-1]


def test_why_explains_roots_registrations_and_bare_names(demo):
    assert demo.run("why", "aten::div.Scalar").stdout.startswith("__ROOT__")
    assert "for Meta (not in this build)" in demo.run("why", "audio::preemphasis").stdout
    assert "-> aten::sub.Tensor" in demo.run("why", "aten::sub").stdout


def test_why_without_a_chain_is_a_finding_and_a_typo_an_error(demo):
    assert demo.run("why", "aten::hann_window", "--from", "audio::preemphasis").code == 1
    run = demo.run("why", "aten::han_window")
    assert run.code == 2
    assert "did you mean aten::hann_window" in run.stderr


def test_export_writes_op_deps_and_dot(demo):
    exported = demo.run("export", "opdeps-out/graph.json").stdout
    assert yaml.safe_load(exported) == demo.result.load("op_deps.yaml")
    dot = demo.run("export", "opdeps-out", "--format", "dot").stdout
    assert '"audio::log_mel" -> "audio::spectrogram";' in dot


def test_graph_names_no_absolute_path(demo):
    graph = json.loads((demo.result.out / "graph.json").read_text())
    assert graph["version"] == 3
    assert not [step for step in graph["steps"] if step[1].startswith(("/", ".."))]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-40], "not an intact opdeps graph"),
        (lambda text: text.replace('"version":3', '"version":99'), "upgrade opdeps"),
        (lambda text: text.replace("opdeps-graph", "other"), "not an opdeps graph"),
        (lambda text: text[: text.index('"steps"')] + '"steps":[]}', "not an intact opdeps graph"),
    ],
)
def test_damaged_graph_is_refused_with_the_reason(demo, project, damage, message):
    project.write("graph.json", damage((demo.result.out / "graph.json").read_text()))
    run = project.run("export", "graph.json")
    assert run.code == 2
    assert message in run.stderr
