"""The file of a cost table. docs/reference/files.md describes the format."""

import lzma
from pathlib import Path

import msgspec

from opdeps.core.costs import Costs, CostTable
from opdeps.files import json_files
from opdeps.support import atomic
from opdeps.support.errors import Malformed, OpdepsError

FORMAT = "opdeps-costs"
_NEWEST = json_files.Heading(FORMAT, 2)
_MAX_BYTES = 64 << 20
_REMEDY = "record one with `opdeps costs`"


class _File(json_files.Heading):
    runtime: str
    build: str
    has_runtime: bool
    binaries: list[Costs]


def write(path: Path, table: CostTable) -> None:
    stored = _File(FORMAT, _NEWEST.version, *msgspec.structs.astuple(table))
    atomic.write(path, lzma.compress(msgspec.json.encode(stored)))


def read(path: Path) -> CostTable:
    try:
        stored = json_files.decode(path, json_files.read_text(path, _MAX_BYTES), _File, _NEWEST)
    except OSError as error:
        raise OpdepsError(f"cannot read {path}: {error.strerror}; {_REMEDY}") from error
    except Malformed as error:
        raise OpdepsError(f"{path} is not an intact cost table; {_REMEDY}") from error
    if not all(map(_is_whole, stored.binaries)):
        raise OpdepsError(f"{path} refers to an entry that it lacks; {_REMEDY}")
    return CostTable(stored.runtime, stored.build, stored.has_runtime, stored.binaries)


def _is_whole(costs: Costs) -> bool:
    groups = (*map(max, filter(None, costs.keeps)), *costs.operators.values())
    groups += tuple(group for each in costs.parts.values() for group in each.values())
    return len(costs.keeps) == len(costs.sizes) > max(groups, default=0) and all(
        case.tags < len(costs.tag_sets) for case in costs.cases.values()
    )
