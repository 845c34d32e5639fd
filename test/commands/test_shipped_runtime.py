"""`opdeps verify` and `opdeps explain`."""

import pytest
import yaml

FLAGS = {"is_root_operator": True, "is_used_for_training": False, "include_all_overloads": False}


@pytest.fixture
def ship(project):
    """Write the selection of some models to shipped.yaml, with changes."""

    def write(*models, without=(), flags=None, **settings):
        document = project.run("select", *models).load("selected_ops.yaml") | settings
        for name in without:
            del document["operators"][name]
        for name, changed in (flags or {}).items():
            document["operators"][name] = FLAGS | changed
        project.write("shipped.yaml", yaml.safe_dump(document))

    return write


def verify(project, model, *arguments):
    return project.run("verify", model, "--selection", "shipped.yaml", *arguments)


def test_model_runs_on_its_own_selection_and_a_new_one_does_not(project, saved, ship):
    ship(saved / "v8.ptl")
    assert "if the build is of torch-1.13.1" in verify(project, saved / "flat.ptl").stdout
    run = verify(project, saved / "flat.ptl", "--runtime", "torch-2.6.0")
    assert (run.code, "will run" in run.stdout) == (0, True)
    run = verify(project, saved / "quantized.ptl")
    assert run.code == 1
    assert "will not load:" in run.stdout
    assert "  quantized::linear_dynamic is not selected" in run.stdout


def test_missing_dependency_is_named_with_its_caller(project, saved, ship):
    ship(saved / "v8.ptl", without=["aten::convolution"])
    run = verify(project, saved / "v8.ptl")
    assert run.code == 1
    assert "may fail on some inputs" in run.stdout
    assert "aten::convolution is not selected (for aten::conv2d)" in run.stdout


def test_only_selective_operators_need_the_root_flag(project, saved, ship):
    mere = {"is_root_operator": False}
    ship(saved / "quantized.ptl", flags={"aten::copy_": mere})
    assert verify(project, saved / "quantized.ptl").code == 0
    ship(saved / "quantized.ptl", flags={"quantized::linear_dynamic": mere})
    assert "linear_dynamic is compiled out" in verify(project, saved / "quantized.ptl").stdout


def test_pruned_class_is_noticed_and_pruned_dtypes_are_unknown(project, saved, ship):
    ship(saved / "quantized.ptl", include_all_non_op_selectives=False)
    run = verify(project, saved / "quantized.ptl")
    assert "LinearPackedParamsBase is not in custom_classes" in run.stdout
    assert "prunes dtypes" in run.stdout


def test_operator_that_no_graph_knows_never_passes(project, ship):
    ship("--root", "aten::sin", flags={"my::op": {}})
    project.write("model.txt", "my::op\n")
    run = verify(project, "model.txt")
    assert (run.code, "cannot be verified" in run.stdout) == (1, True)


@pytest.mark.stand_in_torch
def test_own_operator_counts_only_if_listed_and_the_remedy_keeps_the_graph(project, ship):
    ship("--root", "aten::sin")
    project.source('TORCH_LIBRARY(ns, m) { m.def("op", [](Tensor x) { return x.erfinv(); }); }')
    project.analyze("-o", "own")
    project.write("model.txt", "ns::op\n")
    run = verify(project, "model.txt", "--graph", "own")
    assert "ns::op is not selected" in run.stdout
    project.run(*run.stdout.split("`")[1].split()[1:], "-o", "shipped.yaml")
    assert verify(project, "model.txt", "--graph", "own").code == 0


def test_executorch_program_is_checked_against_its_list(project, saved):
    project.write("shipped.yaml", "aten::add.out,aten::mul.out\n")
    run = verify(project, saved / "program.pte")
    assert run.code == 1
    assert run.stdout.splitlines()[1:3] == [
        "  aten::convolution.out is not selected",
        f"{saved}/program.pte cannot be verified:",
    ]
    assert "needs the backend XnnpackBackend, and shipped.yaml does not say" in run.stdout


def test_run_reports_what_the_profiler_sees_outside_the_selection(project, saved, ship):
    ship(saved / "bundled.ptl")
    run = verify(project, saved / "bundled.ptl", "--run")
    assert (run.code, "has them all" in run.stdout) == (0, True), run.stdout
    ship(saved / "v8.ptl", without=["aten::convolution"])
    run = verify(project, saved / "v8.ptl", "--run", "--input", "2x3x8x8")
    assert run.code == 1
    assert (
        "aten::convolution is not selected (called by aten::conv2d in a run on torch" in run.stdout
    )
    run = verify(project, saved / "v8.ptl", "--run")
    assert (run.code, "--input" in run.stderr) == (2, True)


@pytest.mark.parametrize(
    ("log", "fragments"),
    [
        (
            "E/JNI: Following ops cannot be found: [aten::erf, torchvision::nms]. Please",
            [
                "calls aten::erf, which",
                "`opdeps select ",
                "calls torchvision::nms",
                "custom operator",
            ],
        ),
        (
            "c10::Error: Could not find schema for aten::_convolution.\nException raised from",
            [
                "aten::_convolution is called",
                "  aten::conv2d\n",
                "Convolution.cpp:",
                "opdeps select",
            ],
        ),
        (
            "Could not find schema for aten::add.Tensor but we found an implementation; did you",
            ["its kernel is registered", "Chain: it is in v8.ptl"],
        ),
        ("Could not find schema for aten::digamma.", ["app's own C++", "--root aten::digamma"]),
        (
            r"Could not run \'aten::erf.out\' with arguments from the \'QuantizedCPU\' backend.",
            ["no kernel for QuantizedCPU", "no selection helps"],
        ),
        (
            "Could not run 'aten::relu' with arguments from the 'CPU' backend.",
            ["no kernel for CPU", "opdeps select"],
        ),
        ("dtype 'Double' not selected for kernel tag add_cpu", ["add_cpu", "without Double"]),
        (
            "Static dispatch does not support q_scale forCPU ",
            ["q_scale", "STATIC_DISPATCH_BACKEND"],
        ),
        ("PytorchStreamReader failed locating file bytecode.pkl", ["_save_for_lite_interpreter"]),
        ("Expected GenericDict but got Tuple", ["custom class"]),
    ],
)
def test_explain_names_cause_chain_and_fix(project, saved, log, fragments):
    project.write("crash.log", f"noise\n{log}\n{log}\n")
    run = project.run("explain", "crash.log", "--model", saved / "v8.ptl")
    assert run.code == 0
    assert [fragment for fragment in fragments if fragment not in run.stdout] == [], run.stdout
    assert run.stdout.count("Cause:") == run.stdout.count("Fix:") == (2 if "nms" in log else 1)


def test_explain_blames_the_build_when_the_selection_has_the_operator(project, saved, ship):
    ship(saved / "v8.ptl")
    project.write("crash.log", "Could not find schema for aten::convolution.")
    assert (
        "did not follow"
        in project.run("explain", "crash.log", "--selection", "shipped.yaml").stdout
    )
    project.write("crash.log", "Segmentation fault")
    assert project.run("explain", "crash.log").code == 1
