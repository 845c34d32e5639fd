"""Makes a full binary's entry in a cost table.

The binary is a graph of the pieces that a linker keeps or drops. A function with a dtype switch is
cut further, into basic blocks, with a node for each case. Then all the nodes that can only be kept
together become one group, so the table is small and still counts shared code once.
"""

import bisect
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import networkx as nx
import numpy as np

from opdeps.binary import image
from opdeps.binary.costs import arm64, switches
from opdeps.binary.image import Ints, ints, joined
from opdeps.binary.size.pieces import Edges
from opdeps.binary.size.retention import Retention
from opdeps.core import dtypes
from opdeps.core.costs import EVERY_DTYPE, BinaryClues, Case, Costs, PartClue, class_tag
from opdeps.core.parts import Part

_POINTER, _FEWEST_ENTRIES = 8, 4


class _FoundCase(NamedTuple):
    """`code` is the node of its first block, and `tags` are those that its function names."""

    code: int
    dtypes: int
    tags: frozenset[str]


def record(whole: Retention, held: Collection[str], clues: BinaryClues) -> Costs:
    """An operator that is `held`, and has no node in the retention, is in every build."""
    retention = Retention(whole.pieces, whole.registered, whole.operators.keys() - clues.fixed)
    graph = _Graph(retention)
    graph.set_aside(clues.only_in_full)
    graph.make_classes_optional(clues.classes)
    graph.make_parts_optional({p: c for p, c in clues.parts.items() if not c.inside})
    graph.cut_at_functions({p: c for p, c in clues.parts.items() if c.inside in graph.parts})
    has_dtypes = retention.pieces.binary.arch == image.ARM64
    if has_dtypes:
        graph.cut_at_switches(clues)
        if not clues.refusal:  # A switch that builds a message is never turned into a table.
            graph.cut_lookup_tables()
    sizes, keeps, groups = graph.grouped()
    sizes[0] += retention.pieces.binary.shipped - sum(sizes)
    operators = {name: groups[node] for name, node in retention.operators.items()}
    cases = {groups[node]: case for node, case in graph.cases.items() if node in groups}
    reaching = defaultdict[int, set[str]](set)
    for name, group in operators.items():
        for reached in _reach(keeps, group) & cases.keys():
            reaching[reached].add(name)
    with_every_dtype = {name for clue in clues.parts.values() for name in clue.operators}
    tag_sets: dict[tuple[str, ...], int] = {}
    recorded = {}
    for group, case in sorted(cases.items()):
        if reaching[group] and reaching[group] <= with_every_dtype:
            continue
        of_operators = {tag for name in reaching[group] for tag in clues.tags.get(name, ())}
        if tags := tuple(sorted(case.tags or of_operators)):
            recorded[group] = Case(tag_sets.setdefault(tags, len(tag_sets)), case.dtypes)
    operators = dict(sorted((dict.fromkeys(held, 0) | operators).items()))
    parts = defaultdict[str, dict[str, int]](dict)
    for part, node in graph.parts.items():
        parts[part.kind][part.name] = groups[node]
        own = (operators[name] for name in clues.parts[part].operators if name in operators)
        keeps[groups[node]] = sorted({*keeps[groups[node]], *own})
    inside = {p.kind: backend.name for p in graph.parts if (backend := clues.parts[p].inside)}
    tags_by_number = [*map(list, tag_sets)]
    return Costs(sizes, keeps, operators, recorded, tags_by_number, has_dtypes, dict(parts), inside)


def _reach(keeps: list[list[int]], start: int) -> set[int]:
    reached, new = set[int](), {start}
    while new:
        reached |= new
        new = {kept for group in new for kept in keeps[group]} - reached
    return reached


def _symbol_pattern(full_name: str) -> re.Pattern[str]:
    """For a name in C or in any namespace of C++, or for one such as `outermost::name`."""
    outermost, _, name = map(re.escape, full_name.rpartition("::"))
    if outermost:
        return re.compile(rf"_+ZN{len(outermost)}{outermost}\w*?{len(name)}{name}E\w*")
    return re.compile(rf"_?{name}|_+ZN\w+?{len(name)}{name}E\w*")


