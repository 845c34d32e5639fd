"""How many arguments an operator has, and which of them are a dtype, a layout or a device.

A model passes all three as plain numbers or names, so only the schema tells. Their kinds are given
as a letter for each argument: "-d" is `to(Tensor self, ScalarType dtype)`. It is empty if none is.
"""

import re
from collections.abc import Iterable

DTYPE, LAYOUT, DEVICE, OUT, OTHER = "d", "l", "v", "o", "-"
FACTORY_DTYPE = "f"  # A dtype that is Float unless it is given.

_BY_SCHEMA_TYPE = {"ScalarType": DTYPE, "Layout": LAYOUT, "Device": DEVICE}
_BY_CXX_TYPE = {f"c10::{name}": letter for name, letter in _BY_SCHEMA_TYPE.items()}
_RESULTS = re.compile(r"\)\s*->")  # An arrow after anything else is in an alias set.
_INNERMOST_GROUP = re.compile(r"""\([^()]*\)|\[[^\[\]]*\]|"(?:[^"\\]|\\.)*"|'[^']*'""")


def _first_list(text: str) -> str:
    """What is between the first parentheses, with # for each group that may hold a comma."""
    text = text.partition("(")[2]
    while (shorter := _INNERMOST_GROUP.sub("#", text.replace("!)", ")!"))) != text:
        text = shorter
    return text.partition(")")[0]


def arity_of(schema: str) -> tuple[int | None, int | None]:
    """`topk(Tensor self, int k) -> (Tensor, Tensor)` has two arguments and two results.

    None stands for any number.
    """
    inputs, results = _first_list(schema), _RESULTS.split(schema)[-1].strip()
    is_one_tuple = re.fullmatch(r"\(.*\)\s*[?\[].*", results, re.DOTALL)
    is_list = results.startswith("(") and not is_one_tuple
    return _count(inputs), _count(_first_list(results if is_list else f"({results})"))


def _count(items: str) -> int | None:
    names = [each.strip() for each in items.split(",")]
    return None if "..." in names else sum(each not in ("", "*") for each in names)


def of_schema(schema: str) -> str:
    """The letters for a schema such as `to.dtype(Tensor(a) self, ScalarType dtype) -> Tensor`."""
    text = _first_list(schema)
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
