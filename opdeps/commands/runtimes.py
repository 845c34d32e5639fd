"""`opdeps runtimes`: the runtimes whose graphs come with opdeps."""

from typing import NamedTuple

from opdeps.runtimes import catalogue


class Bundled(NamedTuple):
    """A name for --runtime, and the sources that its graph was made from."""

    name: str
    source: str


def runtimes() -> list[Bundled]:
    return [Bundled(runtime.name, runtime.graph_source) for runtime in catalogue.BUNDLED]
