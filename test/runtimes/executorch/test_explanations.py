"""What `explain` makes of the logs that apps really print."""

import io

import pytest
from executorch_wheel import PROGRAMS

from opdeps import api
from opdeps.files import logs

MISSING = "method.cpp:819] Missing operator: [7] {}"
ON_APPLE = '\nError Domain=org.pytorch.executorch.error Code=20 "Operator missing"'


def explained(log, **arguments):
    return "\n".join(api.explain(log.encode(), runtime="executorch-1.4.1", **arguments).lines)


@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("Load failed:20", "OperatorMissing"),
        ("Load failed: 34", "AccessFailed"),
        ("Execution of method forward failed with status 0x12", "InvalidArgument"),
        ("[ExecuTorch Error 0x23] Invalid program: No details provided", "InvalidProgram"),
        ("org.pytorch.executorch.ExecutorchRuntimeException: Operator missing", "OperatorMissing"),
        ('Error Domain=org.pytorch.executorch.error Code=32 "Resource not found"', "NotFound"),
        ("ExecuTorchError.delegateInvalidCompatibility", "DelegateInvalidCompatibility"),
        ('[RnExecutorchError: Failed to load model] {"code": 20}', "OperatorMissing"),
        ("Function forward in decoder failed with error code: 16", "NotSupported"),
        ("PlatformException(MODEL_LOAD, ExecuTorch: OPERATOR_MISSING, null)", "OperatorMissing"),
        (
            "F/libc: Fatal signal 6, code 1\nE/ExecuTorch: load failed with 0x24",
            "InvalidExternalData",
        ),
    ],
)
def test_a_code_is_read_as_apps_print_it(log, name):
    text = explained(log)
    assert (f" is {name}" in text, text.count("ExecuTorch's error")) == (True, 1), text


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("File a.pte: offset 4096 + size 580000 > file_size_ 262144", "truncated"),
        ("Input 0 has unexpected scalar type: expected Float but was Long.", "wrong dtype"),
        ("Failed to get constant data for key 33f3 from named_data_map.", ".ptd"),
        ("Attempted to resize a static tensor. Expected shape (1, 3)", "shape"),
        ("No method named 'encode' in program", "no method"),
        ("Failed to create add node 3 with code: xnn_status_invalid_parameter", "XNNPACK refused"),
        ("Unhandled node type: XNNCos", "another version"),
        ("", "did not load this program's delegate"),
    ],
)
def test_no_kernel_or_device_is_blamed_without_evidence(log, cause):
    text = explained(f"{log}\nInit failed for backend XnnpackBackend: 0x20")
    assert cause in text
    assert not any(blame in text for blame in ("kernel", "device", "was not built")), text


def test_a_bare_code_lists_its_causes_and_says_where_that_platform_logs():
    text = explained("[ExecuTorch Error 0x12] Invalid argument: forward")
    assert all(cause in text for cause in ("wrong dtype", "truncated", "a kernel", "logcat"))
    assert "logging" not in text.lower()
    assert "_debug" in explained(ON_APPLE)


@pytest.mark.parametrize(
    ("operator", "framework", "target"),
    [
        ("llama::custom_sdpa.out", "kernels_llm", "custom_ops"),
        ("torchao::_linear_8bit_act_4bit_weight.out", "kernels_torchao", "torchao_ops_executorch"),
        ("aten::sym_size.int", "executorch", "executorch"),
    ],
)
def test_a_missing_kernel_may_have_been_dropped_by_the_linker(operator, framework, target):
    on_apple = explained(MISSING.format(operator) + ON_APPLE)
    assert (f"link {framework} with -force_load" in on_apple, "whole" in on_apple) == (True, False)
    on_android = explained("E/ExecuTorch: " + MISSING.format(operator))
    assert f"link {target} with -Wl,--whole-archive" in on_android


def test_a_model_says_whose_a_bare_number_is(project):
    project.run("select", PROGRAMS / "rand.pte", "--runtime", "1.4.1")
    selection = project.root / "opdeps-out/selected_ops.txt"
    assert not api.explain(b"error: 20")
    text = explained("error: 20", models=PROGRAMS / "half.pte", selection=selection)
    assert "aten::sigmoid.out is not selected" in text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_only_the_telling_stretches_of_a_long_log_are_kept(encoding):
    message = MISSING.format("aten::tanh.out") + "\r\n"
    for shift in (0, 20, 45):  # It lies across the border of two chunks.
        noise = "x" * 62 + "\r\n"
        log = (noise * (40 << 10))[shift:] + message + noise * (8 << 10)
        excerpt = logs.read(io.BytesIO(log.encode(encoding)), lambda text: "Missing" in text)
        assert len(excerpt.text) < 200_000
        assert set(excerpt.text.split()) - set(message.split()) <= {"x" * n for n in range(63)}
        assert message.strip() in excerpt.text
