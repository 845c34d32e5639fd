"""Selecting inside XNNPACK, with the bundled tables."""

import json
import shutil

import native
import pytest
import xnnpack_programs as xnn
from executorch_wheel import PROGRAMS
from xnnpack_programs import ADD, FP16, FP32, QCINT8, QDINT8, QINT8, SIGMOID, SIN, Tensor

from opdeps.runtimes import catalogue
from opdeps.runtimes.executorch.backends.xnnpack import names, operations, table

VERSIONS = list(catalogue.family_named("executorch").graph_versions)
ENCODER = PROGRAMS / "encoder_xnnpack.pte"


@pytest.fixture
def app(project):
    project.write("opdeps.toml", 'runtime = "executorch-1.4.1"')
    for name, payload in [
        ("add", xnn.binary(ADD)),
        ("half_add", xnn.binary(ADD, FP16)),
        ("sin", xnn.unary(SIN)),
    ]:
        write(project, f"{name}.pte", payload)
    return project


def write(app, name, *payloads):
    (app.root / name).write_bytes(xnn.program(*payloads))
    return name


def kept(app, kind, *arguments):
    run = app.run("select", *arguments, "--format", "parts", "-o", "-")
    assert run.code == 0, run.stderr
    lines = (line.split("\t") for line in run.stdout.splitlines())
    return {name for each, name in lines if each == f"xnnpack-{kind}"}


def findings(app, *arguments):
    verdict = app.json("verify", *arguments)["verdicts"][0]
    return [(each["answer"], each["message"]) for each in verdict["findings"]]


def test_an_exported_program_keeps_its_own_families_for_every_cpu_and_no_others(app):
    assert {"XNNFullyConnected", "XNNSoftmax"} <= kept(app, "node", ENCODER)
    configs = kept(app, "config", ENCODER)
    assert {"f32_gemm", "f32_gemm_nr2", "pf32_gemm", "x32_pack_lh", "f32_rmax"} <= configs
    assert not [name for name in configs if "f16" in name or "q" in name.partition("_")[0]]
    assert not {"f32_dwconv", "f32_spmm", "f32_maxpool"} & configs


def test_every_method_counts(app):
    both = write(app, "both.pte", xnn.binary(ADD, FP16), xnn.unary(SIGMOID))
    assert kept(app, "operation", both) == {"XNNAdd(fp16,fp16)->fp16", "XNNSigmoid(fp32)->fp32"}
    assert {"f16_vadd", "f32_sigmoid"} <= (configs := kept(app, "config", both))
    assert not {"f32_vadd", "f16_sigmoid"} & configs


@pytest.mark.parametrize(
    ("payload", "needed", "unneeded"),
    [
        (xnn.binary(xnn.MULTIPLY), {"f32_vmul", "f32_sqr", "f32_clamp"}, {"f32_vadd", "f16_sqr"}),
        (xnn.unary(xnn.CLAMP), {"f32_clamp", "xx_copy"}, {"s8_clamp"}),
        (xnn.unary(SIGMOID, QINT8), {"x8_lut", "unary_reference"}, {"f32_sigmoid"}),
        (
            xnn.linear(QDINT8, xnn.QBINT4, FP32),
            {"qd8_f32_qb4w_gemm", "qdu8_f32_qb4w_gemm", "qp8_f32_qb4w_gemm", "qp8_pack_lh"},
            {"qd8_f32_qc8w_gemm", "qd8_f32_qc4w_gemm", "f32_gemm"},
        ),
        (xnn.linear(QINT8, QCINT8, QINT8), {"qs8_qc8w_gemm", "pqs8_qc8w_gemm"}, {"qu8_gemm"}),
    ],
    ids=["square", "needless clamp", "look-up table", "packed input", "packed int8"],
)
def test_what_the_optimiser_makes_of_a_node_is_kept(app, payload, needed, unneeded):
    configs = kept(app, "config", write(app, "model.pte", payload))
    assert (needed - configs, unneeded & configs) == (set(), set())


def test_a_tensor_that_the_loader_quantizes_adds_a_conversion(app):
    model = write(app, "old.pte", xnn.linear(Tensor(FP32, 1, QINT8), QCINT8, FP32))
    assert kept(app, "operation", model) == {
        "XNNConvert(fp32)->qdint8",
        "XNNFullyConnected(qdint8,qcint8)->fp32",
    }
    assert {"f32_to_qs8_cvt", "f32_rminmax", "qd8_f32_qc8w_gemm"} <= kept(app, "config", model)


