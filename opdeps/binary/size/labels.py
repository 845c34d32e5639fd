"""Says which of a runtime's components each piece of a binary belongs to.

Clues mark some pieces: a symbol's name, a string that the piece uses, or the operator that it is
registered for. Every other piece goes with the marked ones that refer to it, and with the first
component if there are several. What nothing marked refers to is then placed by weaker evidence:

1. A static initialiser or a table of pointers goes with most of what it refers to.
2. A template's instance, or a name that components share, goes by its name after all.
3. A nameless piece that nothing refers to goes with its neighbours, if those agree, since a linker
   keeps each library's code together.

In a stripped build, one function of a backend logs an error with its file's name, which marks it.
The backend's initialiser leads to that function through a vtable, and so has the same component.
So then do the thousand shaders that nothing but that initialiser refers to.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from opdeps.binary import image
from opdeps.binary.image import Ints, Mask, ints
from opdeps.binary.size.components import qualified_name, source_name
from opdeps.binary.size.pieces import Edges, Pieces
from opdeps.binary.size.retention import Retention
from opdeps.core.components import ComponentClue, Keeper

NONE = -1
_TYPE_NAME = re.compile(r"N?\d+[A-Za-z_]\w+")  # As type information spells a class.
_LONGEST_TEXT = 400
_MOST_STEPS_BACK = 16
_LARGEST_STUB = 16


class _Patterns:
    """Finds the last component whose pattern a text has, since the first are the most general."""

    def __init__(self, patterns: Iterable[str], *, anywhere: bool = False) -> None:
        given = [(number, each) for number, each in enumerate(patterns) if each][::-1]
        either = re.compile("|".join(f"(?P<c{n}>{each})" for n, each in given) or "(?!)")
        self._find = either.search if anywhere else either.match

    def component(self, text: str) -> int:
        match = self._find(text)
        return int(match.lastgroup[1:]) if match and match.lastgroup else NONE


def of_nodes(retention: Retention, clues: Sequence[ComponentClue]) -> Ints:
    """For each node, the index of its component in `clues`, or NONE."""
    pieces, edges = retention.pieces, retention.edges
    marks, hints = np.full((2, len(retention.weights)), NONE)
    at_startup = edges.reach(pieces.at(pieces.links.initializers))
    symbols = _Patterns(each.symbols for each in clues)
    is_named = _mark_symbols(pieces, clues, symbols, marks, hints)
    by_text = _marks_of_texts(retention, clues, symbols, at_startup)
    marks = np.where(marks == NONE, by_text, marks)
    _mark_operators(retention.operators, clues, marks)

    labels = _spread(edges, marks)
    can_follow = (at_startup[: len(pieces)] | ~pieces.is_code) & (hints[: len(pieces)] == NONE)
    can_follow[_initialiser_tables(pieces)] = False
    # An app's own initialiser may well call what every build has, so that tells nothing.
    is_telling = np.array([*(each.keeper != Keeper.NOTHING for each in clues), False])
    callees = _behind_stubs(pieces)[pieces.targets]
    for _ in range(_MOST_STEPS_BACK):
        is_vote = (can_follow & (labels[: len(pieces)] == NONE))[pieces.sources]
        is_vote &= is_telling[labels[callees]] & (hints[callees] == NONE)
        if not is_vote.any():
            break
        # A helper may have its label only because its other users have none yet.
        if (is_sure := is_vote & (marks[callees] != NONE)).any():
            is_vote = is_sure
        _mark_by_vote(pieces.sources[is_vote], callees[is_vote], labels, marks)
        labels = _spread(edges, marks)

    # A shared name is no sign of a component. The language's own library is the last resort.
    for number in sorted({0, *image.distinct(marks).tolist()} - {NONE}, reverse=True):
        is_open = labels == NONE
        labels[edges.reach(np.flatnonzero(hints == number), ~is_open) & is_open] = number
    is_stray = ~is_named & ~pieces.mask(pieces.targets[pieces.sources != pieces.targets])
    is_stray[pieces.at(pieces.links.exports)] = False
    return _spread(edges, _with_neighbours(pieces, labels, is_stray))


def _initialiser_tables(pieces: Pieces) -> Ints:
    started = pieces.at(pieces.links.initializers)
    return image.joined([started[~pieces.is_code[started]], pieces.at(pieces.links.entry)])


def _behind_stubs(pieces: Pieces) -> Ints:
    """For each piece, itself, or the function that it stands for if it is a stub or a slot."""
    behind = np.arange(len(pieces))
    is_small = np.diff(pieces.starts, append=pieces.starts[-1]) <= _LARGEST_STUB
    stubs = np.flatnonzero(is_small & (np.diff(pieces.first_references) > 0))
    behind[stubs] = pieces.targets[pieces.first_references[stubs]]
    return behind[behind]


def _mark_by_vote(users: Ints, used: Ints, labels: Ints, marks: Ints) -> None:
    """Mark each user with the component that most of what it uses has."""
    pairs = image.distinct(users << 32 | used)
    users, used = pairs >> 32, pairs & 0xFFFFFFFF
    choices, which = np.unique(users << 32 | labels[used], return_inverse=True)
    votes = np.bincount(which)
    choices = choices[np.lexsort((-votes, choices >> 32))]
    winners = choices[np.diff(choices >> 32, prepend=-1) != 0]
    marks[winners >> 32] = winners & 0xFFFFFFFF


def _spread(edges: Edges, marks: Ints) -> Ints:
    """The marks, and for each other node the first of those that lead to it."""
    marked, none = np.flatnonzero(marks != NONE), int(marks.max()) + 1
    first = edges.into(marks == NONE).least(marked, marks[marked], none)
    return np.where(first == none, NONE, first)


def _mark_symbols(
    pieces: Pieces, clues: Sequence[ComponentClue], own: _Patterns, marks: Ints, hints: Ints
) -> Mask:
    """Fill in what symbols say for sure, and what they only hint at. Return which have one."""
    binary, symbols = pieces.binary, pieces.binary.symbols
    shared = _Patterns(each.shared_symbols for each in clues)
    indices = pieces.symbol_indices()
    for piece in np.flatnonzero(indices >= 0).tolist():
        name, is_template = qualified_name(source_name(binary, symbols.name(indices[piece])))
        sure, hint = own.component(name), shared.component(name)
        if hint > sure or is_template:
            hints[piece] = max(sure, hint)
        else:
            marks[piece] = sure
    return indices >= 0


def _marks_of_texts(
    retention: Retention, clues: Sequence[ComponentClue], symbols: _Patterns, at_startup: Mask
) -> Ints:
    """For each node, the last component that one of its strings speaks of."""
    pieces = retention.pieces
    texts = _Patterns((each.texts for each in clues), anywhere=True)
    registered = {each.registered_as: n for n, each in enumerate(clues) if each.registered_as}

    def component(text: str) -> int:
        if not _TYPE_NAME.fullmatch(text):
            return texts.component(text)
        name, is_template = qualified_name(f"_ZTS{text}")
        return NONE if is_template else symbols.component(name)

    uses = np.flatnonzero(~pieces.is_code[pieces.targets])
    addresses, which = np.unique(pieces.references.targets[uses], return_inverse=True)
    strings = [each[:_LONGEST_TEXT].decode("latin-1") for each in pieces.binary.strings(addresses)]
    always = ints([component(text) if text[3:] else NONE for text in strings])[which]
    early = ints([registered.get(text, NONE) for text in strings])[which]
    users, marks = retention.sources[uses], np.full(len(retention.weights), NONE)
    np.maximum.at(marks, users, np.maximum(always, np.where(at_startup[users], early, NONE)))
    return marks


def _mark_operators(nodes: Mapping[str, int], clues: Sequence[ComponentClue], marks: Ints) -> None:
    """Of the components with a kernel for an operator, it is the last that there is a sign of."""
    having = {
        node: [number for number, each in enumerate(clues) if name in each.operators]
        for name, node in nodes.items()
    }
    seen = {*image.distinct(marks).tolist(), *(each[0] for each in having.values() if each)}
    for node, numbers in having.items():
        marks[node] = max(seen.intersection(numbers), default=marks[node])


def _with_neighbours(pieces: Pieces, labels: Ints, is_stray: Mask) -> Ints:
    """The labels, with one for each stray piece that lies inside a component's run of a section."""
    known = np.flatnonzero(labels[: len(pieces)] != NONE)
    stray = np.flatnonzero(is_stray & (labels[: len(pieces)] == NONE))
    place = np.searchsorted(known, stray)
    is_between = (place > 0) & (place < len(known))
    stray, before, after = stray[is_between], known[place[is_between] - 1], known[place[is_between]]
    sections = pieces.binary.regions.index(pieces.starts)
    agree = (labels[before] == labels[after]) & (sections[before] == sections[after])
    labels = labels.copy()
    labels[stray[agree]] = labels[before[agree]]
    return labels
