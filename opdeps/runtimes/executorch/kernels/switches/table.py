"""The kernel table: each operator's kernels, and the dtype switches that each can reach."""

import msgspec

from opdeps.core.graph.model import Graph
from opdeps.runtimes.executorch.kernels.switches.facts import Place, Switch
from opdeps.runtimes.executorch.kernels.switches.terms import UNKNOWN, Term
from opdeps.support.errors import OpdepsError


class Summary(msgspec.Struct, omit_defaults=True):
    """All the switches that a function can reach, in terms of its parameters.

    `unchanged` has the positions of the arguments that it leaves as they were, and `files` the
    sources that define it.
    """

    parameters: list[str] = []
    switches: list[Switch] = []
    unchanged: list[int] = []
    files: list[str] = []


class Kernel(msgspec.Struct, omit_defaults=True):
    """One implementation of an operator.

    `summaries` are keys into the table's. There are none if its code could not be read, and then it
    may reach any switch. A build keeps a primitive operator only if its `macro` is defined.
    The kernel refuses any call for which the term `succeeds` cannot hold.
    """

    library: str
    function: str
    place: Place
    summaries: list[str] = []
    is_boxed: bool = False
    is_registered_by_code: bool = False  # And so whatever the selection.
    macro: str = ""
    succeeds: int = UNKNOWN


class KernelTable(msgspec.Struct):
    """The kernels of ExecuTorch itself, or of a user's sources.

    `always` are the switches that can run with no operator being called. `sources_digest`
    identifies those of ExecuTorch's files that the table depends on, if any; a union of tables has
    each one's, with spaces between. `links_to` has, for
    each source, the others that define what it calls, and is None if some source could not be read.
    An older table does not know which calls a kernel refuses, and lacks `has_refusals`.
    """

    terms: list[Term] = []
    kernels: dict[str, list[Kernel]] = {}
    summaries: dict[str, Summary] = {}
    always: list[Switch] = []
    sources_digest: str = ""
    links_to: dict[str, list[str]] | None = None
    has_refusals: bool = False
    pruned_by_executorch: list[str] = []  # The sources that its own dtype build has an effect on.


def of_graph(graph: Graph) -> KernelTable:
    """The table that one of ExecuTorch's graphs holds."""
    try:
        table = msgspec.json.decode(graph.details, type=KernelTable)
        _require_whole(table)
    except (msgspec.DecodeError, ValueError) as error:
        raise OpdepsError(
            f"the graph's table of kernels is damaged ({error}); run `opdeps analyze` again"
        ) from error
    return table


def _require_whole(table: KernelTable) -> None:
    switches = [*table.always, *(s for each in table.summaries.values() for s in each.switches)]
    used = {term for switch in switches for term in (switch.tag, switch.dtype, switch.guard)}
    used |= {kernel.succeeds for each in table.kernels.values() for kernel in each}
    keys = {key for each in table.kernels.values() for k in each for key in k.summaries}
    if (
        any(not 0 <= part < index for index, term in enumerate(table.terms) for part in term.parts)
        or not used <= set(range(len(table.terms)))
        or not keys <= table.summaries.keys()
    ):
        raise ValueError("it refers to an entry that it lacks")
