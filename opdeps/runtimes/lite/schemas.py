"""How many arguments each operator takes, going by the schemas in a checkout of PyTorch."""

import re
from collections.abc import Iterator
from pathlib import Path

from opdeps.runtimes.lite.conditions import arguments
from opdeps.support.text import from_bytes

_NATIVE_FUNCTIONS = "aten/src/ATen/native/native_functions.yaml"
_FOLDERS_WITH_SCHEMAS = ("aten/src/ATen", "torch/csrc/jit")
_TENSOR_OPTIONS = 4  # dtype, layout, device and pin_memory.
_FUNCTION = re.compile(r"^- func: *", re.MULTILINE)
_GENERATED = re.compile(r"^ +autogen: *([^#\n]+)", re.MULTILINE)
_ADJACENT_LITERALS = re.compile(r'"[\s\\]*\n\s*"')
_LITERAL = re.compile(r'"(\w+::[\w.]+\((?:[^"\\\n]|\\.)*\) *->(?:[^"\\\n]|\\.)*)"')


def argument_counts(checkout: Path) -> dict[str, int]:
    """An operator is left out if it takes any number, or if a macro puts its schema together.

    The latter are the interpreter's own operators on numbers, lists and dictionaries.
    """
    literals = ((_name_in(s), arguments.count_in(s)) for s in _literal_schemas(checkout))
    pairs = (*_native_counts(checkout), *literals)
    return dict(sorted((name, count) for name, count in pairs if count is not None))


def _name_in(schema: str) -> str:
    name = schema.partition("(")[0].strip()
    return name if "::" in name else f"aten::{name}"


def _native_counts(checkout: Path) -> Iterator[tuple[str, int]]:
    """An out variant that torchgen generates has an argument for each result, and no options."""
    file = checkout / _NATIVE_FUNCTIONS
    for entry in _FUNCTION.split(from_bytes(file.read_bytes()))[1:] if file.is_file() else ():
        schema = entry.partition("\n")[0]
        count, results = arguments.count_in(schema) or 0, schema.rpartition("->")[2].count(",") + 1
        more_in_out_variant = results - (_TENSOR_OPTIONS if "pin_memory" in schema else 0)
        yield _name_in(schema), count
        for name in re.findall(r"[\w.]+", "".join(_GENERATED.findall(entry))):
            yield _name_in(name), count + (more_in_out_variant if name.endswith("out") else 0)


def _literal_schemas(checkout: Path) -> Iterator[str]:
    for file in (f for folder in _FOLDERS_WITH_SCHEMAS for f in (checkout / folder).rglob("*.cpp")):
        text = from_bytes(file.read_bytes())
        if "TORCH_LIBRARY" in text or "TORCH_SELECTIVE_SCHEMA" in text:
            yield from _LITERAL.findall(_ADJACENT_LITERALS.sub("", text))
