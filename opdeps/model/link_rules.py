"""What a runtime has to tell the linker, when its own sources are the ones being analysed."""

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
    patterns for the dispatch keys that never occur in it.
    """

    entry_points: tuple[str, ...] = ()
    unused_keys: tuple[str, ...] = ()
    dynamic_sites: tuple[DynamicSite, ...] = ()
