"""--assume, --with and --dtypes: what the user says about the app, and no model or source shows."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from opdeps.core import dtypes
from opdeps.support.errors import did_you_mean

ASSUME, WITH, DTYPES = NAMES = "assume", "with", "dtypes"
EVERY_BRANCH = "every-branch"  # The word of --with that turns every condition on.
Vocabulary = Mapping[str, tuple[str, ...]]  # The words that --assume and --with take.


class SelectionOptions(NamedTuple):
    """The words of --assume and of --with, and ScalarType's names for those of --dtypes."""

    assumed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()

    def by_option(self) -> dict[str, list[str]]:
        """The words of each option that has any, as a user writes them."""
        values = (self.assumed, self.added, tuple(map(dtypes.written, self.dtypes)))
        return {option: list(each) for option, each in zip(NAMES, values, strict=True) if each}

    def words(self) -> list[str]:
        """The options as command-line arguments."""
        pairs = self.by_option().items()
        return [word for flag, each in pairs for word in (f"--{flag}", ",".join(each))]


NO_OPTIONS = SelectionOptions()


class UnknownWord(ValueError):
    """The error for a word that the `option` does not take."""

    def __init__(self, option: str, message: str) -> None:
        super().__init__(message)
        self.option = option


def parse(given: Mapping[str, Iterable[str]], vocabulary: Vocabulary) -> SelectionOptions:
    """Parse the values of each option, which may be lists with commas, into a fixed order."""
    return SelectionOptions(*(_parse(name, given.get(name, ()), vocabulary) for name in NAMES))


def _parse(option: str, given: Iterable[str], vocabulary: Vocabulary) -> tuple[str, ...]:
    words = [word.lower() for each in given for word in each.replace(",", " ").split()]
    if option == DTYPES:
        try:
            return dtypes.in_order(set(map(dtypes.parse, words)))
        except ValueError as error:
            raise UnknownWord(option, str(error)) from error
    known = vocabulary[option]
    for word in words:
        if word not in known:
            hint = did_you_mean(word, known, 0.8) or f"; the choices are {', '.join(known)}"
            raise UnknownWord(option, f"{word!r} is not known{hint}")
    return tuple(word for word in known if word in words)
