"""`check` and `diff` by model: the rows, lost delegation, file sizes and annotations."""

import html
import json
import re
import shutil

import cmarkgfm
import graphs
import pytest
from harness import TESTS

CASES, PROGRAMS = TESTS / "input_cases", TESTS / "runtimes/executorch/programs"
DELEGATION, APPS = TESTS / "commands/delegation", TESTS / "observed/apps/1.13.1"
BASELINE = "opdeps-baseline.json"
ENCODER, DELEGATED_ENCODER = PROGRAMS / "encoder.pte", PROGRAMS / "encoder_xnnpack.pte"
FLOAT = CASES / "verify-list-alone/float.pte"


def put(project, **files):
    """Replace the models. Each keyword is a file's name without its extension."""
    shutil.rmtree(project.root / "models", ignore_errors=True)
    (project.root / "models").mkdir()
    for name, source in files.items():
        shutil.copyfile(source, project.root / "models" / f"{name}{source.suffix}")


def record(project, **files):
    runtime = "torch-1.13.1" if next(iter(files.values())).suffix == ".ptl" else "executorch-1.4.1"
    project.write("opdeps.toml", f'models = ["models"]\nruntime = "{runtime}"')
    put(project, **files)
    assert project.run("check", "--update").code == 0


def by_name(report):
    return {each["path"].removeprefix("models/"): each for each in report["models"]}


def change_of(entry):
    return entry["estimate"]["change"] if entry["estimate"] else 0


def comment(project, *arguments):
    markdown = project.run(*arguments or ["check"], "--output-format", "markdown").stdout
    unsafe = cmarkgfm.cmark.Options.CMARK_OPT_UNSAFE
    return cmarkgfm.markdown_to_html_with_extensions(markdown, unsafe, ["table", "autolink"])


def rows(page):
    cells = (re.findall("<td.*?>(.*?)</td>", row) for row in page.split("<tr>"))
    plain = ([html.unescape(re.sub("</?code>", "", cell)) for cell in row] for row in cells)
    return {row[0]: row[1:] for row in plain if row}


def annotations(project, *arguments):
    run = project.run(*arguments, "--output-format", "github", GITHUB_WORKSPACE=str(project.root))
    return re.findall(r"^::(error|warning|notice) (?:file=([^,]*))?", run.stdout, re.MULTILINE)


@pytest.mark.parametrize(
    ("kept", "gone", "first", "second"),
    [
        (FLOAT, PROGRAMS / "lstm.pte", DELEGATION / "vulkan.pte", PROGRAMS / "mixed.pte"),
        tuple(APPS / f"{n}.ptl" for n in ("matcher", "listener_gru", "segmenter", "detector")),
    ],
    ids=["executorch", "lite"],
)
def test_each_model_has_a_row_and_the_rows_add_up(project, kept, gone, first, second):
    record(project, kept=kept, gone=gone)
    put(project, kept=kept, first=first, second=second)
    report = project.json("check")
    models = {name.partition(".")[0]: each for name, each in by_name(report).items()}
    statuses = {name: each["status"] for name, each in models.items()}
    assert statuses == {"first": "new", "second": "new", "kept": "unchanged", "gone": "removed"}
    assert sum(map(change_of, models.values())) == report["estimate"]["change"]
    assert change_of(models["gone"]) < change_of(models["kept"]) == 0 < change_of(models["second"])
    for side in ("added", "removed"):
        listed = [name for each in models.values() for name in each["changes"][side]["operators"]]
        assert sorted(listed) == report["changes"][side]["operators"]

    page = comment(project)
    total = sum(each.stat().st_size for each in (kept, first, second))
    growth = total - kept.stat().st_size - gone.stat().st_size
    assert rows(page)["Total"][-2:] == [f"{total:,}", f"{growth:+,}"]
    assert page.count("<details><summary><code>models/") == 3
    in_view = page[: page.index("<details>")] + page[page.rindex("</details>") :]
    assert in_view.count("<li>") <= 4
    assert "operator()" not in page


def test_code_that_two_new_models_share_counts_once_and_both_are_blamed(project):
    record(project, kept=FLOAT)
    put(project, kept=FLOAT, a=ENCODER, b=ENCODER)
    models = by_name(project.json("check"))
    assert change_of(models["a.pte"]) == models["b.pte"]["alone"] > change_of(models["b.pte"]) == 0
    assert "By itself it would add about +" in project.run("check").stdout
    assert {("error", f"models/{n}.pte") for n in "ab"} <= set(annotations(project, "check"))


