"""What the commands say about ExecuTorch's programs, selections and logs."""

import json
import os
import shutil
import subprocess

import pytest
from executorch_wheel import COMPILER, PROGRAMS
from harness import TESTS

from opdeps import api
from opdeps.runtimes.executorch import installation


@pytest.fixture
def app(project):
    for program in PROGRAMS.glob("*.pte"):
        shutil.copyfile(program, project.root / program.name)
    return project


def test_the_version_is_the_named_one_else_the_wheels(app):
    run = app.run("select", "rand.pte")
    assert ("ExecuTorch 1.4.1" in run.stdout, run.stderr) == (True, "")
    app.write("opdeps.toml", 'runtime = "executorch-1.2.0"')
    assert "ExecuTorch 1.2.0" in app.run("select", "rand.pte").stdout
    run = app.run("select", "rand.pte", "--runtime", "executorch-1.3.0")
    assert (
        run.stderr,
        "for executorch-1.3.0." in (run.out / "selected_ops.cmake").read_text(),
    ) == ("", True)
    # The build's own record wins over the setting, which is about the project as it is now.
    assert app.run("verify", "rand.pte", "--selection", "opdeps-out/selected_ops.txt").code == 0


def test_with_no_sign_of_a_version_the_selection_suits_every_bundled_one(app, monkeypatch):
    monkeypatch.setattr(installation, "installed", lambda: None)
    programs = ("half.pte", "dynamic_shapes.pte", "quantized.pte", "encoder.pte")
    run = app.run("select", *programs)
    assert "--runtime executorch-1.4.1 would save " in run.stderr
    assert "for executorch-any." in (run.out / "selected_ops.cmake").read_text()
    assert app.run("verify", *programs).code == 0
    for version in ("1.0.1", "1.4.0"):
        assert app.run("verify", *programs, "--runtime", f"executorch-{version}").code == 0
    app.run("select", "adaptive_pool.pte")
    run = app.run("verify", "adaptive_pool.pte")
    assert (run.code, "if the build is of executorch-1.0.1: " in run.stdout) == (1, True)


def test_a_version_that_opdeps_has_not_seen_gets_no_selection_and_no_pass(app):
    unseen = ("--runtime", "executorch-1.6.0")
    run = app.run("select", "rand.pte", *unseen)
    assert (run.code, "name your checkout" in run.stderr, run.out.exists()) == (1, True, False)
    run = app.run("select", "rand.pte", *unseen, "--allow-incomplete")
    assert "for executorch-1.6.0: INCOMPLETE" in (run.out / "selected_ops.cmake").read_text()
    assert app.json("verify", "rand.pte")["answer"] == "unknown"
    assert app.run("diff", "rand.pte", "rand.pte", "--exit-code", *unseen).code == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("torch-2.6.0", "is PyTorch, and the input is for ExecuTorch"),
        ("executorhc-1.4.1", "did you mean executorch-1.4.1"),
        (".", "not a runtime's name, checkout or graph"),
    ],
)
def test_a_wrong_runtime_is_refused(app, name, message):
    run = app.run("select", "rand.pte", "--runtime", name)
    assert (run.code, message in run.stderr) == (2, True), run.stderr


def test_every_listed_runtime_is_a_graph(app):
    names = [line.split()[0] for line in app.run("runtimes").stdout.splitlines()]
    names = [name for name in names if name.startswith("executorch-")]
    assert names[0] == "executorch-1.4.1"
    added = api.diff(names[-2], names[0]).added
    assert "aten::bitwise_left_shift.Tensor_out" in added


def test_a_file_of_the_users_is_never_replaced_by_a_companion(app):
    mine = app.write("ops.cmake", "set(MINE 1)")
    run = app.run("select", "rand.pte", "-o", "ops.txt")
    assert (run.code, mine.read_text(), (app.root / "ops.txt").exists()) == (
        2,
        "set(MINE 1)",
        False,
    )
    assert app.run("select", "rand.pte", "-o", "other.cmake").code == 2
    assert app.run("select", "rand.pte", "-o", "/dev/null").code == 0


def test_the_files_are_the_same_wherever_the_project_is(app):
    app.run("select", "half.pte", "quantized.pte")
    texts = {file.name: file.read_text() for file in (app.root / "opdeps-out").iterdir()}
    assert len(texts) == 4
    assert not any(str(app.root) in text for text in texts.values())


