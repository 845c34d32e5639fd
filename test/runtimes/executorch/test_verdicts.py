"""Pass, fail or unknown: what `select` and `verify` say of programs that may not run."""

import shutil

import native
import pytest
from executorch_wheel import PROGRAMS, allowed_by
from harness import TESTS

from opdeps import api

pytestmark = pytest.mark.xdist_group("verdicts")
CASES = TESTS / "input_cases"
DELEGATED = CASES / "et-empty-list/delegated.pte"
FLOAT, HALF = (CASES / "verify-list-alone" / name for name in ("float.pte", "half.pte"))


def answers(project, *arguments):
    return [each["answer"] for each in project.json("verify", *arguments)["verdicts"]]


def test_the_calls_that_the_real_runtime_refuses_are_those_that_fail(project, exported):
    programs = sorted(set(exported.glob("*.pte")) - {exported / "external.pte"})
    project.run("select", *programs, "--root", "aten::_fft_r2c.out", "--allow-incomplete")
    real = ["fail" if each.with_suffix(".fails").exists() else "pass" for each in programs]
    assert (answers(project, *programs), real.count("pass")) == (real, 3)


def test_a_dtype_that_no_kernel_takes_stops_the_selection(project, exported):
    run = project.run("select", exported / "neg_complex.pte")
    assert (run.code, "aten::neg.out, at kernels/portable/cpu/op_neg.cpp" in run.stderr) == (
        1,
        True,
    )
    assert "refuses a call with complex64" in run.stderr


def test_a_call_that_only_the_optimized_kernel_refuses_rules_that_library_out(project, exported):
    program = exported / "log_softmax_double.pte"
    project.run("select", "--root", "aten::_log_softmax.out", "--format", "executorch")
    assert answers(project, program) == ["unknown"]
    run = project.run("select", program)
    assert (
        "set(OPDEPS_REFUSED_BY_OPTIMIZED [[the optimized kernel of"
        in (run.out / "selected_ops.cmake").read_text()
    )
    assert answers(project, program) == ["pass"]
    run = project.run("select", run.out / "selected_ops.txt", "--root", "llama::custom_sdpa.out")
    assert (run.code, "the programs need the optimized library, and" in run.stderr) == (1, True)


def test_weights_that_a_delegate_takes_from_another_file_are_mentioned(project, exported):
    assert ".ptd" in project.run("select", exported / "external.pte").stderr
    assert ".ptd" in project.run("verify", exported / "external.pte").stdout
    assert ".ptd" not in project.run("select", DELEGATED, PROGRAMS / "encoder_xnnpack.pte").stderr


def test_each_program_has_an_answer_for_each_build(project):
    for program, release in ((FLOAT, "v1"), (HALF, "v2")):
        project.run("select", program, "-o", f"{release}/ops.txt")
    # The kernel of the float16 program computes in float32, so its build runs both.
    builds = ("--selection", "v1/ops.txt", "--selection", "v2/ops.cmake")
    report = project.json("verify", FLOAT, HALF, DELEGATED, *builds)
    assert [(v["build"], v["answer"]) for v in report["verdicts"]] == [
        *(("v1/ops.txt", answer) for answer in ("pass", "fail", "unknown")),
        *(("v2/ops.cmake", answer) for answer in ("pass", "pass", "unknown")),
    ]
    assert (report["answer"], report["passed"]) == ("fail", False)
    (finding,) = report["verdicts"][2]["findings"]
    assert finding["part"] == {"kind": "backend", "name": "XnnpackBackend"}
    verdict = api.verify(HALF, [project.root / "v1/ops.txt", project.root / "v2/ops.txt"])
    assert (bool(verdict), verdict.answer, len(verdict.data["verdicts"])) == (False, "fail", 2)


def test_a_pass_says_so_if_it_covers_only_the_presence_of_a_backend(project):
    other = project.root / "other.pte"
    other.write_bytes(DELEGATED.read_bytes().replace(b"XnnpackBackend", b"NeutronBackend"))
    project.run("select", DELEGATED, other)
    run = project.run("verify", other)
    assert run.code == 0
    assert "NeutronBackend, that covers the backend's presence" in run.stdout
    assert "presence" not in project.run("verify", DELEGATED).stdout


BACKEND = """
namespace executorch::backends {
struct XnnpackBackend { virtual const char* name() { return "XnnpackBackend"; } } instance;
}
"""
KERNELS = 'const char* texts[] = {"", "aten::mul.out", "aten::sigmoid.out", %s};'
NO_CASE, LEFT_OUT = '"Unhandled dtype %s for %s"', '"dtype %d not selected for operator %s"'


@pytest.mark.parametrize(
    ("program", "source", "answer"),
    [
        (DELEGATED, KERNELS % "" + BACKEND, "pass"),
        (DELEGATED, KERNELS % '"XnnpackBackend"', "unknown"),
        (DELEGATED, KERNELS % "", "fail"),
        (HALF, KERNELS % NO_CASE, "pass"),
        (HALF, KERNELS % f"{NO_CASE}, {LEFT_OUT}", "unknown"),
        (HALF, KERNELS % "", "unknown"),
    ],
    ids=["backend", "its name", "neither", "every dtype", "some dtypes", "no logging"],
)
def test_a_binary_passes_only_on_what_it_shows(project, program, source, answer):
    native.call(
        "g++",
        "-shared",
        "-fPIC",
        "-s",
        project.write("app.cpp", source),
        "-o",
        project.root / "app.so",
    )
    assert answers(project, program, "--binary", "app.so") == [answer]


def test_an_archive_that_is_not_linked_yet_is_unknown(project):
    native.call("g++", "-c", project.write("app.cpp", KERNELS % "" + BACKEND), cwd=project.root)
    native.call("ar", "rc", "libapp.a", "app.o", cwd=project.root)
    assert answers(project, DELEGATED, "--binary", "libapp.a") == ["unknown"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("add.out", "aten::add.out"),
        ("_to_copy.out", "aten::_to_copy.out"),
        ("aten::add", "aten::add.Scalar_out,aten::add.out"),
        ("torch.ops.aten.neg", "aten::neg.out"),
        ("quantized_decomposed.add.out", "quantized_decomposed::add.out"),
        ("torchao::_embedding_4bit.out", "torchao::_embedding_4bit.out"),
        *(
            (name, "")
            for name in ("aten::add.Tensor", "my.out", "my::op.out", "preprocess::tile_crop.out")
        ),
    ],
)
def test_a_name_selects_its_kernels_or_stops_the_selection(project, name, expected):
    run = project.run("select", "--root", name, "--format", "executorch", "-o-")
    assert (run.code, run.stdout.strip()) == (0 if expected else 1, expected)


def test_the_header_keeps_every_case_of_a_tag_that_it_has_not_seen(project):
    header = project.run("select", FLOAT).out / "selected_op_variants.h"
    (allowed,) = allowed_by([header], ["sigmoid.out", "neg.out", "my_kernel"], project.root)
    assert {dtype for tag, dtype in allowed if tag != "my_kernel"} == {"Float"}
    assert len(allowed) == 11


def test_a_selection_that_is_extended_keeps_its_old_digest_of_a_changed_program(project):
    shutil.copyfile(FLOAT, project.root / "app.pte")
    project.run("select", "app.pte")
    shutil.copyfile(HALF, project.root / "app.pte")
    project.run("select", "opdeps-out/selected_ops.txt", PROGRAMS / "rand.pte")
    assert "app.pte has changed" in project.run("check", "--update").stdout
    project.run("select", "opdeps-out/selected_ops.txt", "app.pte")
    assert project.run("check", "--update").code == 0
