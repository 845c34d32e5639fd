"""`select --format parts`: one line for each kept part, for either runtime."""

from harness import TESTS

DELEGATED = TESTS / "input_cases/et-empty-list/delegated.pte"
HALF = TESTS / "input_cases/verify-list-alone/half.pte"


def parts_of(run):
    assert run.code == 0
    assert run.stdout.splitlines() == sorted(run.stdout.splitlines())
    return [tuple(line.split("\t")) for line in run.stdout.splitlines()]


def test_it_lists_the_parts_of_executorch_programs(project):
    arguments = ("--runtime", "executorch-1.4.1", "--format", "parts", "-o", "-")
    parts = parts_of(project.run("select", DELEGATED, HALF, *arguments))
    assert ("backend", "XnnpackBackend") in parts
    operators = project.run("select", HALF, *arguments[:2], "-o", "-").stdout.strip().split(",")
    assert [name for kind, name in parts if kind == "operator"] == operators
    assert any(kind == "dtype-case" and name.endswith(" Half") for kind, name in parts)


def test_it_lists_the_operators_that_the_lite_interpreter_keeps(project):
    arguments = ("select", "--root", "aten::linear", "--runtime", "torch-2.6.0", "-o", "-")
    parts = parts_of(project.run(*arguments, "--format", "parts"))
    listed = project.run(*arguments, "--format", "list").stdout
    operators = [name for kind, name in parts if kind == "operator"]
    assert "aten::addmm" in operators
    assert all(name.partition(".")[0] in listed for name in operators)


def test_it_replaces_its_own_file_and_no_other(project):
    arguments = ("select", HALF, "--runtime", "executorch-1.4.1", "--format", "parts", "-o")
    assert project.run(*arguments, "parts.tsv").code == 0
    assert project.run(*arguments, "parts.tsv").code == 0
    notes = project.write("notes.tsv", "milk\tsugar, and bread\nMy own notes.\n")
    assert project.run(*arguments, notes).code == 2
    assert notes.read_text().startswith("milk")
