import pytest

from opdeps.files import config
from opdeps.support.errors import OpdepsError


def load(tmp_path, text):
    (tmp_path / "opdeps.toml").write_text(text)
    return config.find(tmp_path)


def test_all_mistakes_are_reported_together(tmp_path):
    with pytest.raises(OpdepsError) as error:
        load(tmp_path, 'exclud = []\njobs = 0\n[keys]\nkeep = "CUDA"\n[[resolve]]\nat = "a.cpp"')
    lines = str(error.value).splitlines()
    assert len(lines) == 4
    assert "exclud: unknown setting; did you mean exclude?" in lines[0]
    assert "resolve[0]: Object missing required field `calls`" in lines[3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("jobs = ", "not valid TOML"),
        ("keys = 3", "keys: expected a table"),
        ("[[resolve]]\ncalls = []", "say where"),
        ('[[resolve]]\nat = "a"\ncalls = ["sin"]', "namespace::name"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, text, message):
    with pytest.raises(OpdepsError, match=message):
        load(tmp_path, text)


def test_nearest_settings_win_and_paths_are_relative_to_them(tmp_path):
    (tmp_path / "inner/deeper").mkdir(parents=True)
    (tmp_path / "opdeps.toml").write_text("jobs = 1")
    (tmp_path / "inner/pyproject.toml").write_text('[tool.opdeps]\nbuild-dir = "out"')
    (tmp_path / "inner/deeper/pyproject.toml").write_text('[project]\ndependencies = ["opdeps"]')
    found = config.find(tmp_path / "inner/deeper")
    assert found.settings.jobs is None
    assert found.path(found.settings.build_dir) == tmp_path / "inner/out"


def test_each_command_warns_once_of_settings_that_are_ignored(project):
    project.source('TORCH_LIBRARY(audio, m) { m.def("f", [](Tensor x) { return x.sin(); }); }')
    project.write("opdeps.toml", 'sources = ["src"]')
    project.write("pyproject.toml", "[tool.opdeps]\njobs = 1")
    for command in (
        "check --update",
        "why aten::sin",
        "analyze",
        "analyze --shard 1/1",
        "select --root audio::f",
        "doctor",
        "cache dir",
    ):
        run = project.run(*command.split())
        assert (run.code, run.stderr.count("pyproject.toml is ignored")) == (0, 1), command


@pytest.mark.parametrize("text", ['[project]\ndependencies = ["opdeps"]', "opdeps = ["])
def test_a_pyproject_with_no_settings_to_read_gets_no_warning(tmp_path, text):
    (tmp_path / "pyproject.toml").write_text(text)
    assert load(tmp_path, "jobs = 1").warnings() == []
