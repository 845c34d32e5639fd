"""Reads what a shipped library or package has, in place of the selection that it was built from."""

import functools
import operator
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from opdeps.binary import reader
from opdeps.binary.image import Image
from opdeps.binary.size.names import Names
from opdeps.commands import current, runtime_choice
from opdeps.commands.chosen_runtime import ChosenRuntime
from opdeps.commands.workspace import Workspace
from opdeps.core import parts, verdict
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input, SelectionFile
from opdeps.core.selection import Selection
from opdeps.core.selection_options import SelectionOptions
from opdeps.core.verdict import Finding
from opdeps.runtimes import catalogue
from opdeps.runtimes.component import Shipped
from opdeps.runtimes.runtime import Runtime
from opdeps.support.errors import OpdepsError


class Builds(NamedTuple):
    """One selection for each ABI, or a single one if they agree, with their runtime and graph."""

    chosen: ChosenRuntime
    graph: OperatorGraph
    selections: list[Selection]


def read(
    workspace: Workspace, paths: Sequence[Path], models: list[Input], family: Runtime | None = None
) -> Builds:
    """It needs no symbols. Binaries that record their selection also say which version they are."""
    label = " and ".join(map(str, paths))
    by_abi, doubts = defaultdict[str, list[Image]](list), []
    for path in paths:
        for found in reader.read(path):
            if not found.image.is_linked:
                text = (
                    f"{path} is not linked; an app has what it registers only if it links it whole"
                )
                doubts.append(verdict.unknown(text, "name the app, or its shared library"))
            by_abi[found.abi].append(found.image)
    family = family or runtime_choice.by_inputs(models)
    with reader.reading(label):
        records = {abi: _records(images, family) for abi, images in by_abi.items()}
    workspace = current.with_graph(workspace)
    if first := next((record for each in records.values() for record in each), None):
        workspace = runtime_choice.for_earlier_build(
            workspace, SelectionFile(paths[0], recorded=first)
        )
        family = catalogue.family_named(first.runtime)
    family = family or runtime_choice.by_earlier_output(workspace, paths)
    chosen = runtime_choice.choose(workspace, family)
    graph, builds = chosen.open_graph(), {}
    for abi, images in sorted(by_abi.items()):
        with reader.reading(label):
            shipped = _contents(images, Names(graph), next(iter(records[abi]), None))
            build = _selection(chosen, graph, shipped, models, [*doubts, *_mixture(records[abi])])
        if not build:
            where = f" for {abi}" if len(by_abi) > 1 else ""
            raise OpdepsError(
                f"{label} has no runtime of {chosen.runtime.title}{where}; name the package, or "
                "each library that has operators, with --binary"
            )
        builds[f"{label} ({abi})"] = build
    one, *others = builds.values()
    if all(each == one for each in others):
        builds = {label: one}
    return Builds(chosen, graph, [replace(each, path=Path(name)) for name, each in builds.items()])


def _records(images: list[Image], family: Runtime | None) -> list[Selection]:
    runtimes = [family] if family else catalogue.RUNTIMES
    found = (each for r in runtimes for image in images for each in r.records_in(image.data))
    return list({each.digest: each for each in found}.values())


def _mixture(records: list[Selection]) -> list[Finding]:
    text = f"its pieces were built from {len(records)} different selections"
    return [verdict.unknown(text, "build them all from one")] if records[1:] else []


def _contents(images: list[Image], names: Names, record: Selection | None) -> Shipped:
    defined = {name for image in images for name in names.defined(names.schemas(image).values())}
    data = b"\0".join(
        image.data[offset : offset + size]
        for image in images
        for _, offset, size in image.regions.stored(code=False)
    )
    return Shipped(defined, data, record)


def _selection(
    chosen: ChosenRuntime,
    graph: OperatorGraph,
    shipped: Shipped,
    models: list[Input],
    doubts: list[Finding],
) -> Selection | None:
    """What the binaries of one ABI have. None if they show no sign of the runtime."""
    signs = [each.found_in(graph, shipped, models) for each in chosen.runtime.components]
    if not (shares := list(filter(None, signs))):
        return None
    nothing = Selection(
        pruned=frozenset({parts.OPERATOR}), doubts=tuple(doubts), is_from_binary=True
    )
    build = functools.reduce(operator.or_, shares, nothing)
    if record := shipped.record:
        return replace(
            build,
            runtime=record.runtime,
            is_incomplete=record.is_incomplete,
            options=record.options,
            details=record.details,
        )
    # Without a record, the settings stand for the options.
    assumed = (*chosen.workspace.options().assumed, *shares[0].stated.assumed)
    options = chosen.workspace.options(SelectionOptions(assumed))._replace(dtypes=())
    return replace(build, options=options)
