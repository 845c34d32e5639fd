"""The manual's links, options and examples match the product."""

import re
import subprocess
import sys

import click
import pytest
from harness import REPOSITORY

from opdeps.cli import main
from opdeps.files import config

README = REPOSITORY / "README.md"
DOCS = sorted(REPOSITORY.glob("docs/**/*.md"))
PAGES = [README, REPOSITORY / "CHANGELOG.md", *DOCS, *sorted(REPOSITORY.glob("test/**/README.md"))]
COMMANDS = (REPOSITORY / "docs/reference/commands.md").read_text()
PYTHON_API = (REPOSITORY / "docs/reference/python-api.md").read_text()
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def flags_of(name):
    options = (each for each in main.commands[name].params if isinstance(each, click.Option))
    return [set(option.opts) for option in options]


@pages
def test_every_link_leads_to_one_place(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        assert not anchor or anchors(target).count(anchor) == 1, (path, anchor)


def test_the_readme_leads_to_every_page():
    linked = {REPOSITORY / path for path in re.findall(r"\]\(([^):#]+)\)", README.read_text())}
    assert set(DOCS) <= linked


@pages
def test_every_command_line_has_real_options(page):
    for name, rest in re.findall(
        r"(?:^    |`|- )opdeps ([a-z][a-z-]+)([^`#\n]*)", page.read_text(), re.M
    ):
        used = re.findall(r"(?<![\w-])--?[a-z][a-z-]*", rest.partition(" -- ")[0])
        assert set(used) <= set().union(*flags_of(name)), (name, rest)


@pytest.mark.parametrize("name", main.commands)
def test_the_reference_has_every_option(name):
    section = COMMANDS.partition(f"\n## {name}\n")[2].partition("\n#")[0]
    section = section.replace("[APP OPTIONS]", "--assume --with --dtypes")
    section = section.replace("[OUTPUT]", "--output-format --summary")
    assert section
    words = set(re.findall(r"--?[a-z][a-z-]*", section))
    assert [flags for flags in flags_of(name) if not flags & words] == []


def test_the_settings_in_the_manual_load(tmp_path):
    examples = [block for page in PAGES for block in blocks(page.read_text(), "toml")]
    assert examples
    for example in examples:
        (tmp_path / "opdeps.toml").write_text(example)
        assert config.find(tmp_path).settings != config.Settings()


def test_the_python_example_runs(project, monkeypatch):
    monkeypatch.setenv("OPDEPS_CACHE_DIR", str(project.cache_dir))
    (project.root / "examples").symlink_to(REPOSITORY / "examples")
    (example,) = blocks(PYTHON_API, "python")
    command = [sys.executable, "-c", example]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert "audio::spectrogram -> aten::hann_window" in done.stdout, done.stderr
    assert "aten::hann_window" in (project.root / "selected_ops.yaml").read_text()
