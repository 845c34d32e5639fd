"""Finds the dtype switches in a function's machine code, and the code of each case.

A selective build drops a case with all that only it leads to. Most cases are inlined into their
kernel and have no symbol, so the function is cut into basic blocks.
"""

from collections import defaultdict
from collections.abc import Callable, Container
from typing import NamedTuple

from opdeps.binary.costs import arm64
from opdeps.binary.costs.arm64 import WORD, Function
from opdeps.core import dtypes

_NO_DTYPE = 100
_LONGEST_PREPARATION = 8  # How far before its branch a switch's first test may begin.
# Every real switch tells at least two of these apart. A plain `if` on a number seldom does.
_COMMON = frozenset(
    dtypes.ALL.index(name)
    for name in (
        "Int",
        "Long",
        "Float",
        "Double",
        "ComplexFloat",
        "ComplexDouble",
        "QInt8",
        "QUInt8",
    )
)


class Block(NamedTuple):
    """Instructions that run together, up to the index `end`.

    `following` are the blocks that can come next. If it ends in a dtype switch, that is only the
    default, and `cases` has the numbers of the dtypes that lead to each other block.
    """

    end: int
    following: list[int]
    cases: dict[int, list[int]]


def blocks(
    function: Function, never_return: Container[int], is_default: Callable[[int, int], bool]
) -> dict[int, Block]:
    """The blocks that the entry leads to, by their first instruction's index.

    `never_return` has the addresses of such functions. `is_default` says whether a range of
    addresses can be the code with which a switch refuses a dtype.
    """
    words = function.words
    targets = {
        at + distance
        for at, word in enumerate(words)
        if (distance := arm64.distance(word)) is not None and not arm64.is_call(word)
    }

    def plain_block(start: int) -> Block:
        for at in range(start, len(words)):
            word, distance = words[at], arm64.distance(words[at])
            if at > start and at in targets:
                return Block(at, [at], {})
            if arm64.leaves(word):
                return Block(at + 1, [], {})
            if distance is not None and not arm64.is_call(word):
                return Block(
                    at + 1, [at + distance] + ([] if arm64.is_jump(word) else [at + 1]), {}
                )
            if distance is not None and function.address + WORD * (at + distance) in never_return:
                return Block(at + 1, [], {})
        return Block(len(words), [], {})

    def refuses(start: int) -> bool:
        for _ in range(4):  # The message may be put together in several blocks.
            block = plain_block(start)
            if is_default(*(function.address + WORD * at for at in (start, block.end))):
                return True
            if not block.following:
                break
            start = block.following[-1]
        return False

    found: dict[int, Block] = {}
    queue = [0]
    while queue:
        if (start := queue.pop()) in found or not 0 <= start < len(words):
            continue
        block = plain_block(start)
        for at in range(max(start, block.end - _LONGEST_PREPARATION), block.end):
            if (switch := _switch_at(function, at)) and refuses(switch[0]):
                block = Block(block.end, [switch[0]], switch[1])
                break
        found[start] = block
        queue += [*block.following, *block.cases]
    return found


def _switch_at(function: Function, at: int) -> tuple[int, dict[int, list[int]]] | None:
    """The default and the cases, if the instruction begins a switch that could be on a dtype."""
    register = arm64.tested_register(function.words[at])
    if register is None:
        return None
    default = arm64.destination(function, at, register, _NO_DTYPE)
    if default is None or not 0 <= default < len(function.words):
        return None
    cases = defaultdict(list)
    for number in range(len(dtypes.ALL)):
        reached = arm64.destination(function, at, register, number)
        if reached is None or not 0 <= reached < len(function.words):
            return None
        if reached != default:
            cases[reached].append(number)
    is_plausible = sum(not _COMMON.isdisjoint(numbers) for numbers in cases.values()) > 1
    return (default, dict(cases)) if is_plausible else None
