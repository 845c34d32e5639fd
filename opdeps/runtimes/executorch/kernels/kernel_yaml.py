"""A kernel library's YAML file, which names the C++ function of each operator."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from opdeps.core.inputs import parse_root
from opdeps.support.errors import OpdepsError

_ENTRY = re.compile(r"""^[ \t]*-[ \t]+(?:\{ *)?["']?(?:op|func)["']? *:""", re.MULTILINE)


class Declared(NamedTuple):
    """An operator in a kernel YAML. `functions` are qualified as they are in C++."""

    operator: str
    functions: tuple[str, ...]


def looks_like_one(text: str) -> bool:
    """PyTorch's native_functions.yaml has the same entries, but names no `kernel_name`."""
    return bool(_ENTRY.search(text)) and ("kernel_name" in text or "func:" not in text)


def read(path: Path, text: str) -> list[Declared]:
    from opdeps.files import bounded_yaml

    entries = bounded_yaml.load(path, text)
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise OpdepsError(f"{path}: expected a list of entries, each with `op` or `func`")
    return [_declared(path, entry) for entry in entries]


def _declared(path: Path, entry: dict[Any, Any]) -> Declared:
    name = str(entry.get("op") or entry.get("func") or "").partition("(")[0].strip()
    operator = parse_root(name if "::" in name else f"aten::{name}", str(path), is_exact=True).name
    kernels, dispatch = entry.get("kernels") or [], entry.get("dispatch") or {}
    if not (isinstance(kernels, list) and isinstance(dispatch, dict)):
        raise OpdepsError(f"{path}: the `kernels` of {operator} should be a list")
    names = [*(k.get("kernel_name") for k in kernels if isinstance(k, dict)), *dispatch.values()]
    return Declared(str(operator), tuple(_qualified(str(name)) for name in names if name))


def _qualified(kernel_name: str) -> str:
    """The code generator adds `native` to the namespace."""
    namespace, _, function = kernel_name.rpartition("::")
    return f"{namespace or 'at'}::native::{function}"
