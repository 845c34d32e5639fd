"""Slips on the command line cost no file, and give no false comfort."""

import json
import shutil
import subprocess
import sys

import pytest


@pytest.fixture
def model(project, saved):
    return shutil.copy(sorted(saved.glob("*.ptl"))[0], project.root / "model.ptl")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("select --root aten::sin -o model.ptl", "is a model"),
        ("select model.ptl -o opdeps-baseline.json", "is an opdeps-baseline file"),
        ("select kept.yaml --format header -o kept.yaml", "is one of the inputs"),
        ("select model.ptl -o folder/", "is a folder"),
        ("check --summary opdeps-baseline.json", "is an opdeps-baseline file"),
        ("check --update --baseline model.ptl", "is not an opdeps baseline"),
        ("check --forbid at::relu", "did you mean aten::relu"),
        ("select aten::relu", "goes after --root"),
        ("analyze model.ptl", "with --model"),
        ("analyze . -DA", "flags go after `--`"),
        ("analyze . -- -DA --model model.ptl", "put it before `--`"),
    ],
)
def test_a_slip_is_named_and_changes_no_file(project, model, command, message):
    def files():
        return {file: file.read_bytes() for file in project.root.rglob("*") if file.is_file()}

    project.run("select", model)
    project.run("check", "--update")
    shutil.copy(project.root / "opdeps-out/selected_ops.yaml", project.root / "kept.yaml")
    before, run = files(), project.run(*command.split())
    assert (run.code, message in run.stderr) == (2, True), run.stderr
    assert files() == before


def test_nothing_is_selected_before_the_sources_are_analysed(project, model):
    project.write("opdeps.toml", 'sources = ["src"]')
    run = project.run("select", model)
    assert (run.code, "run `opdeps analyze` first" in run.stderr) == (2, True)


@pytest.mark.parametrize("setting", ['with = ["quantized-inputs"]', 'dtypes = ["float16"]'])
def test_a_committed_selection_must_follow_the_settings(project, setting):
    settings = 'roots = ["aten::add.Tensor"]\n{}\n[check]\nselection = "shipped.yaml"'
    project.write("opdeps.toml", settings.format(""))
    project.run("select", "-o", "shipped.yaml", "--dtypes", "float32", "--assume", "inference")
    assert project.run("check", "--update").code == 0
    project.write("opdeps.toml", settings.format(setting))
    run = project.run("check")
    assert (run.code, "no longer suits" in run.stdout) == (1, True)


def test_a_limit_on_size_is_not_dropped_for_want_of_a_binary(project):
    project.write("opdeps.toml", 'roots = ["aten::sin"]\n[check]\nmax-size = "1 KiB"')
    assert project.run("check", "--update", "--no-binaries").code == 0
    run = project.run("check")
    assert (run.code, "no binary to measure" in run.stderr) == (2, True)


def test_a_source_in_a_new_folder_outdates_the_graph(project):
    project.write("src/old/a.cpp", "")
    project.analyze()
    project.write("src/notes/a.txt", "")
    assert project.run("check", "--update").code == 0
    project.write("src/notes/deep/b.cpp", "")
    run = project.run("check")
    assert (run.code, "src has changed" in run.stdout) == (1, True)


def configure(root, flag):
    entry = {"directory": str(root / "build"), "file": str(root / "src/a.cpp")}
    entry["arguments"] = ["c++", flag, "@flags.rsp", "-c", entry["file"]]
    (root / "build/compile_commands.json").write_text(json.dumps([entry]))


@pytest.fixture
def configured(project):
    project.write("src/a.cpp", "")
    project.write("build/flags.rsp", "-DA")
    configure(project.root, "-DB")
    assert project.analyze().code == 0
    assert project.run("check", "--update").code == 0
    return project


def test_other_flags_outdate_the_graph(configured):
    configure(configured.root, "-DC")
    run = configured.run("check")
    assert (run.code, "compile_commands.json has changed" in run.stdout) == (1, True)
    configure(configured.root, "-DB")
    configured.write("build/flags.rsp", "-DC")
    assert "build/flags.rsp changed since" in configured.run("why", "aten::sin").stderr


def test_only_settings_of_the_analysis_outdate_the_graph(configured):
    configured.write("opdeps.toml", "jobs = 1\n[check]\nmax-new-operators = 3")
    assert configured.run("check").code == 0
    for setting in ('flags = ["-DC"]', '[keys]\nkeep = ["CUDA"]'):
        configured.write("opdeps.toml", setting)
        run = configured.run("check")
        assert (run.code, "opdeps.toml has changed" in run.stdout) == (1, True)
        configured.analyze()
        assert configured.run("check").code == 0


def test_a_graph_outlasts_a_move_and_a_cleaned_build(configured, tmp_path_factory):
    configured.root = shutil.copytree(configured.root, tmp_path_factory.mktemp("moved") / "app")
    configure(configured.root, "-DB")
    assert configured.run("check").code == 0
    shutil.rmtree(configured.root / "build")
    assert configured.run("check").code == 0


def test_a_closed_pipe_is_not_taken_for_a_finding():
    command = [sys.executable, "-m", "opdeps", "export", "2.6.0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
