"""Measures a binary: in all, and by section, symbol and operator."""

import contextlib
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from opdeps.binary import embedded, image, reader, symbol_files
from opdeps.binary.image import Image, Ints
from opdeps.binary.size.composition import Composition, compose, without_references
from opdeps.binary.size.names import Names
from opdeps.binary.size.ownership import Ownership
from opdeps.binary.size.pieces import Pieces
from opdeps.binary.size.registrations import Registrations
from opdeps.binary.size.retention import Retention
from opdeps.core import reach
from opdeps.core.components import ComponentClue
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.selection import Selection

_COMPRESSED_WHOLE = 48 << 20
_BLOCK, _WINDOW, _SAMPLES = 64 << 10, 32 << 10, 256


@dataclass
class Measured:
    """The measurements of one image.

    `held` has the operators that it defines. If `ownership` is None, `untraced` may say why.
    It has a `composition` if there were clues to a runtime's components, and it has any of those.
    """

    path: Path
    found: reader.Found
    compressed: int = 0
    held: set[str] = field(default_factory=set)
    ownership: Ownership | None = None
    untraced: str = ""
    composition: Composition | None = None

    @cached_property
    def embedded(self) -> list[embedded.Embedded]:
        return embedded.find(self.image)

    @property
    def image(self) -> Image:
        return self.found.image

    @property
    def name(self) -> str:
        return f"{self.path}!{self.found.member}" if self.found.member else str(self.path)

    @property
    def symbols_applied(self) -> bool:
        """Whether one of the `symbols` that `measure` was given is from the same build."""
        return bool(self.found.symbols_from)

    @property
    def is_estimate(self) -> bool:
        """Whether `compressed` is from samples."""
        return self.image.shipped > _COMPRESSED_WHOLE

    def symbol_sizes(self) -> Ints:
        """The bytes that each symbol takes in the file."""
        symbols = self.image.symbols
        is_stored = self.image.regions.file_offsets(symbols.starts) >= 0
        sizes: Ints = (symbols.ends - symbols.starts) * is_stored
        return sizes


def measure(
    path: Path,
    graph: OperatorGraph,
    selection: Selection | None,
    *,
    abi: str | None = None,
    by_operator: bool = True,
    symbols: Sequence[Path] = (),
    clues: Sequence[ComponentClue] = (),
    needs_of: Callable[[Image], Selection | None] = lambda image: None,
) -> list[Measured]:
    """One result for each library and ABI in the file.

    `symbols` that match nothing are no error here; see `require_symbols_used`. The `clues` give
    each result its composition, in which the operators of `needs_of` are told from the others.
    """
    names, results = Names(graph), []
    dominators = reach.dominators(selection, graph) if selection and by_operator else {}
    with ThreadPoolExecutor(1) as pool:
        for found in reader.read(path, symbols):
            if abi not in (None, found.abi, found.image.arch):
                continue
            result = Measured(path, found)
            with reader.reading(result.name):
                schemas = names.schemas(found.image)
                result.held = names.defined(schemas.values())
                links = _trace(result) if by_operator or clues else None
                # Only now, since tracing keeps two cores busy and the rest does not.
                compressed = pool.submit(_compressed, found.image, result.is_estimate)
                traced = None
                if links:
                    try:
                        pieces = Pieces(result.image, links)
                        traced = pieces, Registrations(pieces, names.within(result.held), schemas)
                        _attribute(result, *traced, names, selection, dominators)
                    except image.Untraceable as reason:
                        result.untraced = str(reason)
                if clues:
                    needs = needs_of(result.image)
                    selected = _selected(result.held, needs, graph) if needs else set()
                    result.composition = _composition(result, traced, names, clues, selected)
                if not by_operator:
                    result.untraced = ""
            result.compressed = compressed.result()
            results.append(result)
    return results


def require_symbols_used(measured: Sequence[Measured], symbols: Sequence[Path]) -> None:
    """Refuse each of `symbols` that belongs to none of the binaries, and say why."""
    used = {path for each in measured for path in each.found.symbols_from}
    if unused := [path for path in symbols if path not in used]:
        raise symbol_files.unused(unused[0], [(each.name, each.image) for each in measured])


def _trace(result: Measured) -> image.Links | None:
    try:
        return result.image.trace()
    except image.Untraceable as reason:
        result.untraced = str(reason)
        return None


def _attribute(
    result: Measured,
    pieces: Pieces,
    registered: Registrations,
    names: Names,
    selection: Selection | None,
    dominators: Mapping[str, str],
) -> None:
    result.held |= names.own.keys() & registered.operators.keys()
    # A selective runtime still has a few kernels of operators that it does not define.
    counted = result.held | selection.operators.keys() if selection else registered.operators.keys()
    # Where the dispatcher is linked in, only its symbols tell which calls register an operator.
    is_mostly_lost = 2 * len(result.held - registered.operators.keys()) > len(result.held)
    if is_mostly_lost and result.image.is_stripped:
        result.untraced = "it is stripped; give its symbols with --symbols"
    elif counted & registered.operators.keys():
        result.ownership = Ownership(pieces, registered, counted, dominators)
    else:
        result.untraced = "no registration of an operator was found in it"
        if result.image.is_stripped:
            result.untraced += "; if it has some, give its symbols with --symbols"


def _selected(held: set[str], needs: Selection, graph: OperatorGraph) -> set[str]:
    """A binary with no operator that the selection would drop is taken to be built from it."""
    prunable, _ = reach.unselected(needs, held, graph)
    return set(needs.operators) if prunable else held


def _composition(
    result: Measured,
    traced: tuple[Pieces, Registrations] | None,
    names: Names,
    clues: Sequence[ComponentClue],
    selected: Collection[str],
) -> Composition | None:
    """By its references if they can be followed, and otherwise by its symbols alone."""

    def composed(pieces: Pieces, registered: Registrations, is_traced: bool) -> Composition | None:
        retention = Retention(pieces, registered, registered.operators)
        return compose(retention, clues, result.embedded, selected, is_traced=is_traced)

    if traced:
        with contextlib.suppress(image.Untraceable):
            return composed(*traced, is_traced=True)
    with contextlib.suppress(image.Untraceable):
        pieces = Pieces(result.image, without_references(result.image))
        return composed(pieces, Registrations(pieces, names, {}), is_traced=False)
    return None


def _compressed(binary: Image, is_estimate: bool) -> int:
    """The size under deflate at its default level, as in a zip file."""
    view = memoryview(binary.data)
    if not is_estimate:
        packer = zlib.compressobj(wbits=-15)
        parts = (packer.compress(view[offset : offset + size]) for offset, size in binary.kept)
        return sum(map(len, parts)) + len(packer.flush())
    packed = sampled = 0
    for offset in _sample_offsets(binary.kept):
        packer = zlib.compressobj(wbits=-15, zdict=view[max(offset - _WINDOW, 0) : offset])
        block = view[offset : offset + _BLOCK]
        packed += len(packer.compress(block)) + len(packer.flush())
        sampled += len(block)
    return binary.shipped * packed // max(sampled, 1)


def _sample_offsets(places: list[tuple[int, int]]) -> Iterator[int]:
    """The file offsets of evenly spaced samples of the ranges in `places`."""
    offsets, sizes = image.ints(places).T
    ends = np.cumsum(sizes)
    wanted = (np.arange(_SAMPLES) * 2 + 1) * ends[-1] // (2 * _SAMPLES)
    index = np.searchsorted(ends, wanted, "right")
    yield from ((offsets + sizes - ends)[index] + wanted).tolist()
