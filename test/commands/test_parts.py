"""The gate on backends, kernel libraries and dtypes, and on a selection that was saved earlier."""

import json
import shutil

import pytest
from harness import TESTS

CASES, PROGRAMS = TESTS / "input_cases", TESTS / "runtimes/executorch/programs"
XNNPACK = (CASES / "et-empty-list/delegated.pte").read_bytes()
FLOAT, HALF = (CASES / "verify-list-alone" / name for name in ("float.pte", "half.pte"))
APPS = TESTS / "observed/apps/2.6.0"


def delegated_to(backend):
    """The XNNPACK program, with another name of 13 letters for its backend."""
    return XNNPACK.replace(b"\x0e\0\0\0XnnpackBackend", b"\x0d\0\0\0%s\0" % backend.encode())


def kinds(report):
    return [failure["kind"] for failure in report["failures"]]


@pytest.fixture
def app(project):
    project.write("opdeps.toml", 'models = ["models"]')
    (project.root / "models").mkdir()
    shutil.copyfile(FLOAT, project.root / "models/float.pte")
    (project.root / "models/net.pte").write_bytes(XNNPACK)
    assert project.run("check", "--update").code == 0
    return project


def test_a_move_to_another_backend_counts_with_its_bytes(app):
    baseline = json.loads((app.root / "opdeps-baseline.json").read_text())
    assert baseline["parts"]["backend"] == {"XnnpackBackend": "in net.pte"}
    (app.root / "models/net.pte").write_bytes(delegated_to("VulkanBackend"))
    for limit in ([], ["--max-new-operators", "9"]):
        assert set(kinds(app.json("check", *limit))) == {"new-parts"}
    report = app.json("check", "--max-estimated-growth", "1MiB")
    assert (kinds(report), report["answer"]) == (["max-estimated-growth"], "fail")
    assert report["estimate"]["change"] > 6_000_000
    assert app.run("check", "--max-estimated-growth", "20MiB").code == 0
    run = app.run("diff", "opdeps-baseline.json", "models/net.pte", "--exit-code")
    assert "MiB, because every vulkan shader is now kept" in run.stdout
    assert "KiB, because the backend VulkanBackend is new, in net.pte" in run.stdout
    assert "The backend XnnpackBackend is gone" in run.stdout


def test_a_backend_with_no_figure_is_never_taken_for_free(app):
    (app.root / "models/net.pte").write_bytes(delegated_to("CoreMLBackend"))
    report = app.json("check", "--max-estimated-growth", "100MiB")
    assert (kinds(report), report["answer"]) == (["unmeasured"], "unknown")
    for command in ("check", "select"):
        text = app.run(command).stdout
        assert "Estimated size: not known" in text
        assert "There is no figure for CoreMLBackend" in text


def test_a_new_kernel_library_is_a_part_too(app):
    shutil.copy(PROGRAMS / "quantized.pte", app.root / "models")
    report = app.json("check", "--max-new-operators", "99")
    assert [part["name"] for part in report["changes"]["added"]["parts"]] == ["quantized"]
    assert set(kinds(report)) == {"new-parts"}


def test_a_limit_on_operators_covers_their_own_dtypes_but_not_more_for_old_ones(app):
    shutil.copy(PROGRAMS / "rand.pte", app.root / "models")
    assert kinds(app.json("check")) == ["max-new-operators"]
    assert app.run("check", "--max-new-operators", "2").code == 0
    shutil.copy(HALF, app.root / "models")
    assert "now also keep float16" in app.run("check", "--max-new-operators", "2").stdout
    assert app.run("check", "--max-estimated-growth", "1MiB").code == 0


def test_more_dtypes_for_the_lite_interpreter_fail_by_default(project):
    select = ("select", "--root", "aten::neg", "--runtime", "torch-1.13.1")
    project.run(*select, "--dtypes", "float32")
    project.run("check", "--update")
    project.run(*select, "--dtypes", "float32,float16")
    assert kinds(project.json("check")) == ["new-parts"]


@pytest.mark.parametrize(
    ("first", "second", "version", "other_version"),
    [
        (FLOAT, HALF, "executorch-1.4.1", "executorch-1.2.0"),
        (APPS / "matcher.ptl", APPS / "segmenter.ptl", "torch-2.6.0", "torch-2.4.0"),
    ],
    ids=["executorch", "lite"],
)
def test_a_saved_selection_is_held_to_its_models_by_content_and_to_its_version(
    project, first, second, version, other_version
):
    model = project.root / "models/app"
    model.parent.mkdir()
    shutil.copyfile(first, model)
    project.run("select", "models", "--runtime", version)
    assert project.run("check", "--update").code == 0
    model.touch()
    project.write("models/notes.md", "Only a note.")
    assert project.run("check").code == 0
    assert (
        f"the project for {other_version}"
        in project.run("check", "--runtime", other_version).stdout
    )

    shutil.copyfile(second, project.root / "models/new")
    assert "models/new is new" in project.run("check").stdout
    (project.root / "models/new").replace(model)
    assert "models/app has changed" in project.run("check", "--update").stdout
    model.unlink()
    assert kinds(project.json("check")) == ["outdated"]

    shutil.copyfile(first, model)
    project.run("select", "models", "--runtime", other_version)
    assert "unmatched" in kinds(project.json("check"))


def test_a_list_behind_a_saved_selection_may_be_saved_anew_but_not_changed(project):
    project.write("ops.txt", "aten::neg\naten::sin\n")
    project.run("select", "ops.txt")
    project.run("check", "--update")
    (project.root / "ops.txt").write_bytes(b"aten::sin\r\naten::neg\r\n")
    assert project.run("check").code == 0
    project.write("ops.txt", "aten::neg\naten::cos\n")
    assert "ops.txt has changed" in project.run("check").stdout
