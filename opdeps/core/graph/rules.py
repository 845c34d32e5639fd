"""What a runtime knows about its graph that the graph's file does not say."""

from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from opdeps.core.selection_options import SelectionOptions


class Condition(NamedTuple):
    """A kind of tensor, or a mode, that may or may not occur in an app. Some calls depend on one.

    `word` is its name on the command line. If `is_usual`, it is on unless `--assume word` is given.
    Otherwise it is off unless `--with word` turns it on. `other_remedy` is a second way to do so.
    """

    name: str
    meaning: str
    word: str
    is_usual: bool = False
    other_remedy: str = ""

    @property
    def remedy(self) -> str:
        """What the user can do to turn it on."""
        usual = f"drop --assume {self.word}" if self.is_usual else f"add --with {self.word}"
        return f"{usual}, or {self.other_remedy}" if self.other_remedy else usual


class Trigger(NamedTuple):
    """Why a condition is on. `maker` is the operator or class that turns it on, if one does."""

    reason: str = ""
    maker: str = ""


class GraphRules(NamedTuple):
    """How to search one runtime's graphs. The defaults suit one whose calls have no conditions.

    `turned_on_by` gives the condition that selecting an operator turns on, and `stated_by` those
    that the user's options turn on, each with the reason. The runtime's own code may name operators
    with the `absent_prefixes`, although none of its builds has them.
    """

    conditions: Sequence[Condition] = ()
    turned_on_by: Callable[[str], str | None] = lambda operator: None
    stated_by: Callable[[SelectionOptions], dict[str, str]] = lambda options: {}
    absent_prefixes: tuple[str, ...] = ()

    def off(self, on: Container[str]) -> frozenset[str]:
        """The conditions that are not `on`. One that only a later opdeps knows is never off."""
        return frozenset(each.name for each in self.conditions if each.name not in on)


NO_RULES = GraphRules()
