"""Tells whether two units' definitions of one function do the same.

They may not, since macros can differ. Nor can they be compared as they are: each unit numbers its
own variables, and has its own keys for the lambdas, static helpers and constants that it refers to.
"""

from collections.abc import Iterator, Mapping

import msgspec

from opdeps.runtimes.lite.extract import ir
from opdeps.runtimes.lite.extract.facts import Flag, Symbol

_KEYS = frozenset({"symbol", "symbols", "callee"})
_NUMBERS = frozenset({"number", "variable", "parameters", "result", "site", "loop"})


class Copies:
    """Compares definitions of one symbol that come from different units.

    `symbols` may still grow. It must have every symbol of the units that are compared.
    `originals` maps each key in a definition that proved to be a copy to the same key in the first.
    """

    def __init__(self, symbols: Mapping[int, Symbol]) -> None:
        self.originals: dict[int, int] = {}
        self._symbols = symbols
        self._initializers: dict[int, Symbol] = {}

    def note_initializer(self, symbol: Symbol) -> None:
        """Remember which global this initialises.

        A constant does not refer to its initialiser, but two are the same only if their
        initialisers are.
        """
        match symbol.body:
            case ir.Body(statements=[*_, ir.Store(target=ir.Global(symbol=variable))]):
                self._initializers[variable] = symbol

    def are_same(self, first: Symbol, second: Symbol) -> bool:
        """Whether two definitions, and all of their units' own that they refer to, are alike."""
        pairs, seen = [(first, second)], set[tuple[int, int]]()
        for left, right in pairs:
            (left_shape, left_keys), (right_shape, right_keys) = _describe(left), _describe(right)
            if left_shape != right_shape:
                return False
            for keys in zip(left_keys, right_keys, strict=True):
                if keys[0] != keys[1] and keys not in seen:
                    seen.add(keys)
                    if (more_pairs := self._pairs_to_compare(*keys)) is None:
                        return False
                    pairs += more_pairs
        self.originals.update((copy, original) for original, copy in seen)
        return True

    def _pairs_to_compare(self, first: int, second: int) -> list[tuple[Symbol, Symbol]] | None:
        """The pairs of symbols that must match for two keys to mean the same. None if none can."""
        pairs = []
        for table in (self._symbols, self._initializers):
            left, right = table.get(first), table.get(second)
            if left and right and left.flags == right.flags and _is_closed(left):
                pairs.append((left, right))
            elif left or right:
                return None
        return pairs


def _is_closed(symbol: Symbol) -> bool:
    """Whether its definition alone decides what it leads to: it is not mutable or virtual."""
    return symbol.flags & (Flag.DEFINED | Flag.MUTABLE | Flag.VIRTUAL) == Flag.DEFINED


def _describe(symbol: Symbol) -> tuple[list[object], list[int]]:
    """Split a definition into its shape, which is alike in every unit, and the keys in it."""
    shape: list[object] = [symbol.name, symbol.place, [ref[1:] for ref in symbol.refs]]
    shape.append(list((symbol.guards or {}).values()))
    keys = [ref[0] for ref in symbol.refs]
    numbers = {number: number for number in range(ir.FIRST_VARIABLE)}
    for field, value in _leaves("", symbol.body):
        if isinstance(value, int) and field in _KEYS:
            keys.append(value)
            shape.append(field)
        elif isinstance(value, int) and field in _NUMBERS:
            shape.append(numbers.setdefault(value, len(numbers)))
        else:
            shape.append(value)
    return shape, keys


def _leaves(field: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, msgspec.Struct):
        yield "", type(value)
        for name in value.__struct_fields__:
            yield from _leaves(name, getattr(value, name))
    elif isinstance(value, list | tuple):
        yield "", len(value)
        for item in value:
            yield from _leaves(field, item)
    else:
        yield field, value
