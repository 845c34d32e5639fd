"""How many workers this machine, or this container, has room for."""

import math
import os
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

_WORKER_BYTES = 1 << 30  # What the largest of PyTorch's units takes.


def default_jobs(system: Path = Path("/")) -> int:
    """The least that CPU affinity, CPU quotas and free memory allow. `system` has proc and sys."""
    has_affinity = hasattr(os, "sched_getaffinity")
    limits = [len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1]
    free = [1024 * n for n in _field(system / "proc/meminfo", "MemAvailable:")]
    for group in _control_groups(system):
        quota = _numbers(group, "cpu.max") or _numbers(
            group, "cpu.cfs_quota_us", "cpu.cfs_period_us"
        )
        limits += [math.ceil(quota[0] / quota[1])] if quota[1:] and quota[1] else []
        for limit in _numbers(group, "memory.max") + _numbers(group, "memory.limit_in_bytes"):
            # What the group holds of files is given up when memory is short.
            used = _field(group / "memory.stat", "anon") + _field(
                group / "memory.stat", "total_rss"
            )
            free.append(limit - sum(used))
    return max(1, min(limits + [size // _WORKER_BYTES for size in free]))


def _words(path: Path) -> list[str]:
    try:
        return path.read_text(errors="replace").split()
    except OSError:
        return []


def _numbers(folder: Path, *names: str) -> list[int]:
    """Empty where there is no limit, which is written as `max` or -1."""
    words = [word for name in names for word in _words(folder / name)]
    return list(map(int, words)) if all(map(str.isdecimal, words)) else []


def _field(path: Path, name: str) -> list[int]:
    words = _words(path)
    return [int(b) for a, b in pairwise(words) if a == name and b.isdecimal()]


def _control_groups(system: Path) -> Iterator[Path]:
    """This process's groups and all above them, in either version of cgroups."""
    for line in _words(system / "proc/self/cgroup"):
        controllers, _, path = line.partition(":")[2].partition(":")
        group = Path(path.lstrip("/"))
        yield from (
            system / "sys/fs/cgroup" / controllers / each for each in (group, *group.parents)
        )
