"""What the linker is told from outside: about PyTorch's own sources, and models in a user's."""

from collections.abc import Callable
from typing import NamedTuple


class DynamicSite(NamedTuple):
    """A site that cannot be resolved, but is known to need no operator, for the `reason` given.

    `kind` is that of the problem. `function` and `file` are shell-style patterns.
    """

    kind: str
    function: str
    file: str
    reason: str


class LinkRules(NamedTuple):
    """The facts about a runtime that its sources do not show.

    `entry_points` are the functions that an app calls to load and run any model. `unused_keys` are
    patterns for the dispatch keys that never occur in it. `drift` describes each entry of opdeps's
    tables that the sources turned out not to have. `details` go into the graph as they are.
    """

    entry_points: tuple[str, ...] = ()
    unused_keys: tuple[str, ...] = ()
    dynamic_sites: tuple[DynamicSite, ...] = ()
    drift: tuple[str, ...] = ()
    details: bytes = b""


class ModelNeeds(NamedTuple):
    """The operators and classes that a model in the sources needs, and what it turns on."""

    names: tuple[str, ...]
    conditions: tuple[str, ...]


class ModelReader(NamedTuple):
    """Reads a model that the sources hold as an array, for the operators that it needs.

    `read` is given the model's bytes, and returns None if it cannot read them. `version` changes
    whenever its answers may.
    """

    read: Callable[[bytes], ModelNeeds | None]
    version: object