def test_a_backend_that_stays_whole_counts_for_the_model_that_causes_it(project):
    unreadable = project.root / "unreadable.pte"
    unreadable.write_bytes(DELEGATED_ENCODER.read_bytes().replace(b"XN01", b"XN77"))
    for before, now, sign in ((FLOAT, unreadable, 1), (unreadable, FLOAT, -1)):
        record(project, kept=DELEGATION / "xnnpack.pte", net=before)
        put(project, kept=DELEGATION / "xnnpack.pte", net=now)
        report = project.json("check")
        assert change_of(by_name(report)["net.pte"]) == report["estimate"]["change"]
        assert report["estimate"]["change"] * sign > 100_000


def test_a_new_call_in_the_sources_stays_in_view_beside_a_new_model(project):
    first, second = APPS / "matcher.ptl", APPS / "segmenter.ptl"
    select = ("select", "models", "--root", "ns::a")
    put(project, kept=first)
    graphs.write(project.root / "opdeps-out", {"ns::a": {}})
    project.run(*select)
    project.run("check", "--update")
    put(project, kept=first, new=second)
    graphs.write(project.root / "opdeps-out", {"ns::a": {"aten::erfinv": 20}})
    project.run(*select)
    page = comment(project)
    assert list(rows(page)) == ["models/new.ptl", "models/kept.ptl", "Other changes", "Total"]
    assert "src/ops.cpp:20" in page.partition("<h3>Also added</h3>")[2]
    assert ("error", "src/ops.cpp") in annotations(project, "check")


@pytest.mark.parametrize("names", [("detector", "static_int8"), ("static_int8", "detector")])
def test_what_only_two_models_together_need_counts_for_the_later_one(project, names):
    first, second = (APPS / f"{name}_optimized.ptl" for name in names)
    record(project, first=first)
    put(project, first=first, second=second)
    report = project.json("check")
    added = by_name(report)["second.ptl"]["changes"]["added"]["operators"]
    assert added == report["changes"]["added"]["operators"]


def test_a_new_setting_is_not_put_down_to_a_model(project):
    record(project, net=DELEGATION / "xnnpack.pte")
    with (project.root / "opdeps.toml").open("a") as settings:
        settings.write('\nwith = ["all-vulkan"]')
    put(project, net=DELEGATION / "xnnpack_but_tanh.pte")
    report = project.json("check")
    assert change_of(by_name(report)["net.pte"]) < 100_000 < report["estimate"]["change"]


@pytest.mark.parametrize(
    ("old", "new", "kind", "words"),
    [
        (DELEGATED_ENCODER, ENCODER, "lost", "lost its delegation to XnnpackBackend."),
        ("xnnpack", "xnnpack_but_sigmoid", "moved-to-cpu", "now run aten::sigmoid.out."),
        ("xnnpack", "xnnpack_but_tanh", "moved-to-cpu", "from XnnpackBackend to the CPU."),
        ("vulkan", "vulkan_but_tanh", "moved-to-cpu", "from VulkanBackend to the CPU."),
        ("vulkan", "xnnpack", "moved-to-backend", "from VulkanBackend to XnnpackBackend."),
        (APPS / "reader_optimized.ptl", APPS / "reader.ptl", "lost", "its delegation to XNNPACK."),
    ],
)
def test_lost_delegation_is_said_even_if_the_selection_is_the_same(project, old, new, kind, words):
    old, new = (
        DELEGATION / f"{each}.pte" if isinstance(each, str) else each for each in (old, new)
    )
    record(project, net=old, a=old, b=new)
    put(project, net=new, a=old, b=new)
    report = project.json("check")
    assert (report["passed"], report["estimate"]) == (True, None)
    assert by_name(report)[f"net{new.suffix}"]["delegation"]["kind"] == kind
    assert annotations(project, "check").count(("warning", f"models/net{new.suffix}")) == 1
    assert words in project.run("check").stdout
    assert words in project.run("diff", old, new).stdout


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (ENCODER, DELEGATED_ENCODER),
        (DELEGATION / "xnnpack_but_sigmoid.pte", DELEGATION / "xnnpack.pte"),
        (DELEGATED_ENCODER, DELEGATION / "xnnpack.pte"),
        (FLOAT, ENCODER),
    ],
    ids=["gained", "more delegated", "smaller", "never delegated"],
)
def test_no_other_change_is_called_a_loss_of_delegation(project, old, new):
    assert project.json("diff", old, new)["models"][0]["delegation"] is None


