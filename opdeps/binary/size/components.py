"""Sorts a binary's pieces into components: C++ namespaces, and C libraries known by their prefix.

The mangled names are read directly, since only their first few words matter and a large library
takes seconds to demangle. `_ZN5torch3jit9Unpickler3runEv` is the member `Unpickler` of the
component `torch::jit`, and `xnn_initialize` belongs to `xnn_*`. A piece whose name tells nothing,
such as a string or a static function, goes with its users if they are all of one component.
"""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from opdeps.binary import embedded, image
from opdeps.binary.image import Image, Mask, ints
from opdeps.binary.size.pieces import Edges, Pieces

NO_NAMESPACE, NO_SYMBOL = "[no namespace]", "[no symbol]"
# What may come before a name: the mark of a vtable, a guard, a thunk or a function's own static.
_MANGLED = re.compile(r"_Z(?:T[VTISCHW]|G[VR]|T[hv][n\d_]+_|Z|[PK])*(N[rVKRO]*)?(S[tabsiod])?")
_WORD_LENGTH = re.compile(r"L?(\d{1,4})")
# They may follow the code of an operator or a constructor, and an ABI tag.
_TEMPLATE_ARGUMENTS = re.compile(r"(?:[a-z]\w|C\d)?(?:B\d+[a-z]+\d*)?I")
_ANONYMOUS = "_GLOBAL__N"
_C_PREFIX = re.compile(r"_*[A-Za-z][A-Za-z0-9]*_")
_FEWEST_IN_LIBRARY = 5  # Fewer names may share their first word by chance.
_INITIALISER = ("_GLOBAL__", "__cxx_global_")
_MOST_WORDS = 6


def source_name(binary: Image, symbol: str) -> str:
    """A symbol's name without the underscore that Mach-O puts before every one."""
    return symbol.removeprefix("_") if binary.is_macho else symbol


def _words(name: str, position: int) -> Iterator[str]:
    """The identifiers from `position` on, as far as the first template argument or operator."""
    for _ in range(_MOST_WORDS):
        if not (length := _WORD_LENGTH.match(name, position)):
            return
        position = length.end() + int(length[1])
        if not (word := name[length.end() : position]).startswith(_ANONYMOUS):
            yield word


def qualified_name(name: str) -> tuple[str, bool]:
    """A symbol's first words, as in `torch::jit::Unpickler::`, and whether it is a template's.

    Each word of a nested name ends in `::`, so that a class and its constructor start alike.
    """
    if not (match := _MANGLED.match(name)):
        return name, False
    words, end = list(_words(name, match.end())), match.end()
    if not (match[1] or match[2]):
        words = words[:1]  # The types of its parameters follow.
    for word in words:
        end = name.find(word, end) + len(word)
    is_template = bool(_TEMPLATE_ARGUMENTS.match(name, end))
    if match[1] or match[2]:
        return "".join(f"{w}::" for w in (["std"] if match[2] else []) + words), is_template
    return "".join(words) or "operator", is_template


def component_and_member(name: str) -> tuple[str, str]:
    """The component that a symbol's name gives, or "", and its class or function within that."""
    if not (match := _MANGLED.match(name)):
        prefix = None if name.startswith(_INITIALISER) else _C_PREFIX.match(name)
        return (f"{prefix[0]}*" if prefix else ""), name
    is_nested, is_standard = match[1], match[2]
    words = list(_words(name, match.end()))
    if is_standard:  # Its inline namespaces, such as __ndk1, tell nothing.
        return "std", next((word for word in words if word[:2] != "__"), "".join(words[-1:]))
    if not is_nested or not words or (len(words) == 1 and _ANONYMOUS in name[: match.end() + 12]):
        return "", words[0] if words else name
    # Mangling does not tell a namespace from a class, but by custom only a class has capitals.
    depth = 2 if len(words) > 2 and words[1].islower() else 1
    return "::".join(words[:depth]), "".join(words[depth : depth + 1])


def classify(pieces: Pieces, edges: Edges, wanted: Mask) -> dict[int, tuple[str, str]]:
    """The component and member of each `wanted` node that has a symbol, or a user with one."""
    binary, symbols = pieces.binary, pieces.binary.symbols
    indices = image.covering(symbols.starts, symbols.ends, pieces.starts)
    named = np.flatnonzero((indices >= 0) & wanted[: len(pieces)])
    found = {
        piece: component_and_member(source_name(binary, symbols.name(index)))
        for piece, index in zip(named.tolist(), indices[named].tolist(), strict=True)
    }
    uses = Counter(component for component, _ in found.values())
    components = sorted(
        name for name in uses if name and (name[-1] != "*" or uses[name] >= _FEWEST_IN_LIBRARY)
    )
    numbers = {name: number for number, name in enumerate(components)}
    known = ints([(p, numbers[name]) for p, (name, _) in found.items() if name in numbers])
    roots, labels = known.reshape(-1, 2).T
    is_open = wanted.copy()
    is_open[roots] = False
    sole = edges.into(is_open).sole(roots, labels)

    result = {piece: (NO_NAMESPACE, member) for piece, (_, member) in found.items()}
    placed = np.flatnonzero(sole >= 0)
    for node, number in zip(placed.tolist(), sole[placed].tolist(), strict=True):
        member = found[node][1] if node in found else NO_SYMBOL
        result[node] = components[number], member or "[operators and constructors]"
    for each in embedded.find(binary):
        is_inside = image.covering(each.starts, each.ends, pieces.starts) >= 0
        for piece in np.flatnonzero(is_inside & wanted[: len(pieces)]).tolist():
            if piece not in found:
                result[piece] = f"[{each.kind}]", ""
    return result
