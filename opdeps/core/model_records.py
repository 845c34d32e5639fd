"""What is kept of a model to compare it with a later one, and which two are versions of one."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from opdeps.core.delegation import Workload
from opdeps.core.selection import Kept

# Among a model's needs, a part of this kind names a kind of which the model needs every part.
WHOLE_KIND = "whole-kind"


class ModelRecord(NamedTuple):
    """One model: the bytes that an app ships for it, and what it asks of the runtime.

    `needs` leaves out what a build with no model has too. A stored record has no reasons there.
    """

    size: int
    digest: str
    workload: Workload
    needs: Kept


ModelRecords = Mapping[str, ModelRecord]  # By each file's path from the current folder.


def earlier_paths(old: ModelRecords, new: ModelRecords) -> dict[str, str]:
    """The old path of each new model that has an earlier version.

    That is the file with its path or, of those that are left, the only one with its content, its
    name, or the first word of its name. If each side has one model, it is that one.
    """
    if len(old) == len(new) == 1:
        return dict(zip(new, old, strict=True))
    keys: list[Callable[[str, ModelRecord], str]] = [
        lambda path, _: path,
        lambda _, record: record.digest,
        lambda path, _: PurePosixPath(path).name,
        lambda path, _: re.split(r"[\W\d_]", PurePosixPath(path).name)[0],
    ]
    earlier: dict[str, str] = {}
    for key in keys:
        groups = defaultdict[str, tuple[list[str], list[str]]](lambda: ([], []))
        for path in old.keys() - earlier.values():
            groups[key(path, old[path])][0].append(path)
        for path in new.keys() - earlier.keys():
            groups[key(path, new[path])][1].append(path)
        for shared, (before, now) in groups.items():
            if shared and len(before) == len(now) == 1:
                earlier[now[0]] = before[0]
    return earlier
