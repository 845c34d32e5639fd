"""Lists, settings and stored files, as people and their tools write them."""

import json
import lzma
import re

import graphs
import pytest

from opdeps.files import baseline, config, graph_store
from opdeps.runtimes import catalogue, reader
from opdeps.support.amount import Amount
from opdeps.support.errors import OpdepsError

NAMES = {"aten::add.Tensor", "aten::relu"}
ENCODINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
}
encodings = pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)


def names(tmp_path, data):
    (tmp_path / "ops.txt").write_bytes(data)
    return {str(root.name) for root in reader.read(tmp_path / "ops.txt").operators}


@pytest.mark.parametrize(
    "text",
    [
        "- aten::add.Tensor\n- aten::relu\n",
        "---\n# mine\n- aten::add.Tensor  # twice\n-\n- 'aten::relu'\n- aten::add.Tensor\n",
        "operators:\n  - aten::add.Tensor\n  - aten::relu\n",
        '[\n\t"aten::add.Tensor",\n\t"aten::relu"\n]',
        '{"aten::add.Tensor": 3, "aten::relu": 1}',
        "\n# mine\naten::add.Tensor \n\n  aten::relu // last\naten::relu",
        "aten::add.Tensor, aten::relu,\n",
        "* aten::add.Tensor\n* aten::relu\n",
        '```json\n// mine\n["aten::add.Tensor", "aten::relu"]\n```\n',
        '"aten::add.Tensor";"aten::relu"\n',
        "['aten::add.Tensor', 'aten::relu']\n",
        "{'aten::add.Tensor', 'aten::relu'}\n",
        "ops = ('aten::add.Tensor', 'aten::relu')\n",
        "dict_keys(['aten::add.Tensor', 'aten::relu'])\n",
        "[<OpOverload(op='aten.add', overload='Tensor')>, "
        "<OpOverload(op='aten.relu', overload='default')>]",
        "torch.ops.aten.add.Tensor\ntorch.ops.aten.relu.default\n",
        "aten.add.Tensor\naten::relu.default\n",
        "[\u201caten::add.Tensor\u201d,\xa0\u2018aten::relu\u2019]",
    ],
)
def test_every_form_of_a_list_gives_the_same_names(tmp_path, text):
    for encode in (str.encode, *ENCODINGS.values()):
        assert names(tmp_path, encode(text)) == NAMES


def test_a_list_may_have_a_latin_1_comment(tmp_path):
    assert names(tmp_path, "# café\n- aten::add.Tensor\n- aten::relu".encode("latin-1")) == NAMES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("aten::relu\nrelu6\n", "ops.txt:2: 'relu6' is not of the form"),
        ("- aten::relu\n- 3\n", "3 is not an operator's name"),
        ("- aten::relu\n- [", "is not valid YAML"),
        ("- 2025-13-01", "is not valid YAML"),
        ("operators: [aten::relu]\noperators: [aten::sin]", "ops.txt:2 has a second `operators`"),
        ("```aten::relu\naten::sin", "ops.txt:1"),
        ("# nothing\n", "names no operator"),
        ("- " * 100_000 + "a::b", "deeper than the limit of 50 levels"),
        (
            "- &a0 [x, x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "more than the limit of 1,000,000 values",
        ),
        ("# Format: opdeps-selection, version 2.\noperators: {}", "upgrade opdeps"),
        ("# Format: opdeps-op-deps, version 1.\n- name: a::b", "is an opdeps-op-deps file"),
    ],
    ids=range(11),
)
def test_a_bad_list_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(OpdepsError, match=re.escape(message)):
        names(tmp_path, text.encode())


@pytest.mark.parametrize("name", ["aten::softmax", "torch.ops.aten.softmax"])
def test_a_name_with_only_named_overloads_means_them_all_and_says_so(project, name):
    run = project.run("select", "--root", name)
    assert {"aten::softmax.int", "aten::softmax.int_out"} <= run.selected
    assert "aten::softmax stands for all of its" in run.stderr


