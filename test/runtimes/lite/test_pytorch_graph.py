"""The bundled graphs of PyTorch, against what those versions were seen to do."""

import pytest
import yaml
from harness import REPOSITORY, TESTS, Project

from opdeps.core import selection_options
from opdeps.core.graph import solve
from opdeps.core.graph.model import open_way
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.files import graph_store
from opdeps.runtimes import catalogue
from opdeps.runtimes.lite import other_versions, releases

RULES = catalogue.DEFAULT.graph_rules
OBSERVED = TESTS / "observed"


def exported_edges(project, version):
    entries = yaml.load(project.run("export", f"torch-{version}").stdout, yaml.CSafeLoader)
    assert not any(entry.get("unresolved") for entry in entries)
    return {e["name"]: {d["name"] for d in e.get("depends", [])} for e in entries}


@pytest.fixture(scope="module")
def edges(tmp_path_factory, cache_dir):
    return exported_edges(Project(tmp_path_factory.mktemp("export"), cache_dir), "2.6.0")


@pytest.mark.parametrize("version", ["1.13.1", "2.6.0"])
def test_it_has_every_observed_edge(project, version):
    lines = (OBSERVED / f"edges-{version}.tsv").read_text().splitlines()[1:]
    pairs, edges = [line.split("\t")[:2] for line in lines], exported_edges(project, version)
    assert len(pairs) > 2000
    assert [(a, b) for a, b in pairs if b not in edges.get(a, ())] == []


@pytest.mark.parametrize(
    "model", sorted(OBSERVED.glob("apps/*/*.ptl")), ids=lambda f: f"{f.parent.name}-{f.stem}"
)
def test_selection_has_all_that_an_app_ran_on_its_version(project, model):
    run = project.run("select", model, "--runtime", f"torch-{model.parent.name}")
    assert (run.code, run.stderr) == (0, "")
    observed = yaml.safe_load(model.with_suffix(".yaml").read_text())["observed"]
    assert set(observed) - run.selected == set()


@pytest.mark.parametrize("version", releases.SOURCES)
def test_each_graph_is_complete_and_has_its_own_outline(version):
    graph = graph_store.read(catalogue.BUNDLED[f"torch-{version}"].graph_file)
    assert (graph.complete, graph.torch_version) == (True, version)
    outline = graph_store.encode(graph_store.read(releases.outline_file(version)))
    assert graph_store.encode(other_versions.outline(graph)) == outline
    # The loader, and the `contiguous` that PyTorch's Android binding calls on each output.
    assert {"aten::set_.source_Storage", "aten::contiguous"} <= graph.nodes["__BASE__"].edges.keys()


def test_the_bundled_graphs_are_small():
    files = (REPOSITORY / "opdeps/runtimes").glob("*/data/*.xz")
    assert 0 < sum(file.stat().st_size for file in files) < 5_000_000


@pytest.mark.parametrize("file", sorted(OBSERVED.glob("models/*.yaml")), ids=lambda f: f.stem)
def test_selection_has_all_that_a_model_was_seen_to_run(project, file):
    model = yaml.safe_load(file.read_text())
    project.write("roots.yaml", yaml.safe_dump(model["roots"]))
    run = project.run("select", "roots.yaml")
    assert run.code == 0
    assert {*model["roots"], *model["observed"]} - run.selected == set()
    assert len(run.selected) < 2.6 * len({*model["roots"], *model["observed"]})


@pytest.mark.parametrize("version", ["1.13.1", "2.6.0"])
def test_no_observed_edge_is_behind_a_condition_that_was_off(version):
    graph = OperatorGraph(
        graph_store.read(catalogue.BUNDLED[f"torch-{version}"].graph_file, symbols=()), RULES
    )
    lines = (OBSERVED / f"edges-{version}.tsv").read_text().splitlines()
    rows = [line.split("\t") for line in lines]
    dense = RULES.stated_by(selection_options.NO_OPTIONS)
    closed = [
        (caller, callee)
        for caller, callee, _, inputs, _ in rows[1:]
        for given in [dense if inputs == "dense" else dense | {"quantized": ""}]
        if not open_way(graph.nodes[caller].ways(callee), RULES.off(given))
        and callee not in solve.solve(graph, [caller], given).callers
    ]
    assert closed == []


@pytest.mark.parametrize(
    ("caller", "callee"),
    [
        ("aten::Int.Tensor", "aten::item"),  # The JIT's registry.
        ("aten::Bool.Tensor", "aten::item"),  # A promoted operator.
        ("aten::add.Tensor", "aten::as_strided_"),  # A structured kernel's TensorIterator.
        ("aten::lstm.input", "aten::sigmoid_"),  # A virtual method of a class template.
        ("quantized::conv2d.new", "aten::_empty_affine_quantized"),  # Packed parameters.
        ("prepacked::conv2d_clamp_run", "aten::contiguous"),  # XNNPACK.
        ("__torch__.torch.classes.quantized.LinearPackedParamsBase", "aten::q_scale"),
        ("__torch__.torch.classes.xnnpack.Conv2dOpContext", "aten::contiguous"),
        ("__BASE__", "aten::set_.source_Storage"),  # The loaders.
        ("__BASE__", "aten::_empty_per_channel_affine_quantized"),
        ("__BASE__", "aten::clone"),  # The conjugate and negative fallbacks.
    ],
)
def test_it_covers_each_kind_of_kernel(edges, caller, callee):
    assert callee in edges[caller]


def test_classes_that_a_model_does_not_use_are_not_in_base():
    base = graph_store.read(catalogue.DEFAULT.graph_file).nodes["__BASE__"]
    files = {step.file for chain in base.edges.values() for step in chain}
    assert [file for file in files if "xnnpack" in file or "fbgemm_utils" in file] == []


def test_it_is_small_complete_and_for_both_targets():
    graph = graph_store.read(catalogue.DEFAULT.graph_file)
    assert catalogue.DEFAULT.graph_file.stat().st_size < 3_000_000
    assert (graph.complete, graph.targets) == (True, ["arm64", "x86-64"])
    schemas = [
        name
        for name, node in graph.nodes.items()
        if any(kernel.file.endswith("RegisterSchema.cpp") for kernel in node.kernels)
    ]
    assert len(schemas) == 3145


def test_why_goes_down_to_cpp_frames(project):
    run = project.run("why", "aten::_convolution", "--from", "aten::conv2d")
    assert [line for line in run.stdout.splitlines() if not line.startswith(" ")] == [
        "aten::conv2d",
        "-> aten::convolution",
        "-> aten::_convolution",
    ]
    assert "<torch>/aten/src/ATen/native/Convolution.cpp:" in run.stdout
    assert "aten::conv2d is registered at" in project.run("why", "aten::conv2d").stdout


def test_headers_of_another_version_get_one_warning_that_lists_what_is_lacking(project):
    project.source(
        """
        #include <ATen/ops/hash_tensor.h>
        namespace at { TORCH_API Tensor added_later(const Tensor&); }
        TORCH_LIBRARY(ns, m) {
          m.def("op", [](Tensor x) { return at::hash_tensor(at::added_later(x.contiguous())); });
        }
        """
    )
    run = project.analyze("--allow-incomplete")
    assert run.code == 0
    assert run.stderr.count("--torch-graph") == 1
    assert "2.13.0" in run.stderr
    assert "cannot load them, since it lacks: aten::hash_tensor, at::added_later" in run.stderr
    assert {"aten::hash_tensor", "aten::contiguous", "aten::copy_"} <= run.selected
    assert "Closed for PyTorch (any" in (run.out / "selected_ops.yaml").read_text()
