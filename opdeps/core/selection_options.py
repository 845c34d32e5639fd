"""What the user states about the app, which no model or source shows."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from opdeps.core import dtypes
from opdeps.runtimes.lite import conditions
from opdeps.support.errors import did_you_mean

ASSUME, WITH, DTYPES = KINDS = "assume", "with", "dtypes"


class SelectionOptions(NamedTuple):
    """What the user has stated with --assume, --with and --dtypes.

    `assumed` and `added` are the words of --assume and --with. `dtypes` are ScalarType's names.
    """

    assumed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()

    def by_option(self) -> dict[str, list[str]]:
        """The words of each option that has any, as a user writes them."""
        values = (self.assumed, self.added, tuple(map(dtypes.written, self.dtypes)))
        return {kind: list(each) for kind, each in zip(KINDS, values, strict=True) if each}

    def words(self) -> list[str]:
        """The premises as command-line arguments."""
        pairs = self.by_option().items()
        return [word for flag, each in pairs for word in (f"--{flag}", ",".join(each))]

    def conditions(self) -> dict[str, str]:
        """The conditions that are on from the start, each with the reason."""
        from_dtypes = dict.fromkeys(
            filter(None, map(dtypes.condition_of, self.dtypes)), "--dtypes has it"
        )
        reasons = {}
        for condition in conditions.TABLE:
            is_ruled_out = condition.word in self.assumed or (
                self.dtypes and condition.name == "complex"
            )
            if condition.is_usual and not is_ruled_out:
                reasons[condition.name] = "any app may bring it about"
            elif given := {condition.word, conditions.EVERY_BRANCH}.intersection(self.added):
                if not condition.is_usual:
                    reasons[condition.name] = f"--with {min(given)} says so"
        return from_dtypes | reasons


NONE = SelectionOptions()


def parse(kind: str, given: Iterable[str]) -> tuple[str, ...]:
    """The values of one option, in a fixed order. Each may be a list with commas."""
    words = [word.lower() for each in given for word in each.replace(",", " ").split()]
    if kind == DTYPES:
        return tuple(sorted(set(map(dtypes.parse, words)), key=dtypes.ALL.index))
    known = conditions.ASSUMPTIONS if kind == ASSUME else conditions.ADDITIONS
    for word in words:
        if word not in known:
            hint = did_you_mean(word, known, 0.8) or f"; the choices are {', '.join(known)}"
            raise ValueError(f"{word!r} is not known{hint}")
    return tuple(word for word in known if word in words)


class Unknown(ValueError):
    """The error for a word that the option `kind` does not take."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def stated(settings: Mapping[str, tuple[str, ...]], *flags: tuple[str, ...]) -> SelectionOptions:
    """Combine the values of --assume, --with and --dtypes, in that order, with their settings.

    --with and --dtypes keep more, so they add to their settings. --assume replaces its setting.
    """
    values = []
    for (kind, setting), given in zip(settings.items(), flags, strict=True):
        try:
            values.append(parse(kind, given or setting if kind == ASSUME else given + setting))
        except ValueError as error:
            raise Unknown(kind, str(error)) from error
    return SelectionOptions(*values)
