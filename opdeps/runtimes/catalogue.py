"""The runtimes that opdeps knows, and their names."""

from dataclasses import replace

from opdeps.core.selection_options import ASSUME, EVERY_BRANCH, WITH, Vocabulary
from opdeps.runtimes.executorch.executor import ExecuTorch
from opdeps.runtimes.lite.interpreter import LiteInterpreter
from opdeps.runtimes.runtime import Runtime
from opdeps.support import versions

# The newest of each family.
RUNTIMES: tuple[Runtime, ...] = tuple(
    family(next(iter(family.graph_versions))) for family in (LiteInterpreter, ExecuTorch)
)
DEFAULT = RUNTIMES[0]  # For a list of names, or C++ sources, which do not say.
# By every name that --runtime takes without a checkout.
BUNDLED = {
    f"{family.family}-{version}": replace(family, version=version)
    for family in RUNTIMES
    for version in (*family.graph_versions, versions.ANY)
}
FORMAT_NAMES = tuple(dict.fromkeys(name for each in RUNTIMES for name in each.formats))

_CONDITIONS = [condition for each in RUNTIMES for condition in each.graph_rules.conditions]
VOCABULARY: Vocabulary = {
    ASSUME: (
        *(each.word for each in _CONDITIONS if each.is_usual),
        *(interface.word for each in RUNTIMES for interface in each.stock_build.interfaces),
    ),
    WITH: (
        *(each.word for each in _CONDITIONS if not each.is_usual),
        EVERY_BRANCH,
        *(word for each in RUNTIMES for word in each.backend_words),
    ),
}


def family_named(name: str) -> Runtime | None:
    """The newest of a family, by that family's name with or without a version."""
    return next((each for each in RUNTIMES if each.family == name.partition("-")[0]), None)
