"""Adds XNNPACK's table to the analysis of a checkout of ExecuTorch."""

from pathlib import Path

from opdeps.core.graph.model import Graph, Problem
from opdeps.cxx.analysis import Linker
from opdeps.cxx.parsing import cache
from opdeps.cxx.parsing.runner import Unit
from opdeps.files import graph_store
from opdeps.runtimes.executorch.backends.xnnpack import sources, table
from opdeps.runtimes.executorch.backends.xnnpack.analysis import derive, ir, planning
from opdeps.runtimes.executorch.backends.xnnpack.table import Tables
from opdeps.support import code_digest, gc_pause, recursion


def added_to(kernels: Linker, checkout: Path, bundled_file: Path) -> Linker:
    """A linker that takes XNNPACK's units itself, and gives the others to `kernels`.

    An error in them leaves the graph complete, since XNNPACK can stay whole.
    """

    def link(units: list[Unit], failures: list[Problem]) -> tuple[Graph, list[str]]:
        own = [unit for unit in units if unit.command.extractor == planning.EXTRACTOR]
        others = [unit for unit in units if unit.command.extractor != planning.EXTRACTOR]
        only_own = _places_of_errors(own) - _places_of_errors(others)
        graph, stale = kernels.link(
            others, [p for p in failures if (p.file, p.line) not in only_own]
        )
        tables = _tables(checkout, graph.torch_version or "", own, bundled_file)
        return table.into_graph(graph, tables), stale

    digests = [
        sources.digest(checkout, each) for each in (sources.BACKEND_FILES, sources.LIBRARY_FILES)
    ]
    inputs = (
        kernels.inputs,
        code_digest.digest_of(__name__),
        digests,
        sources.pinned_commit(checkout),
    )
    return Linker(link, inputs)


def _places_of_errors(units: list[Unit]) -> set[tuple[str, int]]:
    return {(failure.file, failure.line) for unit in units for failure in unit.failures}


@recursion.up_to(20_000)
@gc_pause.paused()
def _tables(checkout: Path, version: str, units: list[Unit], bundled_file: Path) -> Tables:
    if not units:
        same = sources.tables_for(checkout, graph_store.read(bundled_file))
        return Tables(
            same[:1], "" if same else f"the checkout lacks the sources in {sources.LIBRARY}"
        )
    for failure in (failure for unit in units for failure in unit.failures):
        return Tables(obstacle=f"{failure.file}:{failure.line} does not parse: {failure.message}")
    try:
        code = [cache.decode(unit.details(), ir.UnitCode) for unit in units]
        return Tables([derive.table_of(checkout, version, code)])
    except derive.NoRule as error:
        return Tables(obstacle=str(error))
    except RecursionError:
        return Tables(obstacle="XNNPACK's calls nest too deeply to follow")