@pytest.mark.parametrize(
    ("payload", "cause", "answer"),
    [
        (xnn.unary(200), "has no node with the tag 200", "fail"),
        (xnn.unary(SIGMOID, 99), "has no datatype 99", "fail"),
        (xnn.payload([FP32] * 6, [(xnn.ATTENTION, *range(6))]), "no handler", "fail"),
        (xnn.linear(xnn.BF16, QINT8, FP16), "refuses XNNFullyConnected(bf16,qint8)->fp16", "fail"),
        (xnn.unary(xnn.CLAMP, FP32, FP16), "whose datatypes differ", "unknown"),
        (xnn.payload([FP32] * 2, [(SIGMOID, 0, 1)], b"XN02"), "not XN00 or XN01", "unknown"),
        (xnn.unary(SIGMOID, Tensor(FP32, flags=0x800)), "a flag that is new", "unknown"),
        (xnn.unary(SIGMOID, Tensor(QINT8, quantization=9)), "quantization that is new", "unknown"),
    ],
    ids=["node", "datatype", "handler", "refused", "mixed", "format", "flag", "quantization"],
)
def test_what_is_not_understood_keeps_it_whole_and_never_passes(app, payload, cause, answer):
    run = app.run("select", "add.pte", write(app, "odd.pte", payload))
    assert (run.code, "XnnpackBackend stays whole" in run.stderr) == (0, True)
    assert cause in run.stderr
    assert "OPDEPS_XNNPACK" not in (app.root / "opdeps-out/selected_ops.cmake").read_text()
    assert app.run("verify", "sin.pte").code == 0
    assert app.json("verify", "odd.pte")["answer"] == answer


@pytest.mark.parametrize(
    ("payload", "code", "message"),
    [
        (xnn.binary(ADD)[:-24], 2, "cut short or damaged"),
        (xnn.payload([FP32], [(ADD, 0, 7, 0)]), 1, "names a tensor that it does not have"),
    ],
    ids=["cut short", "no such tensor"],
)
def test_a_damaged_delegate_is_refused(app, payload, code, message):
    run = app.run("select", write(app, "bad.pte", payload))
    assert (run.code, message in run.stderr, "bad.pte" in run.stderr) == (code, True, True)
    assert not (app.root / "opdeps-out").exists()


def test_verify_catches_a_dropped_node_and_a_dropped_datatype(app):
    app.run("select", "add.pte")
    assert findings(app, "add.pte") == []
    assert ("fail", "the xnnpack node XNNSin is not selected") in findings(app, "sin.pte")
    assert findings(app, "half_add.pte") == [
        ("fail", "the xnnpack operation XNNAdd(fp16,fp16)->fp16 is not selected")
    ]


def test_a_node_that_the_version_lacks_stops_select_and_fails_verify(app):
    old = ("--runtime", "executorch-1.0.1")
    run = app.run("select", "sin.pte", *old)
    assert (run.code, "ExecuTorch 1.0.1 has no node XNNSin" in run.stderr) == (1, True)
    app.run("select", "add.pte", "--with", "all-xnnpack", *old)
    assert findings(app, "sin.pte", *old) == [
        ("fail", "the XNNPACK backend of ExecuTorch 1.0.1 has no node XNNSin")
    ]


def test_a_selection_for_any_version_has_what_each_one_needs(app):
    each = [kept(app, "config", ENCODER, "--runtime", f"executorch-{v}") for v in VERSIONS[:-1]]
    assert kept(app, "config", ENCODER, "--runtime", "executorch-any") == set().union(*each)
    assert "f32_sine" in kept(app, "config", "sin.pte", "--runtime", "executorch-any")


def test_each_bundled_version_has_its_own_table_and_the_later_tags_are_named():
    for version in VERSIONS:
        graph = catalogue.BUNDLED[f"executorch-{version}"].bundled_graph(set())
        own, *others = table.STORE.of_graph(graph).tables
        assert not others
        assert own.version == version or (version, own.version) == ("1.3.0", "1.3.1")
        tags = {number: node.tag for number, node in enumerate(own.nodes, start=1)}
        assert all(tags.get(n, tag) == tag for n, tag in operations.LATER_TAGS.items())
        assert max(operations.LATER_TAGS) == len(tags | operations.LATER_TAGS)


def test_with_all_xnnpack_it_is_built_whole_even_before_any_program_needs_it(app):
    assert app.run("select", PROGRAMS / "rand.pte", "--with", "all-xnnpack").code == 0
    code = (app.root / "opdeps-out/selected_ops.cmake").read_text()
    assert ("OPTIONS EXECUTORCH_BUILD_XNNPACK" in code, "OPDEPS_XNNPACK" in code) == (True, False)
    assert "set(OPDEPS_WITH [[all-xnnpack]])" in code
    assert app.run("verify", "sin.pte", "half_add.pte").code == 0
    assert kept(app, "config", "opdeps-out/selected_ops.txt", "add.pte") == set()


def test_an_earlier_selection_is_extended_for_another_version(app):
    app.run("select", ENCODER, "--runtime", "executorch-1.1.0", "-o", "old/selected_ops.txt")
    assert kept(app, "config", "old/selected_ops.txt", "sin.pte") == kept(
        app, "config", ENCODER, "sin.pte"
    )


