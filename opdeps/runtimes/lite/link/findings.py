"""What evaluating a function finds out."""

from dataclasses import dataclass, field

from opdeps.runtimes.lite.link.values import Function, Handle, Path

OPERATOR, CLASS, FALLBACK = "operator", "class", "fallback"


@dataclass(frozen=True)
class Unresolved:
    """A site where a name or a callee could not be worked out. `path` ends at the site."""

    kind: str
    message: str
    path: Path


@dataclass(frozen=True)
class Registration:
    """One registration of an operator, a custom class or a fallback, as `kind` says.

    `name` is None when it is not known, and `unresolved` then says why. `key` is the dispatch key.
    """

    kind: str
    name: str | None
    key: str | None
    path: Path
    kernel: Function | None = None
    schema: str = ""
    unresolved: Unresolved | None = None
    carried: tuple[Function | Handle, ...] = ()  # What a closure or functor kernel holds.
    defines: bool = False  # It gives the schema.
    selective: bool = False
    certain: bool = False  # The site can have no other name.


@dataclass
class Findings:
    """All that one evaluation of a function found, each with the path to its site.

    `runs` lists functions that are called, and `escapes` closures that may be. `leaks` are the
    callables that went where no rule follows them.
    """

    lookups: list[tuple[str, Path]] = field(default_factory=list)
    unresolved: list[Unresolved] = field(default_factory=list)
    registrations: list[Registration] = field(default_factory=list)
    runs: list[tuple[Function, Path]] = field(default_factory=list)
    escapes: list[tuple[Function, Path]] = field(default_factory=list)
    leaks: list[tuple[Function, Path]] = field(default_factory=list)
