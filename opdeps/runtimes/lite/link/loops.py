"""Decides how often the evaluator runs a loop's body.

It runs once for each item of the containers, so that a table's name stays with the kernel in the
same row. Where that would never end, it runs once for all the items together.
"""

from collections.abc import Hashable

from opdeps.runtimes.lite.link.values import Cell, Frame


def iterations(
    loop: int, containers: list[Cell], frame: Frame
) -> dict[Hashable, tuple[int, Cell, Hashable] | None]:
    """The `Frame.iteration` of each run, under a name that stays when the containers grow."""
    # An appended item is in every alias of its container, under one key.
    runs: dict[Hashable, tuple[int, Cell, Hashable] | None] = {
        (cell if isinstance(key, int) else None, key): (loop, cell, key)
        for cell in containers
        for key in cell.items
        if not _is_within(key, frame, loop)
    }
    # Loops that fill each other's containers would multiply the iterations without end.
    if not runs or any(run and _generation(run[2]) > 1 for run in runs.values()):
        return {None: None}
    return runs


def _generation(key: Hashable) -> int:
    """Through how many loops an item was derived from one that was written out."""
    appender: Frame | None = key[0] if isinstance(key, tuple) else None
    while appender and not appender.iteration:
        appender = appender.caller
    return 1 + _generation(appender.iteration[2]) if appender and appender.iteration else 0


def _is_within(key: Hashable, frame: Frame, loop: int) -> bool:
    """Whether this loop appended the item itself, in which case iterating would never end."""
    if not isinstance(key, tuple):
        return False
    appender: Frame | None = key[0]
    while appender:
        if appender.caller is frame and appender.iteration and appender.iteration[0] == loop:
            return True
        appender = appender.caller
    return False
