"""Reads the files that an ExecuTorch build is given: ours, and its own two kinds of YAML."""

import re
from dataclasses import dataclass
from pathlib import Path

from opdeps.core import dtypes
from opdeps.core.inputs import Input, Kind, Root, parse_root
from opdeps.files import lists
from opdeps.runtimes.executorch import installation, record
from opdeps.runtimes.executorch.formats import CMAKE_SUFFIX
from opdeps.runtimes.executorch.kernels import kernel_yaml
from opdeps.runtimes.executorch.needs import Needs
from opdeps.runtimes.executorch.programs import reading

# PyTorch's own selections have this key too, but leave it empty.
_KERNEL_METADATA = re.compile(r"""et_kernel_metadata["']?:(?![ \t]*(\{\s*\}|null))""")
_ONE_LINE_OF_NAMES = re.compile(r"[\w:., \t]*")
_KEY_DTYPE = re.compile(r"[/|](\d{1,3});")


@dataclass
class Recorded:
    """The details of a selection that opdeps wrote. `file` is the one that has the record."""

    needs: Needs
    file: Path


@dataclass
class SelectedOperators:
    """The details of a selected_operators.yaml: the dtypes of each operator that limits them.

    `whole` has the tags of the other operators.
    """

    dtypes: dict[str, set[str]]
    whole: set[str]


class KernelLibrary:
    """The details of a kernel YAML, which brings a kernel for each of its operators."""


def read(path: Path, text: str) -> Input | None:
    """None for anything else, such as a plain list, which suits any runtime."""
    if record.is_expected_in(text):
        return of_needs(path, record.read(path, text), path)
    text = lists.as_typed(text)
    if _KERNEL_METADATA.search(text):
        return _selected_operators(path, text)
    if kernel_yaml.looks_like_one(text):
        roots = [parse_root(each.operator, str(path)) for each in kernel_yaml.read(path, text)]
        return Input(
            path, Kind.SELECTION, roots, runtime=installation.NAME, details=KernelLibrary()
        )
    return _list_with_record_beside_it(path, text)


def recorded_needs(source: Input | None) -> Needs | None:
    return source.details.needs if source and isinstance(source.details, Recorded) else None


def of_needs(path: Path, recorded: Needs, file: Path) -> Input:
    roots: list[Root] = [
        parse_root(name, str(path), is_exact=True)._replace(reason=reason)
        for name, reason in recorded.operators.items()
    ]
    return Input(
        path,
        Kind.SELECTION,
        roots,
        delegates=set(recorded.backends),
        is_ours=True,
        is_incomplete=recorded.is_incomplete,
        kept_dtypes=recorded.dtypes_by_tag(),
        runtime=recorded.runtime,
        details=Recorded(recorded, file),
        unlisted=recorded.unlisted,
        parts=recorded.parts(),
        dtype_users=recorded.dtype_users(),
        fingerprint=recorded.inputs,
    )


def may_have_lost_its_record(source: Input) -> bool:
    """Whether a list has the form in which opdeps writes one, or lies beside a CMake file."""
    if source.kind != Kind.LIST:
        return False
    if source.path.with_suffix(CMAKE_SUFFIX).is_file():
        return True
    text = lists.decode(source.path.read_bytes()) if source.path.is_file() else ""
    lines = (line.partition("#")[0] for line in lists.as_typed(text or "").split("\n"))
    return _ONE_LINE_OF_NAMES.fullmatch("\n".join(lines).strip()) is not None


def _list_with_record_beside_it(path: Path, text: str) -> Input | None:
    """A list has no room for comments, so its record is in the CMake file beside it."""
    beside = path.with_suffix(CMAKE_SUFFIX)
    code = (lists.decode(beside.read_bytes()) or "") if beside.is_file() else ""
    if not record.is_expected_in(code):
        return None
    selection = of_needs(path, record.read(beside, code), beside)
    is_same = set(re.findall(r"[^\s,]+", text)) == set(reading.selectable_operators(selection))
    return selection if is_same else None


def _selected_operators(path: Path, text: str) -> Input | None:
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
    selection.runtime, selection.details = installation.NAME, SelectedOperators(limited, whole)
    return selection
