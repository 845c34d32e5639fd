"""Joins the kernel tables of several versions into one that is safe for each of them."""

from collections import defaultdict

from msgspec.structs import replace

from opdeps.runtimes.executorch.kernels.switches.link import Linker, copied
from opdeps.runtimes.executorch.kernels.switches.table import Kernel, KernelTable, Summary
from opdeps.runtimes.executorch.kernels.switches.terms import Copier, Operation
from opdeps.support import recursion


@recursion.up_to(20_000)
def of(tables: list[KernelTable]) -> KernelTable:
    """A kernel of the union reaches the switches of all its versions, and refuses what all do.

    The places are those of the first table that has the kernel or the switch.
    """
    linker, joined = Linker([]), KernelTable(has_refusals=all(t.has_refusals for t in tables))
    kernels: dict[str, dict[str, Kernel]] = defaultdict(dict)
    links: dict[str, set[str]] = defaultdict(set)
    for table in tables:
        copy = Copier(table.terms, linker.terms)
        joined.always += [copied(switch, copy) for switch in table.always]
        for key, summary in table.summaries.items():
            summary = replace(summary, switches=[copied(each, copy) for each in summary.switches])
            joined.summaries[key] = _both_summaries(joined.summaries.get(key, summary), summary)
        for operator, each in table.kernels.items():
            for kernel in (replace(k, succeeds=copy(k.succeeds)) for k in each):
                known = kernels[operator].get(kernel.library, kernel)
                kernels[operator][kernel.library] = replace(
                    known,
                    summaries=sorted({*known.summaries, *kernel.summaries}),
                    macro=known.macro if known.macro == kernel.macro else "",
                    succeeds=linker.terms.make(Operation.OR, known.succeeds, kernel.succeeds),
                )
        for file, called in (table.links_to or {}).items():
            links[file].update(called)
    joined.kernels = {operator: list(each.values()) for operator, each in kernels.items()}
    joined.pruned_by_executorch = sorted({f for t in tables for f in t.pruned_by_executorch})
    joined.sources_digest = " ".join(table.sources_digest for table in tables)
    if all(table.links_to is not None for table in tables):
        joined.links_to = {file: sorted(links[file]) for file in sorted(links)}
    return linker.compacted(joined)


def _both_summaries(first: Summary, second: Summary) -> Summary:
    """A switch that has only moved to another line counts once."""
    switches = {(s.tag, s.dtype, s.guard, s.cases): s for s in second.switches + first.switches}
    return Summary(
        first.parameters,
        list(switches.values()),
        [position for position in first.unchanged if position in second.unchanged],
        sorted({*first.files, *second.files}),
    )
