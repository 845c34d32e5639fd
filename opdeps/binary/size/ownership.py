"""Shares a binary's bytes out among its operators.

A piece belongs to the nearest operator that dominates it: the one without which the build would
drop it. If the operators are numbered in preorder of their own dominator tree, that is the common
ancestor of the least and the greatest number that reach the piece. So two searches serve for any
number of operators.
"""

from collections import Counter
from collections.abc import Container, Mapping

import numpy as np

from opdeps.binary.image import Untraceable, ints
from opdeps.binary.size.breakdown import Part, always_and_rest
from opdeps.binary.size.pieces import Edges, Pieces
from opdeps.binary.size.registrations import Registrations
from opdeps.binary.size.retention import Retention

SHARED, ALWAYS, REST = "[shared by operators]", "[kept whatever the operators]", "[unattributed]"


class Ownership:
    """The bytes of a binary that each operator is responsible for.

    `own` and `others` add up to what is shipped.

    `retained` adds to an operator's own bytes those of the operators that only it needs, and what
    only they share. `exported` is what a library's exports would keep, if they were left aside.
    """

    def __init__(
        self,
        pieces: Pieces,
        registered: Registrations,
        counted: Container[str],
        dominators: Mapping[str, str],
    ) -> None:
        """What is registered for an operator that is not `counted` is kept in any case."""
        self.retention = Retention(pieces, registered, counted)
        self._nodes, self._weights = self.retention.operators, self.retention.weights
        operators, always = ints(list(self._nodes.values())), self.retention.always
        self.exported = self.retention.exported
        self._edges: Edges = self.retention.edges.into(~always)

        tree = _DominatorTree(list(self._nodes), dominators)
        labels, count = ints([tree.numbers[name] for name in self._nodes]), len(tree.numbers)
        least = self._edges.least(operators, labels, count)
        greatest = -self._edges.least(operators, -labels, 1)
        reached = least < count
        self._is_shared = reached & (least != greatest)
        pairs, groups = np.unique(least[reached] * count + greatest[reached], return_inverse=True)
        sizes = ints(np.bincount(groups, self._weights[reached]))
        self.own: Counter[str] = Counter(dict.fromkeys(self._nodes, 0))
        self.retained: Counter[str] = Counter()
        for pair, size in zip(pairs.tolist(), sizes.tolist(), strict=True):
            first, last = divmod(pair, count)
            if first == last:
                self.own[tree.names[first]] = size
            for name in tree.ancestors(first, last):
                self.retained[name] += size
        self.others = {
            SHARED: int(self._weights[self._is_shared].sum()),
            ALWAYS: int(self._weights[always].sum()),
        }
        self.others[REST] = pieces.binary.shipped - self.own.total() - sum(self.others.values())
        if self.others[REST] < 0:
            raise Untraceable("its unwinding or symbol tables account for more bytes than it has")
        self._breakdown: dict[str, list[Part]] = {}

    def breakdown(self) -> dict[str, list[Part]]:
        """The parts of the rows ALWAYS and REST, largest first. They add up to their row."""
        if not self._breakdown:
            try:
                always, rest = always_and_rest(self.retention, self.others[REST])
            except Untraceable as reason:
                name = f"[not broken down: {reason}]"
                always, rest = ([Part(name, self.others[row], [])] for row in (ALWAYS, REST))
            self._breakdown = {ALWAYS: always, REST: rest}
        return self._breakdown

    def shared(self, name: str) -> int:
        """The bytes that an operator uses together with others."""
        if name not in self._nodes:
            return 0
        reached = np.flatnonzero(self._edges.reach(ints([self._nodes[name]]), is_bounded=False))
        return int(self._weights[reached[self._is_shared[reached]]].sum())


class _DominatorTree:
    """The operators' dominator tree, numbered in preorder."""

    def __init__(self, operators: list[str], dominators: Mapping[str, str]) -> None:
        paths = {}
        for name in {*operators, *dominators, *dominators.values()}:
            path = [name]
            while path[-1] in dominators:
                path.append(dominators[path[-1]])
            paths[name] = path[::-1]
        self.names = sorted(paths, key=paths.__getitem__)
        self.numbers = {name: number for number, name in enumerate(self.names)}
        self._paths = [paths[name] for name in self.names]

    def ancestors(self, first: int, last: int) -> list[str]:
        return [a for a, b in zip(self._paths[first], self._paths[last], strict=False) if a == b]
