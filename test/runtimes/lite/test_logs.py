"""The wordings with which each release of PyTorch fails to load a model, as logs show them."""

import json

import pytest

from opdeps.runtimes.lite.symptoms import Cause, Symptom, find
from opdeps.support.text import from_bytes

MISSING = "Following ops cannot be found"
ADVICE = (
    "Please check if the operator library is included in the build. If built with selected ops, "
    "check if these ops are in the list. If you are a Meta employee, please see "
    "fburl.com/missing_ops for a fix. Or post it in https://discuss.pytorch.org/"
)
RANGE = "number does not match. The model version must be between"
FILE = "Attempted to read a PyTorch file with version"
WRAPPINGS = {
    "plain": lambda text: f"com.facebook.jni.CppException: {text} ()\n at c10::Error::Error",
    "json": lambda text: json.dumps({"error": text}).replace("/", "\\/"),
    "nserror": lambda text: (
        f"Error Domain=org.pytorch Code=1 {json.dumps(text)} "
        f"UserInfo={{NSLocalizedDescription={text} (), frame=c10::Error}}"
    ),
    **{
        name: lambda text, prefix=prefix: prefix + text.replace(", ", f",\n{prefix}")
        for name, prefix in {
            "threadtime": "12-06 00:23:36.523  8299  8299 F DEBUG   : ",
            "brief": "E/AndroidRuntime( 8299): ",
            "time": "12-06 00:23:36.523 E/AndroidRuntime( 8299): ",
            "old studio": "2021-08-13 17:35:52.069 15809-15809/com.app E/AndroidRuntime: ",
            "studio": "2023-08-13 17:35:52.069 15809-15809 AndroidRuntime   com.app   E  ",
        }.items()
    },
}


@pytest.mark.parametrize("wrap", WRAPPINGS.values(), ids=WRAPPINGS)
def test_every_missing_operator_is_found_in_each_wording(wrap):
    names = "aten::erf, aten::add.Tensor, torchvision::nms"
    expected = [Symptom(Cause.ROOT_MISSING, name) for name in names.split(", ")]
    for message in (
        f"{MISSING}:{{{names}, }}",
        f"{MISSING}. Check fburl.com/missing_ops for the fix.{{{names}, }}",
        f"{MISSING}. {ADVICE}{{{names}, }}",
        f"{MISSING}. {ADVICE}{names}",
        f"{MISSING}: [{names}]. {ADVICE}c/mobile/",
        f"{MISSING}: [{names}",
    ):
        assert find(from_bytes(wrap(message).encode())) == expected, message


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (f"verson {RANGE} 3 and 5But the model version is 7", (Cause.BYTECODE_TOO_NEW, "7", "5")),
        (f"version {RANGE} 4 and 9 but the model version is 3", (Cause.BYTECODE_TOO_OLD, "3", "4")),
        (
            "model bytecode version 9is greater than the max supported bytecode version in "
            "runtimes 8",
            (Cause.BYTECODE_TOO_NEW, "9", "8"),
        ),
        (
            f"{FILE} 10, but the maximum supported version for reading is 6. Your PyTorch",
            (Cause.OPERATORS_TOO_NEW, "10", "6"),
        ),
        (
            f"{FILE} 0, but the minimum supported version for reading is 1. Your PyTorch",
            (Cause.OPERATORS_TOO_OLD, "0", "1"),
        ),
        (
            "Model Operator Version 10is not within supported version range of the runtime 1 to 9",
            (Cause.OPERATORS_TOO_NEW, "10", "9"),
        ),
        (
            "\nUnknown builtin op: audio::biquad.\nHere are some suggestions: \n\taten::quantile",
            (Cause.UNKNOWN_TO_JIT, "audio::biquad"),
        ),
        (
            "Unknown type name '__torch__.torch.classes.audio.Filter':",
            (Cause.CLASS_MISSING, "__torch__.torch.classes.audio.Filter"),
        ),
        (
            "Couldn't find an operator for aten::dropout(Tensor input, float p) -> Tensor. Do you",
            (Cause.SCHEMA_MISSING, "aten::dropout"),
        ),
    ],
)
def test_each_other_message_gives_its_cause(message, expected):
    for name, wrap in WRAPPINGS.items():
        assert find(from_bytes(wrap(message).encode())) == [Symptom(*expected)], name


@pytest.mark.parametrize(
    "log",
    [
        f"{MISSING}. {ADVICE} ()\nframe #0: c10::Error::Error",
        "Unknown type name 'Tensr'",
        f"version {RANGE} 4 and 9 but the model version is 5",
    ],
)
def test_a_near_miss_gives_nothing(log):
    assert find(log) == []


def explain(project, log, *options):
    run = project.run("explain", project.write("crash.log", log), *options)
    assert run.code == 0, run.stderr
    return run.stdout


def test_only_bytecode_that_is_too_new_can_be_converted(project):
    text = explain(project, f"{RANGE} 3 and 7 but the model version is 8")
    assert "_backport_for_mobile(OLD, NEW, 7)" in text
    for log in (
        f"{RANGE} 4 and 9 but the model version is 3",
        f"{FILE} 10, but the maximum supported version for reading is 6",
    ):
        text = explain(project, log)
        assert ("export the model again" in text, "backport" in text) == (True, False)


def test_the_full_jits_name_stands_for_its_overloads(project):
    # There is no aten::softmax without an overload.
    text = explain(project, "Unknown builtin op: aten::softmax.")
    assert ("run `opdeps select" in text, "custom" in text) == (True, False)
    text = explain(project, "Unknown builtin op: torchvision::nms.")
    assert "If it is a custom operator, link its library whole" in text