@pytest.mark.parametrize(
    ("selected", "program", "expected"),
    [
        ("mobilenet", "half", "aten::sigmoid.out is not selected"),
        ("mobilenet", "quantized", "quantized_decomposed::quantize_per_tensor.out is not selected"),
        ("encoder", "encoder_xnnpack", "XnnpackBackend is not turned on"),
        ("rand", "dynamic_shapes", "aten::sym_size.int is not selected"),
        ("mobilenet", "half", "aten::addmm.out for float16 is compiled out of the switch at"),
    ],
)
def test_verify_names_what_our_build_lacks(app, selected, program, expected):
    app.run("select", f"{selected}.pte")
    selection = ("--selection", "opdeps-out/selected_ops.txt")
    assert app.run("verify", f"{selected}.pte", *selection).code == 0
    run = app.run("verify", f"{program}.pte", *selection)
    assert (run.code, expected in run.stdout) == (1, True), run.stdout
    assert app.run(*run.stdout.split("`")[1].split()[1:]).code == 0
    assert app.run("verify", f"{selected}.pte", f"{program}.pte", *selection).code == 0


def test_the_empty_list_of_a_delegated_program_has_its_record_too(app):
    program = TESTS / "input_cases/et-empty-list/delegated.pte"
    selection = ("--selection", app.run("select", program).out / "selected_ops.txt")
    run = app.run("verify", program, *selection)
    assert (run.code, run.stderr) == (0, "")


def test_a_programs_name_may_be_any_bytes(app):
    name = os.fsdecode(b'a], ["\xff\n.pte')
    (app.root / "rand.pte").rename(app.root / name)
    selection = ("--selection", app.run("select", name).out / "selected_ops.txt")
    assert app.run("verify", name, *selection).code == 0


def test_a_plain_list_keeps_every_dtype_and_every_primitive_operator(app):
    app.write("names.txt", app.run("select", "dynamic_shapes.pte", "-o-").stdout)
    run = app.run("select", "names.txt", "--root", "torch.ops.aten.neg", "--format", "executorch")
    assert "keep all their dtypes" in run.stderr
    assert "aten::neg.out" in (run.out / "selected_ops.txt").read_text()
    selection = ("--selection", run.out / "selected_ops.cmake")
    assert app.run("verify", "dynamic_shapes.pte", *selection).code == 0


def test_an_earlier_selection_passes_on_its_version_and_only_for_that_its_dtypes(app):
    app.run("select", "rand.pte", "-o", "old.txt", "--runtime", "executorch-1.2.0")
    assert "2 dtype cases, for ExecuTorch 1.2.0" in app.run("select", "old.txt").stdout
    run = app.run("select", "old.txt", "--runtime", "executorch-1.4.1")
    assert "old.txt keep all their dtypes" in run.stderr


def test_a_list_that_was_edited_no_longer_has_the_record_beside_it(app):
    app.run("select", "rand.pte", "-o", "ops.txt")
    app.write("ops.txt", "aten::gt.Scalar_out")
    run = app.run("verify", "long_above_half.pte", "--selection", "ops.txt")
    assert (run.code, "has no CMake file beside it that agrees" in run.stdout) == (1, True)
    app.write("by_hand.yaml", "- aten::gt.Scalar_out")
    run = app.run("verify", "long_above_half.pte", "--selection", "by_hand.yaml")
    assert (run.code, run.stdout) == (0, "long_above_half.pte has every operator that it needs.\n")


def test_a_damaged_or_newer_record_is_refused(app):
    header = app.run("select", "rand.pte").out / "selected_op_variants.h"
    text = header.read_text()
    for damaged, message in (
        (text[:-20], "is damaged"),
        (text.replace("Type::Float", "Type::Half"), "checksum"),
        (text.replace('"Float"', '"Half"'), "checksum"),
        (text.replace('"version": 2', '"version": 3'), "upgrade"),
    ):
        header.write_text(damaged)
        run = app.run("verify", "rand.pte", "--selection", header)
        assert (run.code, message in run.stderr) == (2, True)
    header.write_bytes(text.replace("\n", " \r\n").encode("utf-16"))
    assert app.run("verify", "rand.pte", "--selection", header).code == 0


def test_executorchs_own_dtype_build_is_known_to_abort_on_a_computed_dtype(app):
    selection = {
        "operators": {"aten::gt.Scalar_out": {"is_root_operator": True}},
        "et_kernel_metadata": {"aten::gt.Scalar_out": ["v1/4;0|11;0|11;0"]},
    }
    pasted = f"```json\n{json.dumps(selection, indent=2)}\n```".replace(" ", "\xa0")
    app.write("selected_operators.yaml", pasted)
    run = app.run("verify", "long_above_half.pte", "--selection", "selected_operators.yaml")
    assert (run.code, "for float32 aborts in ExecuTorch's own dtype build" in run.stdout) == (
        1,
        True,
    )


