"""ExecuTorch's error codes: how apps print them, and what can cause each."""

import re
from typing import NamedTuple


class Code(NamedTuple):
    """`name` is the one in C++, and `wordings` are those of the Java and Swift interfaces.

    `causes` covers the places that return it: in the runtime, its loaders, XNNPACK and Vulkan.
    """

    number: int
    name: str
    wordings: tuple[str, ...]
    causes: tuple[str, ...]


_CUT_SHORT = "the .pte or .ptd file is truncated or damaged"
_NO_WEIGHTS = "the program keeps its weights in a .ptd file, and the app did not load that file"
_DROPPED = "or the linker dropped its registration"
_NO_MEMORY = "the device ran out of memory"
NOT_FOUND = Code(
    0x20,
    "NotFound",
    ("Resource not found",),
    (
        f"its backend was not built, {_DROPPED}",
        _NO_WEIGHTS,
        "the .ptd file is another program's",
        _CUT_SHORT,
    ),
)
CODES = (
    Code(
        0x01,
        "Internal",
        ("Internal error",),
        (
            "XNNPACK could not create or run its graph, as for an input of a shape that it refuses",
            "the program is damaged, or was exported by a later version of ExecuTorch",
        ),
    ),
    Code(
        0x02,
        "InvalidState",
        ("Invalid state", "Invalid executor state"),
        (
            "the app ran a method that had failed to load, or that an earlier error had stopped",
            "the app set inputs in the middle of a run, or used a loader that was moved from",
            _NO_WEIGHTS,
        ),
    ),
    Code(
        0x10,
        "NotSupported",
        ("Operation not supported",),
        (
            "an input's shape is not the exported one, or is beyond the bound of a dynamic shape",
            "a pruned XNNPACK lacks an operation of this program",
            "the program has a kind of tensor or value that this version cannot load",
            "the platform lacks the chosen way to load a file",
        ),
    ),
    Code(
        0x11,
        "NotImplemented",
        ("Operation not implemented",),
        ("a backend or kernel of this version lacks something that the program uses",),
    ),
    Code(
        0x12,
        "InvalidArgument",
        ("Invalid argument",),
        (
            "an input has the wrong dtype, type or rank, or there are too few or too many",
            "the program has no method of that name",
            _CUT_SHORT,
            "the program's bytes, or a buffer of the app's, are not aligned or are too small",
            "a kernel or backend does not take the dtypes or shapes that the program gives it",
        ),
    ),
    Code(
        0x13,
        "InvalidType",
        ("Invalid type",),
        ("the app or the program takes a value for another type than it has",),
    ),
    Code(
        0x14,
        "OperatorMissing",
        ("Operator missing",),
        (
            "the program calls an operator that was not selected, or that this version lacks",
            f"the operator's library is not linked, {_DROPPED}",
        ),
    ),
    Code(
        0x15,
        "RegistrationExceedingMaxKernels",
        ("Exceeded max kernels", "Exceeded maximum number of kernels"),
        ("more kernels register than the runtime's table holds; opdeps's CMake file sizes it",),
    ),
    Code(
        0x16,
        "RegistrationAlreadyRegistered",
        ("Kernel already registered", "Kernel is already registered"),
        ("two linked libraries register the same operator",),
    ),
    NOT_FOUND,
    Code(
        0x21,
        "MemoryAllocationFailed",
        ("Memory allocation failed",),
        (_NO_MEMORY, "a fixed allocator or planned buffer of the app's is too small"),
    ),
    Code(
        0x22,
        "AccessFailed",
        ("Access failed",),
        ("the file is not at that path, or the app may not read it", "the file cannot be mapped"),
    ),
    Code(
        0x23,
        "InvalidProgram",
        ("Invalid program",),
        (
            _CUT_SHORT,
            "the file is no ExecuTorch program, as with a saved error page or a Git LFS pointer",
            "it was exported by a later version of ExecuTorch",
        ),
    ),
    Code(
        0x24,
        "InvalidExternalData",
        ("Invalid external data",),
        (_NO_WEIGHTS, "the .ptd file is another program's, or is damaged"),
    ),
    Code(0x25, "OutOfResources", ("Out of resources",), ("a fixed table or pool is full",)),
    Code(
        0x30,
        "DelegateInvalidCompatibility",
        ("Delegate invalid compatibility", "Delegate version incompatible"),
        (
            "the delegate was exported for another version of its backend, or for another chip",
            _CUT_SHORT,
        ),
    ),
    Code(
        0x31,
        "DelegateMemoryAllocationFailed",
        ("Delegate memory allocation failed",),
        (f"{_NO_MEMORY} while a backend was loading",),
    ),
    Code(
        0x32,
        "DelegateInvalidHandle",
        ("Delegate invalid handle", "Delegate handle invalid"),
        ("a delegate was run after it had failed to load, or had been destroyed",),
    ),
)

_NUMBER = r"(0x:?[0-9a-f]{1,8}|\d{1,3})\b"
_CODE = re.compile(
    r"\b(?:error|status|code|errorcode|returned|failed(?: with| for backend \w+)?)(?: code)?"
    rf"\W{{1,4}}{_NUMBER}"
)
_LONE_CODE = re.compile(rf"\s*{_NUMBER}\s*")
# In lower case. Each is sought as plain text, since a log may be very long.
_SIGNS = (
    "executorch",
    ".pte",
    "load_method",
    "of method ",
    "load method",
    "loading method",
    "execute method",
    "method->execute",
    "method forward",
    "forward method",
    "forward function",
    "function forward",
    "failed to load model",
    "load failed:",
    "kernel registration",
    "for backend ",
    "operatormissing",
    "registrationexceeding",
    "registrationalready",
)
_FIRST_UNCOMMON = 0x10  # Any program's log has smaller numbers.


def in_log(log: str, *, is_executorchs: bool = False) -> list[Code]:
    """The codes on lines that are plainly ExecuTorch's or, failing those, anywhere in its log.

    `is_executorchs` says that the log is about ExecuTorch, even if nothing in it shows that.
    """
    log = log.lower()
    if lone := _LONE_CODE.fullmatch(log):
        return [each for each in CODES if each.number == _number(lone[1])]
    if not (signs := [sign for sign in _SIGNS if sign in log]) and not is_executorchs:
        return []
    own_lines = "\n".join(line for line in log.split("\n") if any(sign in line for sign in signs))
    return (
        _by_number(own_lines)
        or _by_words(own_lines)
        or [each for each in _by_number(log) if each.number >= _FIRST_UNCOMMON]
        or [each for each in _by_words(log) if is_executorchs and each.number >= _FIRST_UNCOMMON]
    )


def _number(text: str) -> int:
    return int(text.replace(":", ""), 16 if "x" in text else 10)


def _by_number(text: str) -> list[Code]:
    numbers = set(map(_number, _CODE.findall(text)))
    return [each for each in CODES if each.number in numbers]


def _by_words(text: str) -> list[Code]:
    """Swift writes `.notFound`, Kotlin and Dart `NOT_FOUND`, and C++ `Error::NotFound`."""
    names = {word.replace("_", "") for word in re.findall(r"[a-z_]+", text)}
    names -= set() if re.search(r"error\W{1,2}internal\b", text) else {"internal"}
    return [
        each
        for each in CODES
        if each.name.lower() in names or any(words.lower() in text for words in each.wordings)
    ]
