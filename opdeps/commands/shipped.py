"""Reads what a shipped library or package has, in place of the selection that it was built from."""

import functools
import operator
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from opdeps.binary import reader
from opdeps.binary.image import Image
from opdeps.binary.size.names import Names
from opdeps.commands.chosen_runtime import ChosenRuntime
from opdeps.core import parts, verdict
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.inputs import Input
from opdeps.core.selection import Selection
from opdeps.core.selection_options import SelectionOptions
from opdeps.runtimes.component import Shipped
from opdeps.support.errors import OpdepsError


def read(
    paths: Sequence[Path], chosen: ChosenRuntime, graph: OperatorGraph, models: list[Input]
) -> list[Selection]:
    """One selection for each ABI, or a single one if they agree. It needs no symbols."""
    label = " and ".join(map(str, paths))
    by_abi, unlinked = defaultdict[str, list[Image]](list), []
    for path in paths:
        for found in reader.read(path):
            if not found.image.is_linked:
                text = (
                    f"{path} is not linked; an app has what it registers only if it links it whole"
                )
                unlinked.append(verdict.unknown(text, "name the app, or its shared library"))
            by_abi[found.abi].append(found.image)
    nothing = Selection(
        pruned=frozenset({parts.OPERATOR}), doubts=tuple(unlinked), is_from_binary=True
    )
    builds = {}
    for abi, images in sorted(by_abi.items()):
        with reader.reading(label):
            shipped = _contents(images, Names(graph))
            signs = [each.found_in(graph, shipped, models) for each in chosen.runtime.components]
        if not (shares := list(filter(None, signs))):
            where = f" for {abi}" if len(by_abi) > 1 else ""
            raise OpdepsError(
                f"{label} has no runtime of {chosen.runtime.title}{where}; name the package, or "
                "each library that has operators, with --binary"
            )
        # A binary does not record its options, so the settings stand for them.
        assumed = (*chosen.workspace.options().assumed, *shares[0].stated.assumed)
        options = chosen.workspace.options(SelectionOptions(assumed))._replace(dtypes=())
        builds[f"{label} ({abi})"] = replace(
            functools.reduce(operator.or_, shares, nothing), options=options
        )
    first, *others = builds.values()
    if all(each == first for each in others):
        builds = {label: first}
    return [replace(each, path=Path(name)) for name, each in builds.items()]


def _contents(images: list[Image], names: Names) -> Shipped:
    defined = {name for image in images for name in names.defined(names.schemas(image).values())}
    data = b"\0".join(
        image.data[offset : offset + size]
        for image in images
        for _, offset, size in image.regions.stored(code=False)
    )
    return Shipped(defined, data)