def test_work_is_not_said_to_have_left_a_delegate_that_cannot_be_read(project):
    larger = project.root / "larger.pte"
    opaque = (b"\x0e\0\0\0XnnpackBackend", b"\x0d\0\0\0CoreMLBackend\0")
    larger.write_bytes((DELEGATION / "xnnpack_but_tanh.pte").read_bytes().replace(*opaque))
    smaller = project.root / "smaller.pte"
    smaller.write_bytes((DELEGATION / "xnnpack.pte").read_bytes().replace(*opaque))
    assert project.json("diff", smaller, larger)["models"][0]["delegation"]["kind"] == "more-on-cpu"


def test_a_model_is_followed_to_its_new_name(project):
    record(project, a=FLOAT, encoder_v1=DELEGATED_ENCODER, lstm=PROGRAMS / "lstm.pte")
    put(project, b=FLOAT, encoder_v2=ENCODER, half=PROGRAMS / "half.pte")
    found = {n: (m["status"], m["old_path"]) for n, m in by_name(project.json("check")).items()}
    assert found == {
        "b.pte": ("renamed", "models/a.pte"),
        "encoder_v2.pte": ("changed", "models/encoder_v1.pte"),
        "half.pte": ("new", None),
        "lstm.pte": ("removed", None),
    }


def test_a_file_counts_with_its_external_weights_and_an_array_without_its_text(project):
    external, header = CASES / "select-external-weights/m.pte", CASES / "et-c-header/model_pte.h"
    (model,) = project.json("diff", external, header)["models"]
    assert model["old"]["bytes"] == sum(f.stat().st_size for f in external.parent.glob("m.pt?"))
    assert model["new"]["bytes"] == len(re.findall(r"0x\w\w\b", header.read_text()))


def test_a_baseline_without_models_claims_nothing_of_their_past(project):
    record(project, kept=FLOAT)
    stored = json.loads((project.root / BASELINE).read_text())
    del stored["models"]
    (project.root / BASELINE).write_text(json.dumps(stored))
    run = project.run("check")
    assert (run.code, "records no models" in run.stderr) == (0, True)
    put(project, kept=FLOAT, net=ENCODER)
    row = rows(comment(project))["models/net.pte"]
    assert (row[0], row[2][:7], row[-1]) == ("needs new parts", "about +", "not known")


def test_the_baseline_holds_wherever_the_check_is_run(project):
    record(project, net=FLOAT)
    before = (project.root / BASELINE).read_text()
    inner = type(project)(project.root / "models", project.cache_dir)
    assert "No model has changed." in inner.run("check").stdout
    assert inner.run("check", "--update").code == 0
    assert (project.root / BASELINE).read_text() == before


def test_two_baselines_are_compared_by_model(project):
    record(project, kept=FLOAT, net=DELEGATED_ENCODER)
    shutil.copyfile(project.root / BASELINE, project.root / "old.json")
    record(project, kept=FLOAT, net=ENCODER)
    row = rows(comment(project, "diff", "old.json", BASELINE))["models/net.pte"]
    assert (row[0], row[2][:7]) == ("lost its delegation", "about -")


def test_every_annotation_names_a_file_however_many_there_are(project):
    record(project, kept=FLOAT)
    put(project, **{f"net{number}": ENCODER for number in range(60)})
    project.write("models/notes.md", "Only a note.")
    found = annotations(project, "check", "--forbid", "own::nothing")
    assert {level for level, _ in found} == {"error", "warning"}
    assert all((project.root / file).is_file() for _, file in found)
    assert list(rows(comment(project)))[-2:] == ["11 more", "Total"]


def test_a_models_name_stays_text(project):
    name = "<img src=x> @me #1 `a|b` *c*,\n::error::&amp;"
    record(project, **{name: DELEGATED_ENCODER})
    put(project, **{name: ENCODER})
    page = comment(project)
    shown = f"models/{name}.pte".replace("\n", "\\n")
    spans = list(map(html.unescape, re.findall("<code>(.*?)</code>", page)))
    assert spans.count(shown) == 3  # Its row, its lost delegation and its fold.
    assert not re.search(r"<(img|a|em)\b|@me", re.sub("<code>.*?</code>", "", page))
    assert "\n::error::" not in project.run("check", "--output-format", "github").stdout
