"""What the user states about the app, which no model or source shows."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from opdeps.errors import did_you_mean
from opdeps.model import conditions, dtypes

ASSUME, WITH, DTYPES = "assume", "with", "dtypes"


class Premises(NamedTuple):
    """`assumed` and `added` are the words of --assume and --with. `dtypes` are ScalarType's."""

    assumed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()

    def words(self) -> list[str]:
        """As a command line has them."""
        values = (self.assumed, self.added, tuple(map(dtypes.written, self.dtypes)))
        pairs = zip((ASSUME, WITH, DTYPES), values, strict=True)
        return [word for flag, each in pairs if each for word in (f"--{flag}", ",".join(each))]

    def conditions(self) -> dict[str, str]:
        """Those that are on from the start, and why."""
        typed = dict.fromkeys(
            filter(None, map(dtypes.condition_of, self.dtypes)), "--dtypes has it"
        )
        found = {}
        for each in conditions.TABLE:
            is_ruled_out = each.word in self.assumed or (self.dtypes and each.name == "complex")
            if each.is_usual and not is_ruled_out:
                found[each.name] = "any app may bring it about"
            elif given := {each.word, conditions.EVERY_BRANCH}.intersection(self.added):
                found |= {} if each.is_usual else {each.name: f"--with {min(given)} says so"}
        return typed | found


NONE = Premises()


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
    """A word that the option `kind` does not take."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def stated(settings: Mapping[str, tuple[str, ...]], *flags: tuple[str, ...]) -> Premises:
    """From --assume, --with and --dtypes. Those that keep more add to their settings."""
    values = []
    for (kind, setting), given in zip(settings.items(), flags, strict=True):
        try:
            values.append(parse(kind, given or setting if kind == ASSUME else given + setting))
        except ValueError as error:
            raise Unknown(kind, str(error)) from error
    return Premises(*values)
