"""The components of a shipped library: the clues to each one's bytes, and what keeps it there."""

from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

from opdeps.core.parts import Part


class Keeper(Enum):
    """What decides whether a build has a component."""

    NOTHING = auto()  # Every build has it.
    PROGRAMS = auto()  # A selection has it if a program names its `part`.
    OPERATORS = auto()  # A selection has only those of its operators that the programs call.
    APP = auto()  # The app's own code may call it, so it stays without its `assumption`.
    USER = auto()  # It is a choice, such as one of speed, which a selection leaves alone.


class ComponentClue(NamedTuple):
    """One row of the table of components, and how to know its bytes, also in a stripped binary.

    `about` is a sentence on what it is. `setting` removes it, or is empty if nothing does, and
    `advice` says more about that. A selection stops exporting one that `is_internal`.

    `symbols` and `shared_symbols` are regular expressions for the start of a name such as
    `ns::Class::method`. The second is for names that other components use too, and counts only
    for what none of those refers to. `texts` is one for any part of a string, which marks the code
    that uses it. `registered_as` is a whole string, and marks only code that runs at start-up.
    A binary that has the bytes of `pruned_mark` was built with only some of what is inside `part`.

    A runtime lists its components with the least likely to go first, since code that several of
    them use counts for the first.
    """

    name: str
    about: str
    keeper: Keeper = Keeper.NOTHING
    setting: str = ""
    advice: str = ""
    part: Part | None = None
    assumption: str = ""
    is_internal: bool = False
    symbols: str = ""
    shared_symbols: str = ""
    texts: str = ""
    registered_as: str = ""
    operators: Collection[str] = ()
    pruned_mark: bytes = b""
