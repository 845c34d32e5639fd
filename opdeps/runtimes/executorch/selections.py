"""Reads the files that an ExecuTorch build is given: ours, and its own two kinds of YAML."""

import re
from dataclasses import replace
from pathlib import Path

from opdeps.core import dtypes, parts
from opdeps.core.inputs import ONLY_OPERATORS, SelectionFile, parse_root
from opdeps.core.selection import Selection
from opdeps.files import lists
from opdeps.runtimes.executorch import record
from opdeps.runtimes.executorch.build import CMAKE_SUFFIX, listed_operators
from opdeps.runtimes.executorch.kernels import kernel_yaml
from opdeps.runtimes.executorch.kernels.stock_selections import KernelLibrary, SelectedOperators
from opdeps.runtimes.executorch.programs.program import FAMILY

# PyTorch's own selections have this key too, but leave it empty.
_KERNEL_METADATA = re.compile(r"""et_kernel_metadata["']?:(?![ \t]*(\{\s*\}|null))""")
_KEY_DTYPE = re.compile(r"[/|](\d{1,3});")


def read(path: Path, text: str) -> SelectionFile | None:
    """None for anything else, such as a plain list, which suits any runtime."""
    if record.is_expected_in(text):
        return _as_file(path, record.read(path, text))
    text = lists.as_typed(text)
    if _KERNEL_METADATA.search(text):
        return _selected_operators(path, text)
    if kernel_yaml.looks_like_one(text):
        roots = [parse_root(each.operator, str(path)) for each in kernel_yaml.read(path, text)]
        recorded = replace(ONLY_OPERATORS, runtime=FAMILY, details=KernelLibrary())
        return SelectionFile(path, roots, recorded=recorded)
    return _list_with_record_beside_it(path, text)


def _as_file(path: Path, recorded: Selection) -> SelectionFile:
    roots = [
        parse_root(name, str(path), is_exact=True)._replace(reason=reason)
        for name, reason in recorded.operators.items()
    ]
    return SelectionFile(path, roots, recorded=recorded)


def _list_with_record_beside_it(path: Path, text: str) -> SelectionFile | None:
    """A list has no room for comments, so its record is in the CMake file beside it."""
    beside = path.with_suffix(CMAKE_SUFFIX)
    code = (lists.decode(beside.read_bytes()) or "") if beside.is_file() else ""
    if not record.is_expected_in(code):
        return None
    recorded = record.read(beside, code)
    is_same = set(text.replace(",", " ").split()) == set(listed_operators(recorded))
    return _as_file(path, recorded) if is_same else None


def _selected_operators(path: Path, text: str) -> SelectionFile | None:
    from opdeps.files import bounded_yaml

    document = bounded_yaml.load(path, text)
    metadata = document.get("et_kernel_metadata") if isinstance(document, dict) else None
    if not (metadata and isinstance(metadata, dict)):
        return None
    limited = {
        str(operator): {
            dtypes.name_of(int(n)) for key in keys for n in _KEY_DTYPE.findall(str(key))
        }
        for operator, keys in metadata.items()
        if isinstance(keys, list) and keys and "default" not in keys
    }
    selection = lists.read(path, text)
    whole = {str(name).removeprefix("aten::") for name in metadata if name not in limited}
    selection.recorded = replace(
        ONLY_OPERATORS,
        runtime=FAMILY,
        pruned=selection.recorded.pruned & {parts.OPERATOR},
        details=SelectedOperators(limited, whole),
    )
    return selection