class _Graph:
    """A `Retention`'s graph, to which blocks and cases are added."""

    def __init__(self, retention: Retention) -> None:
        self._retention, self._pieces = retention, retention.pieces
        self._weights: list[int] = retention.weights.tolist()
        self._sources, self._targets = retention.sources.copy(), self._pieces.targets.copy()
        self._more_edges: list[tuple[int, int]] = []
        self.cases: dict[int, _FoundCase] = {}
        self.parts: dict[Part, int] = {}
        self._roots = retention.roots
        self._aside = self._new_node(0)
        pieces = self._pieces
        is_data = ~pieces.is_code[pieces.targets] & pieces.is_code[pieces.sources]
        addresses = image.distinct(pieces.references.targets[is_data])
        self._texts = dict(zip(addresses.tolist(), pieces.binary.strings(addresses), strict=True))

    def _new_node(self, weight: int) -> int:
        self._weights.append(weight)
        return len(self._weights) - 1

    def set_aside(self, symbol_texts: Collection[bytes]) -> None:
        """Move what the functions with such symbols register to a node that nothing keeps."""
        pieces, symbols = self._pieces, self._pieces.binary.symbols
        starts = joined(symbols.starts[symbols.containing(text)] for text in symbol_texts)
        is_registration = self._retention.registered.owners >= 0
        self._sources[pieces.mask(pieces.at(starts))[pieces.sources] & is_registration] = (
            self._aside
        )

    def make_classes_optional(self, classes: Collection[str]) -> None:
        """Put a case before each function that spells a class's name, as its registration does."""
        pieces, known = self._pieces, {name.encode(): class_tag(name) for name in classes}
        tags = {address: known[text] for address, text in self._texts.items() if text in known}
        naming = defaultdict(set)
        for row in np.flatnonzero(np.isin(pieces.references.targets, list(tags))).tolist():
            naming[int(pieces.sources[row])].add(tags[int(pieces.references.targets[row])])
        for piece, named in sorted(naming.items()):
            case = self._new_node(0)
            self.cases[case] = _FoundCase(piece, EVERY_DTYPE, frozenset(named))
            self._targets[self._targets == piece] = case

    def make_parts_optional(self, clues: Mapping[Part, PartClue]) -> None:
        """Give each part that the binary has a node, which alone keeps that part's initialisers."""
        pieces, symbols = self._pieces, self._pieces.binary.symbols
        started = image.distinct(pieces.at(pieces.links.initializers))
        is_listed = np.isin(pieces.sources, started[~pieces.is_code[started]])
        initialisers = image.distinct(joined([started, pieces.targets[is_listed]]))
        initialisers = initialisers[pieces.is_code[initialisers]]
        count = len(self._retention.weights)
        backwards = Edges(count, pieces.targets, self._retention.sources)
        for part, clue in clues.items():
            marked = joined(symbols.starts[symbols.containing(text)] for text in clue.symbols)
            own = initialisers[backwards.reach(pieces.at(marked))[initialisers]]
            if len(own) or not self._retention.operators.keys().isdisjoint(clue.operators):
                self.parts[part] = node = self._new_node(0)
                self._sources[is_listed & np.isin(pieces.targets, own)] = node
                self._more_edges += [(node, each) for each in own.tolist()]
                self._roots = np.setdiff1d(self._roots, own)

    def cut_at_functions(self, clues: Mapping[Part, PartClue]) -> None:
        """Give each part a node. Only such nodes keep the functions that the parts name.

        A binary that has lost its symbols, or that is itself pruned, gets none.
        """
        pieces, symbols = self._pieces, self._pieces.binary.symbols
        found = {}
        for full_name in {name for clue in clues.values() for name in clue.functions}:
            indices = symbols.containing(full_name.rpartition("::")[2].encode())
            is_its_symbol = _symbol_pattern(full_name).fullmatch
            own = [index for index in indices if is_its_symbol(symbols.name(index))]
            found[full_name] = pieces.at(symbols.starts[ints(own)])
        listed = joined(
            found[n] for clue in clues.values() if clue.is_listed for n in clue.functions
        )
        self._share_out_listers(listed)
        cut = joined(found.values())
        self._sources[np.isin(self._targets, cut)] = self._aside
        with_bytes = {
            clue.inside for clue in clues.values() if any(len(found[n]) for n in clue.functions)
        }
        for part, clue in clues.items():
            if clue.inside in with_bytes:
                self.parts[part] = node = self._new_node(0)
                self._more_edges += [(node, p) for n in clue.functions for p in found[n].tolist()]

    def _share_out_listers(self, listed: Ints) -> None:
        """Move the bytes of the code that refers to some pieces to those, in equal shares."""
        is_listing = np.isin(self._targets, listed)
        for lister in image.distinct(self._sources[is_listing]).tolist():
            own = image.distinct(self._targets[is_listing & (self._sources == lister)]).tolist()
            share = self._weights[lister] // len(own)
            for piece in own:
                self._weights[piece] += share
                self._weights[lister] -= share

    def cut_at_switches(self, clues: BinaryClues) -> None:
        pieces, references, texts = self._pieces, self._pieces.references, self._texts
        known = {tag.encode(): tag for tags in clues.tags.values() for tag in tags}
        refusals = ints([at for at, text in texts.items() if clues.refusal in text])
        is_refusal = np.isin(references.targets, refusals)
        places = references.sources[is_refusal].tolist()

        def is_default(start: int, end: int) -> bool:
            has_refusal = bisect.bisect_left(places, start) < bisect.bisect_left(places, end)
            return has_refusal or not clues.refusal

        functions = pieces.sources[is_refusal] if clues.refusal else np.flatnonzero(pieces.is_code)
        never_return = self._never_return()
        for piece, function in self._functions(image.distinct(functions)):
            blocks = switches.blocks(function, never_return, is_default)
            if any(block.cases for block in blocks.values()):
                span = slice(*pieces.first_references[piece : piece + 2].tolist())
                named = (known.get(texts.get(at, b"")) for at in references.targets[span].tolist())
                self._cut(piece, span, blocks, frozenset(filter(None, named)))

    def cut_lookup_tables(self) -> None:
        """Make a case of each entry in a nameless table of functions.

        That is what a compiler makes of a switch that only picks a function, such as one that
        loads a value of the dtype. The entry's index is taken to be the dtype.
        """
        pieces, symbols = self._pieces, self._pieces.binary.symbols
        count = len(pieces)
        to_code = np.bincount(pieces.sources, pieces.is_code[pieces.targets], count)
        is_table = (to_code >= _FEWEST_ENTRIES) & (to_code == np.diff(pieces.first_references))
        is_table &= ~pieces.is_code & (
            image.covering(symbols.starts, symbols.ends, pieces.starts) < 0
        )
        is_table &= np.diff(pieces.starts, append=0) <= _POINTER * len(dtypes.ALL)
        is_table[pieces.at(pieces.links.initializers)] = False
        for piece in np.flatnonzero(is_table).tolist():
            rows = range(*pieces.first_references[piece : piece + 2].tolist())
            share = self._weights[piece] // len(rows)
            for row in (row for row in rows if self._sources[row] == piece):
                index = int(pieces.references.sources[row] - pieces.starts[piece]) // _POINTER
                self._weights[piece] -= share
                self._sources[row] = entry = self._new_node(share)
                case = self._new_node(0)
                self.cases[case] = _FoundCase(entry, 1 << index, frozenset())
                self._more_edges.append((piece, case))

    def _functions(self, indices: Ints) -> Iterator[tuple[int, arm64.Function]]:
        binary, starts = self._pieces.binary, self._pieces.starts

        def read(address: int, size: int) -> int:
            offset = int(binary.regions.file_offsets(ints([image.signed(address)]))[0])
            return int.from_bytes(binary.data[offset : offset + size], "little")

        for piece, offset in zip(
            indices.tolist(), binary.regions.file_offsets(starts[indices]).tolist(), strict=True
        ):
            if offset >= 0:
                size = int(starts[piece + 1] - starts[piece])
                words = image.table(binary.data, "<u4", offset, size).tolist()
                yield piece, arm64.Function(int(starts[piece]), words, read)

    def _never_return(self) -> set[int]:
        """The addresses that some function calls with its very last instruction."""
        binary = self._pieces.binary
        lasts = self._pieces.links.units[1] - arm64.WORD
        lasts = lasts[self._pieces.is_code[self._pieces.at(lasts)]]
        words = image.words(binary.data, "<u4", binary.regions.file_offsets(lasts))
        return {
            address + arm64.WORD * (arm64.distance(word) or 0)
            for address, word in zip(lasts.tolist(), words.tolist(), strict=True)
            if arm64.is_call(word)
        }

    def _cut(
        self, piece: int, span: slice, blocks: dict[int, switches.Block], tags: frozenset[str]
    ) -> None:
        """Share a function's bytes and references out among its blocks.

        Bytes in no block, such as exception handlers, go to all of them in proportion.
        """
        starts = sorted(blocks)
        ends = [min(blocks[a].end, b) for a, b in zip(starts, [*starts[1:], 1 << 62], strict=True)]
        total, weight = sum(ends) - sum(starts), self._weights[piece]
        nodes = {}
        for start, end in zip(starts, ends, strict=True):
            nodes[start] = self._new_node(weight * (end - start) // total)
            self._weights[piece] -= self._weights[-1]
        self._more_edges.append((piece, nodes[0]))
        for start, block in blocks.items():
            self._more_edges += [(nodes[start], nodes[to]) for to in block.following if to in nodes]
            for to, numbers in block.cases.items():
                case = self._new_node(0)
                self.cases[case] = _FoundCase(nodes[to], sum(1 << n for n in numbers), tags)
                self._more_edges.append((nodes[start], case))
        offsets = self._pieces.references.sources[span] - self._pieces.starts[piece]
        inside = image.covering(ints(starts), ints(ends), offsets // arm64.WORD)
        is_moved = (inside >= 0) & (self._sources[span] == piece)
        self._sources[span][is_moved] = ints(list(nodes.values()))[inside[is_moved]]

    def grouped(self) -> tuple[list[int], list[list[int]], dict[int, int]]:
        """Each group's size and the groups that it keeps; and the group of each operator and case.

        In the order of the graph, a node joins the group that alone refers to it, or else the group
        of the nodes that exactly the same groups refer to.
        """
        more = ints(self._more_edges).reshape(-1, 2)
        sources = joined([self._sources, more[:, 0]])
        targets = joined([self._targets, more[:, 1]])
        edges = Edges(len(self._weights), sources, targets)
        is_case = np.isin(np.arange(len(self._weights)), list(self.cases))
        is_fixed = edges.into(~is_case).reach(self._roots)
        heads = [
            *self._retention.operators.values(),
            *self.parts.values(),
            *self.cases,
            self._aside,
        ]
        groups = {node: group for group, node in enumerate(heads, 1)}
        sizes = [0, *(self._weights[node] for node in heads)]
        keeps: list[set[int]] = [set() for _ in sizes]

        graph: nx.DiGraph[int] = nx.DiGraph()
        is_free = ~is_fixed[sources] & ~is_fixed[targets] & ~is_case[targets]
        graph.add_edges_from(zip(sources[is_free].tolist(), targets[is_free].tolist(), strict=True))
        graph.add_edges_from((n, c.code) for n, c in self.cases.items() if not is_fixed[c.code])
        cycles = nx.condensation(graph)
        group_of: dict[int, int] = {}
        by_keepers: dict[frozenset[int], int] = {}
        for cycle in nx.lexicographical_topological_sort(cycles):
            members = cycles.nodes[cycle]["members"]
            keepers = {group_of[each] for each in cycles.pred[cycle] if each in group_of}
            if head := groups.get(min(members)):  # Nothing refers to it, so it is in no cycle.
                group_of[cycle] = head
            elif keepers:
                keepers.difference_update([a for a in keepers if not keepers.isdisjoint(keeps[a])])
                if len(keepers) == 1:
                    group = min(keepers)
                elif (group := by_keepers.setdefault(frozenset(keepers), len(sizes))) == len(sizes):
                    sizes.append(0)
                    keeps.append(set())
                    for keeper in keepers:
                        keeps[keeper].add(group)
                group_of[cycle] = group
                sizes[group] += sum(self._weights[member] for member in members)
        kept_by = {node: group_of.get(cycle) for node, cycle in cycles.graph["mapping"].items()}
        for row in np.flatnonzero(is_case[targets]).tolist():
            source = int(sources[row])
            keeping = 0 if is_fixed[source] else groups.get(source) or kept_by.get(source)
            if keeping is not None:
                keeps[keeping].add(groups[int(targets[row])])
        return sizes, list(map(sorted, keeps)), groups
