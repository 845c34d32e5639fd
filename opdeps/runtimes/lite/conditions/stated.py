"""The conditions that --assume, --with and --dtypes turn on."""

from opdeps.core import dtypes
from opdeps.core.selection_options import EVERY_BRANCH, SelectionOptions
from opdeps.runtimes.lite import conditions


def by_options(options: SelectionOptions) -> dict[str, str]:
    """The conditions that are on from the start, each with the reason."""
    on = dict.fromkeys(filter(None, map(dtypes.condition_of, options.dtypes)), "--dtypes has it")
    for condition in conditions.TABLE:
        if not condition.is_usual:
            if given := {condition.word, EVERY_BRANCH}.intersection(options.added):
                on[condition.name] = f"--with {min(given)} says so"
        elif not (
            condition.word in options.assumed or (options.dtypes and condition.name == "complex")
        ):
            on[condition.name] = "any app may bring it about"
    return on
