"""What keeps each piece of a binary alive: an operator, or something that runs in any case."""

from collections.abc import Container

import numpy as np

from opdeps.binary.image import ints
from opdeps.binary.size.pieces import Edges, Pieces
from opdeps.binary.size.registrations import Registrations

_FEW_EXPORTS = 100


class Retention:
    """A binary's pieces as a graph, with one more node for each operator.

    `operators` has those nodes, and `weights` the bytes of every node. Each of the pieces'
    references is an edge from its entry in `sources`: the operator that it registers, or else its
    own piece. `roots` are the nodes that stay whatever the operators, and `always` is all that they
    reach. `exported` is what a library's exports would keep, if they were left out of the roots.
    """

    def __init__(self, pieces: Pieces, registered: Registrations, counted: Container[str]) -> None:
        """What is registered for an operator that is not `counted` is kept in any case."""
        self.pieces, self.registered = pieces, registered
        self.operators = {
            name: len(pieces) + index
            for name, index in registered.operators.items()
            if name in counted
        }
        self.weights = np.append(pieces.weights, np.zeros(len(registered.operators), np.int64))
        for (piece, index), claimed in registered.code.items():
            size = min(max(claimed, 0), self.weights[piece])  # It may not be in the file at all.
            self.weights[piece] -= size
            self.weights[len(pieces) + index] += size
        owners = ints(registered.owners)
        self.sources = np.where(owners < 0, pieces.sources, owners + len(pieces))
        self.edges = Edges(len(self.weights), self.sources, pieces.targets)

        operators = ints(list(self.operators.values()))
        uncounted = np.setdiff1d(np.arange(len(pieces), len(self.weights)), operators)
        self.roots = np.append(pieces.at(pieces.links.initializers), uncounted)
        self.always = self.edges.reach(self.roots)
        free = self.edges.reach(operators, self.always) & ~self.always
        exports = pieces.at(pieces.links.exports)
        with_exports = self.edges.reach(exports, self.always)
        # Without hidden visibility the kernels are exported, and nothing would be an operator's.
        self.exported = int(self.weights[free & with_exports].sum())
        is_most = 2 * self.exported > self.weights[free].sum()
        if not is_most or len(exports) < _FEW_EXPORTS:
            self.roots, self.always, self.exported = np.append(self.roots, exports), with_exports, 0