def test_pythons_name_for_all_overloads_differs_from_its_default(project):
    assert "aten::sum.IntList_out" in project.run("select", "--root", "torch.ops.aten.sum").selected
    run = project.run("select", "--root", "torch.ops.aten.sum.default")
    assert "aten::sum" in run.selected
    assert "aten::sum.DimnameList_out" not in run.selected


def test_pythons_spelling_is_understood_by_why_and_forbid(project):
    project.run("select", "--root", "aten::mul.Scalar")
    project.run("check", "--update")
    assert "aten::mul.Scalar" in project.run("why", "torch.ops.aten.mul.Tensor").stdout
    assert project.run("check", "--forbid", "torch.ops.aten.mul.Tensor").code == 1


@encodings
def test_settings_baseline_and_graph_may_be_saved_on_windows(tmp_path, encode):
    (tmp_path / "opdeps.toml").write_bytes(encode('# é\njobs = 3\n[check]\nmax-growth = "1.5%"\n'))
    assert config.find(tmp_path).settings.jobs == 3
    path = tmp_path / "baseline.json"
    stored = {"format": "opdeps-baseline", "version": 1, "operators": dict.fromkeys(NAMES, "")}
    path.write_bytes(encode(json.dumps(stored, indent=1)))
    assert set(baseline.read(path, catalogue.VOCABULARY).selection.operators) == NAMES
    path = graphs.write(tmp_path, {"ns::é": {"aten::sin": 3}}) / "graph.json"
    graph = graph_store.read(path)
    path.write_bytes(encode(path.read_text()))
    assert graph_store.read(path) == graph


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('torch = "C:\\libtorch"', "write paths with /"),
        ("output = \u201cout\u201d", "use plain quotes"),
        ("max-growth = 0", "belongs under [check]"),
        ("[check]\nmodels = []", "belongs above the first [table]"),
        ('exclude = "build"', "write a list, as in ['build']"),
        ('output = "a\\u0000"', "has a NUL character"),
        ("flags = " + "[" * 10_000, "too deep"),
    ],
    ids=range(7),
)
def test_mistyped_settings_get_a_hint(tmp_path, text, message):
    (tmp_path / "opdeps.toml").write_text(text)
    with pytest.raises(OpdepsError, match=re.escape(message)):
        config.find(tmp_path)


@pytest.mark.parametrize(
    ("text", "size"),
    [("16 KiB", 16384), ("16kb", 16000), ("16K", 16384), ("1.5 %", 15), ("1,024 bytes", 1024)],
)
def test_sizes_are_read_as_written(text, size):
    assert Amount.parse(text, allow_percent=True).of(1000) == size


@pytest.mark.parametrize("text", ["1,5%", "1.5", "-1", "16 bits", ""])
def test_a_doubtful_size_is_not_guessed(text):
    with pytest.raises(ValueError, match="is not a size"):
        Amount.parse(text, allow_percent=True)


def test_all_that_is_written_has_a_format_version(project):
    project.write("src/a.cpp", "int main() {}\n")
    project.analyze("--root", "aten::relu")
    for form in ("list", "header"):
        project.run("select", "--root", "aten::relu", "--format", form)
    project.run("check", "--update", "--baseline", "opdeps-out/baseline.json")
    project.run("report", "-o", "opdeps-out/report.html")
    project.write("opdeps-out/graph.dot", project.run("export", "--format", "dot").stdout)
    files = list((project.root / "opdeps-out").iterdir())
    assert len(files) == 9
    for file in files:
        assert re.search(r'version"?:? ?\d', file.read_text()[:100]), file


def test_a_newer_or_cut_graph_is_refused(tmp_path):
    path = graphs.write(tmp_path, {"ns::a": {}}) / "graph.json"
    data = path.read_bytes()
    for changed, message in [
        (data.replace(b'"version":3', b'"version":4'), "upgrade opdeps"),
        (lzma.compress(data)[:-20], "not an intact opdeps graph"),
    ]:
        path.write_bytes(changed)
        with pytest.raises(OpdepsError, match=message):
            graph_store.read(path)