@pytest.mark.parametrize(("program", "code"), [("rand", 1), ("mobilenet", 0)])
def test_a_renamed_tag_aborts_in_that_build_only_where_its_source_has_the_check(app, program, code):
    names = api.ops(app.root / f"{program}.pte")
    selection = {"operators": {name: {"is_root_operator": True} for name in names}}
    selection["et_kernel_metadata"] = {name: ["v1/6;0|6;0"] for name in names}
    app.write("selected_operators.yaml", json.dumps(selection))
    run = app.run("verify", f"{program}.pte", "--selection", "selected_operators.yaml")
    assert run.code == code, run.stdout


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ("dtype '4' not selected for operator op_embedding.out", "aten::embedding.out switches on"),
        ("dtype '6' not selected for operator operator()", "aten::acos.out switches on in.dtype"),
        ("Unhandled dtype Bool for mm.out", "no case for bool"),
        (
            "KernelCall failed at instruction 0:3 in operator aten::mm.out: 0x12",
            "kernel of aten::mm.out ran",
        ),
        (
            "Missing operator: [2] quantized_decomposed::add.out",
            "EXECUTORCH_BUILD_KERNELS_QUANTIZED",
        ),
        ("Re-registering aten::add.out, from NOT_SUPPORTED", "portable, optimized"),
        (
            "The total number of kernels to be registered is larger than the limit 33. 28 kernels "
            "are already registered and we're trying to register another 19 kernels.",
            "-DMAX_KERNEL_NUM=47",
        ),
        ("Backend CoreMLBackend is not available.", "is linked, but cannot run"),
        ("RuntimeError: Failed to load method forward, error: 0x:14", "is OperatorMissing"),
        ("Kernel registration failed with error 21, see error log", "table holds"),
        ("[ExecuTorch Error 0x20] Resource not found", "its backend"),
        ("0x14\r\n", "is OperatorMissing"),
    ],
)
def test_explain_knows_each_message_and_code(log, expected):
    assert expected in "\n".join(api.explain(log.encode("utf-16")).lines)


def test_another_programs_error_code_is_not_taken_for_executorchs():
    assert not api.explain(b"curl: failed with error 22")


def test_a_bare_code_with_the_program_and_selection_names_the_operator(app):
    app.run("select", "rand.pte")
    app.write("log", "load_method returned 0x14")
    run = app.run(
        "explain", "log", "--model", "half.pte", "--selection", "opdeps-out/selected_ops.txt"
    )
    assert "aten::sigmoid.out is not selected" in run.stdout


def test_diff_check_and_report_show_dtype_changes(app):
    assert (
        "aten::addmm.out now keeps float16" in app.run("diff", "mobilenet.pte", "half.pte").stdout
    )
    app.write("opdeps.toml", 'models = ["app.pte"]')
    shutil.copyfile(app.root / "mobilenet.pte", app.root / "app.pte")
    assert app.run("check", "--update").code == 0
    assert "No operator differs" in app.run("check").stdout
    shutil.copyfile(app.root / "half.pte", app.root / "app.pte")
    added = app.json("check")["changes"]["added"]["dtypes"]
    assert ("addmm.out", "float16") in [(each["tag"], each["dtype"]) for each in added]
    assert "now keeps" in (app.run("report").out / "report.html").read_text()
    app.run("select", "mobilenet.pte", "-o", "shipped/ops.txt")
    assert app.run("check", "--selection", "shipped/ops.txt").code == 1


TABLE = """
#include <executorch/runtime/kernel/operator_registry.h>
using namespace executorch::runtime;
template <int Size> void kernel(KernelRuntimeContext&, Span<EValue*> stack) {
  static const char data[Size] = {1};
  __builtin_printf("%s", data + stack.size());
}
static Kernel table[] = {
  Kernel("aten::rand.out", kernel<1000>), Kernel("aten::neg.out", kernel<9000>)
};
static auto done = register_kernels({table, 2});
"""


@pytest.mark.parametrize("optimisation", ["-O0", "-Os"])
def test_size_has_operator_rows_and_notices_a_build_that_ignored_the_selection(app, optimisation):
    flags = [optimisation, "-shared", "-fPIC", "-fvisibility=hidden", "-s", "-o", "app.so"]
    subprocess.run([*COMPILER, *flags, app.write("table.cpp", TABLE)], cwd=app.root, check=True)
    rows = {
        row["name"]: row["bytes"] for row in app.json("size", "app.so")["binaries"][0]["operators"]
    }
    assert (rows["aten::rand.out"] // 1000, rows["aten::neg.out"] // 1000) == (1, 9)
    app.run("select", "rand.pte")
    assert (
        "ignored that selection or used another: aten::neg.out" in app.run("size", "app.so").stderr
    )


def test_files_whose_names_are_not_utf8_can_be_gated(app):
    name = os.fsdecode(b"caf\xe9.pte")
    shutil.copyfile(app.root / "half.pte", app.root / name)
    for command in (("select", name), ("check", "--update"), ("check",)):
        run = app.run(*command)
        assert run.code == 0, run.stderr
