"""Reads what a shipped library or package has, in place of the selection that it was built from."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from opdeps.binary import reader
from opdeps.binary.image import Image
from opdeps.binary.size.names import Names
from opdeps.commands.workspace import Workspace
from opdeps.core import verdict
from opdeps.core.inputs import Input, Kind, parse_root
from opdeps.core.selection_options import ASSUME, parse
from opdeps.core.verdict import Finding
from opdeps.runtimes.runtime import Runtime, Shipped
from opdeps.support.errors import OpdepsError


class Build(NamedTuple):
    """What a build has, and the `doubts` about that which hold for any model."""

    built_from: Input
    doubts: tuple[Finding, ...] = ()


def read(
    paths: Sequence[Path], runtime: Runtime, workspace: Workspace, models: list[Input]
) -> list[Build]:
    """One selection for each ABI, or a single one if they agree. It needs no symbols."""
    graph = workspace.open_graph()
    names, label = Names(graph), " and ".join(map(str, paths))
    by_abi, unlinked = defaultdict[str, list[Image]](list), []
    for path in paths:
        for found in reader.read(path):
            if not found.image.is_linked:
                text = (
                    f"{path} is not linked; an app has what it registers only if it links it whole"
                )
                unlinked.append(verdict.unknown(text, "name the app, or its shared library"))
            by_abi[found.abi].append(found.image)
    builds = {}
    for abi, images in sorted(by_abi.items()):
        with reader.reading(label):
            defined = {n for image in images for n in names.defined(names.schemas(image).values())}
            shipped = Shipped(defined, _data_of(images))
            contents = runtime.contents_of(shipped, graph, models)
        if not contents:
            where = f" for {abi}" if len(by_abi) > 1 else ""
            raise OpdepsError(
                f"{label} has no runtime of {runtime.title}{where}; name the package, or each "
                "library that has operators, with --binary"
            )
        builds[f"{label} ({abi})"] = contents
    first, *others = builds.values()
    if all(each == first for each in others):
        builds = {label: first}
    premises = workspace.config.premises_with()._replace(dtypes=())
    # A selection of dtypes also leaves out the calls that only complex tensors need.
    without_complex = premises._replace(assumed=parse(ASSUME, (*premises.assumed, "no-complex")))
    return [
        Build(
            Input(
                Path(name),
                Kind.SELECTION,
                [
                    parse_root(operator, name, is_exact=True)
                    for operator in sorted(contents.operators)
                ],
                classes=contents.classes,
                delegates=contents.backends,
                keeps_all_else=contents.has_every_dtype,
                premises=premises if contents.has_every_dtype else without_complex,
                is_binary=True,
                details=contents.details,
            ),
            (*unlinked, *contents.doubts),
        )
        for name, contents in builds.items()
    ]


def _data_of(images: list[Image]) -> bytes:
    return b"\0".join(
        image.data[offset : offset + size]
        for image in images
        for _, offset, size in image.regions.stored(code=False)
    )
