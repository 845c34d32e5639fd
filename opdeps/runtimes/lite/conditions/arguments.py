"""Which of an operator's arguments are a dtype, a layout or a device.

A model passes all three as plain numbers or names, so only the schema tells. The answer has one
letter for each argument: "-d" is `to(Tensor self, ScalarType dtype)`. It is empty if none is.
"""

import re
from collections.abc import Iterable

DTYPE, LAYOUT, DEVICE, OUT, OTHER = "d", "l", "v", "o", "-"
FACTORY_DTYPE = "f"  # A dtype that is Float unless it is given.

_BY_SCHEMA_TYPE = {"ScalarType": DTYPE, "Layout": LAYOUT, "Device": DEVICE}
_BY_CXX_TYPE = {f"c10::{name}": letter for name, letter in _BY_SCHEMA_TYPE.items()}
_INNERMOST_GROUP = re.compile(r"""\([^()]*\)|\[[^\[\]]*\]|"[^"]*"|'[^']*'""")


def _argument_list(schema: str) -> str:
    """The text between a schema's parentheses, without any group that may hold a comma."""
    text = schema.partition("(")[2]
    while (shorter := _INNERMOST_GROUP.sub("", text.replace("!)", ")!"))) != text:
        text = shorter
    return text.partition(")")[0]


def count_in(schema: str) -> int | None:
    """The number of arguments in a schema, or None if it takes any number."""
    arguments = [each.strip() for each in _argument_list(schema).split(",")]
    return None if "..." in arguments else sum(each not in ("", "*") for each in arguments)


def of_schema(schema: str) -> str:
    """The letters for a schema such as `to.dtype(Tensor(a) self, ScalarType dtype) -> Tensor`."""
    text = _argument_list(schema)
    positional, _, named = text.partition("*")
    letters = [_letter(each) for each in positional.split(",") if each.strip()]
    letters += [OUT if "!" in each else _letter(each) for each in named.split(",") if each.strip()]
    is_factory = "Tensor" not in text
    return _joined(FACTORY_DTYPE if is_factory and x == DTYPE else x for x in letters)


def _letter(argument: str) -> str:
    type_, *name = re.findall(r"\w+", argument.partition("=")[0]) or [""]
    is_number_for_dtype = type_ == "int" and bool(name) and name[-1].endswith("dtype")
    return DTYPE if is_number_for_dtype else _BY_SCHEMA_TYPE.get(type_, OTHER)


def of_cxx_types(names: list[str]) -> str:
    """The letters for a kernel that has no schema, from the types of its parameters."""
    return _joined(_BY_CXX_TYPE.get(name, OTHER) for name in names)


def _joined(letters: Iterable[str]) -> str:
    text = "".join(letters)
    return text if text.strip(OTHER + OUT) else ""


def is_cpu(device: str) -> bool:
    return device.partition(":")[0] == "cpu"
