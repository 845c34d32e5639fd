"""Finds the entries of opdeps's tables that a checkout of PyTorch does not have.

If a fork or another version renames what a table relies on, a call could be dropped in silence.
The check reads the sources as text, because the parser keeps no record of most of these names.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from opdeps.cxx import torch_api
from opdeps.runtimes.lite import rules, upgraders
from opdeps.runtimes.lite.abilities import text_of
from opdeps.runtimes.lite.conditions import origins, predicates
from opdeps.support.versions import numbers

# The folders that declare what the tables name, the likeliest first.
_FOLDERS = (
    *("c10/core", "c10/util", "aten/src/ATen/core", "aten/src/ATen", "aten/src/ATen/quantized"),
    *("torch/csrc/jit/serialization", "aten/src/ATen/native", "torch/headeronly/*"),
)
# Older checkouts need not have these predicates.
_SINCE = dict.fromkeys(("is_maia", "is_mtia", "is_privateuseone", "is_sparse_compressed"), (2, 4))
_PREDICATES = (
    *(*predicates.FUNCTIONS, *predicates.ACCESSORS, *predicates.MAKERS, *predicates.SETTERS),
    *(*origins.CLASSES, *origins.ONLY_FOR, *(function for function, _ in predicates.VARIABLES)),
    *(torch_api.DTYPE_SWITCH, predicates.NEVER_RETURNS, predicates.FAILED_ASSERTION),
)
# Every build has this promoted operator, and it calls no other.
_IN_EVERY_BUILD = "prim::unchecked_cast"


def find(checkout: Path, version: str | None) -> list[str]:
    """A sentence for each entry. A checkout of unknown version is taken for a new one."""
    return [*_predicates(checkout, version), *_operators(checkout), *_upgraders(checkout)]


def _predicates(checkout: Path, version: str | None) -> Iterator[str]:
    """An entry matches if one file has both its name and that of its class or namespace."""
    missing = {}
    for entry in _PREDICATES:
        *_, scope, name = entry.removesuffix("::(lambda)").split("::")
        if not version or numbers(version) >= _SINCE.get(name, ()):
            missing[entry] = {scope, name}
    patterns = (f"{folder}/*.{suffix}" for folder in _FOLDERS for suffix in ("h", "cpp"))
    for file in (file for pattern in patterns for file in checkout.glob(pattern)):
        text = text_of(file)
        if any(all(word in text for word in needed) for needed in missing.values()):
            words = set(re.findall(r"\w+", text))
            missing = {entry: needed for entry, needed in missing.items() if not needed <= words}
        if not missing:
            break
    return (f"the predicate {entry} matches nothing" for entry in missing)


def _operators(checkout: Path) -> Iterator[str]:
    declared = text_of(checkout / "aten/src/ATen/native/native_functions.yaml")
    names = {f"aten::{name}" for name in re.findall(r"^- func: (\w+)", declared, re.M)}
    for condition, patterns in origins.OPERATORS.items():
        for pattern in patterns:
            if not any(fnmatchcase(name, pattern) for name in names):
                yield f"{pattern}, which turns on the condition `{condition}`, matches no operator"


def _upgraders(checkout: Path) -> Iterator[str]:
    """Compare `rules.UPGRADERS` with what the checkout's own upgraders call."""
    found = upgraders.in_source(text_of(checkout / upgraders.FILE))
    if not found:
        yield f"{upgraders.FILE} has no table of upgraders"
    for name, operator, version, calls, _ in found:
        last_version, known = rules.UPGRADERS.get(operator, (-1, ()))
        kept = {operator, _IN_EVERY_BUILD, *(known if version <= last_version else ())}
        if calls is None:
            yield f"the code of the upgrader {name} was not found, so its calls are unknown"
        elif lost := sorted(calls - kept):
            yield f"the upgrader {name} calls {', '.join(lost)}, which opdeps would not select"