@pytest.mark.parametrize("names", [["ops.txt"], ["--root", "aten::relu.out"], ["old/ops.txt"]])
def test_names_of_operators_stand_for_programs_that_may_need_any_of_it(app, names):
    app.run("select", app.write("ops.txt", "aten::relu.out"), "-o", "old/ops.txt")
    assert "stays whole" not in app.run("select", *names).stderr
    assert "XnnpackBackend stays whole" in app.run("select", "add.pte", *names).stderr
    assert app.run("verify", "sin.pte").code == 0


def test_why_leads_from_a_node_to_a_config_with_files_and_lines(app):
    app.run("select", "add.pte")
    first, *steps, last = app.run("why", "f32_vadd").stdout.splitlines()
    assert (
        first == "The xnnpack config f32_vadd is for the xnnpack operation XNNAdd(fp32,fp32)->fp32:"
    )
    places = [step.split() for step in steps]
    assert places[0][1] == "defineAddNode"
    assert places[0][0].startswith("backends/xnnpack/runtime/XNNCompiler.cpp:")
    assert "XNNPACK/src/operators/binary-elementwise-nd.c:" in places[-1][0]
    assert last.endswith("is in add.pte.")


def test_why_says_that_a_config_is_dropped_or_stays_with_all_the_others(app):
    app.run("select", "add.pte")
    run = app.run("why", "f16_gemm")
    assert (run.code, run.stdout) == (
        1,
        "The selection does not keep the xnnpack config f16_gemm.\n",
    )
    app.run("select", "add.pte", "--with", "all-xnnpack")
    run = app.run("why", "f16_gemm")
    assert (run.code, "as it does every xnnpack config" in run.stdout) == (0, True)


def test_the_estimate_and_the_gate_count_what_a_program_adds(app):
    def change(*sides):
        estimate = app.json("diff", *sides)["estimate"]
        assert estimate["uncounted"] == []
        return estimate["change"]

    quantized = write(app, "linear.pte", xnn.binary(ADD), xnn.linear(QDINT8, QCINT8, FP32))
    app.run("select", "add.pte", "--with", "all-xnnpack", "-o", "whole/selected_ops.txt")
    assert 50_000 < change("add.pte", quantized) < 400_000
    assert 700_000 < change("add.pte", "whole/selected_ops.txt") < 1_300_000

    app.write("opdeps.toml", 'runtime = "executorch-1.4.1"\nmodels = ["model.pte"]')
    shutil.copyfile(app.root / "add.pte", app.root / "model.pte")
    assert app.run("check", "--update").code == app.run("check").code == 0
    assert (
        "f32_vadd"
        in json.loads((app.root / "opdeps-baseline.json").read_text())["parts"][names.CONFIG]
    )
    shutil.copyfile(app.root / "half_add.pte", app.root / "model.pte")
    run = app.run("check")
    assert (run.code, "f16_vadd" in run.stdout) == (1, True)


def test_the_gate_notices_that_the_settings_now_ask_for_all_of_it(app):
    settings = 'runtime = "executorch-1.4.1"\nmodels = ["add.pte"]\n'
    app.write("opdeps.toml", settings)
    app.run("select")
    check = ("check", "--selection", "opdeps-out/selected_ops.txt")
    assert app.run(*check, "--update").code == 0
    app.write("opdeps.toml", settings + 'with = ["all-xnnpack"]')
    run = app.run(*check)
    assert (run.code, "not made with --with all-xnnpack" in run.stdout) == (1, True)


@pytest.mark.parametrize(
    ("pruned", "answers"),
    [("", ["pass", "pass"]), (f"{names.LIST_START} XNNAdd(fp32,fp32)->fp32 ", ["pass", "fail"])],
    ids=["whole", "pruned"],
)
def test_a_binary_shows_which_operations_it_has(app, pruned, answers):
    texts = ("XnnpackBackend", "14XnnpackBackend", "executorch_prim::et_view.default", pruned)
    app.write("app.cpp", f"const char* texts[] = {{{json.dumps(texts)[1:-1]}}};")
    native.call("g++", "-shared", "-fPIC", "app.cpp", "-o", "app.so", cwd=app.root)
    report = app.json("verify", "add.pte", "half_add.pte", "--binary", "app.so")
    assert [each["answer"] for each in report["verdicts"]] == answers


def test_explain_names_the_part_and_does_not_blame_the_device(app):
    app.write(
        "crash.log",
        f"E executorch:stubs.cpp:10] {names.LACKS} operation XNNAdd(fp16,fp16)->fp16\n"
        "E executorch:XNNPACKBackend.cpp:144] XNNCompiler::compileModel failed: 0x10\n"
        "E executorch:method.cpp:132] Init failed for backend XnnpackBackend: 0x10\n",
    )
    assert app.run("explain", "crash.log", "--model", "half_add.pte").stdout.splitlines() == [
        "The build of XnnpackBackend lacks the xnnpack operation XNNAdd(fp16,fp16)->fp16.",
        "Build again from `opdeps select half_add.pte`.",
        "For programs that come after the build, select with `--with all-xnnpack`.",
    ]
