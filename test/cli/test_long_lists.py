"""However many mistakes an input has, a message shows the first few, and counts the others."""

import pytest


def repeated(line):
    return "".join(map(line.format, range(1000)))


def assert_short(run, code, more="980 more"):
    output = run.stdout + run.stderr
    assert (run.code, more in output, len(output) < 10_000) == (code, True, True), output[:2000]


@pytest.mark.parametrize(("options", "code"), [((), 2), (("--format", "executorch"), 1)])
def test_unknown_names(project, options, code):
    project.write("names.txt", repeated("own::name{}\n"))
    assert_short(project.run("select", "names.txt", *options), code)


def test_unknown_settings(project):
    project.write("opdeps.toml", repeated("key{} = 1\n"))
    assert_short(project.run("check"), 2)


def test_forbidden_names_that_match_nothing(project):
    names = repeated('"own::name{}",')
    project.write("opdeps.toml", f'roots = ["aten::relu"]\n[check]\nforbid = [{names}]')
    assert_short(project.run("check", "--update"), 0)


def test_files_that_a_folder_has_besides_its_lists(project):
    for number in range(30):
        project.write(f"assets/{number}.md", "# Notes")
    project.write("assets/names.txt", "aten::relu")
    assert_short(project.run("ops", "assets"), 0, "and 10 more")


@pytest.mark.parametrize(
    ("line", "more"),
    [
        ("Unknown builtin op: own::a{}.\n", "950 more"),
        ("Missing operator: [2] own::a{}\n", "980 more"),
    ],
)
def test_failures_in_a_log(project, line, more):
    run = project.run("explain", project.write("crash.log", repeated(line)))
    assert (run.code, f"The log has {more} failures" in run.stdout) == (0, True)
