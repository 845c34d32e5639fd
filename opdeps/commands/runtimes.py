"""`opdeps runtimes`: the runtimes whose graphs come with opdeps."""

from typing import NamedTuple

from opdeps.runtimes import catalogue
from opdeps.support import versions


class Bundled(NamedTuple):
    """A name for --runtime, and the sources that its graph was made from."""

    name: str
    source: str


def runtimes() -> list[Bundled]:
    return [
        Bundled(
            each.name,
            f"all those of {each.title}" if each.version == versions.ANY else each.graph_source,
        )
        for each in catalogue.BUNDLED
    ]
