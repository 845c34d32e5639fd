"""The operators that the strings in a binary name."""

import copy
import re
from collections import defaultdict
from collections.abc import Iterable

from opdeps.binary.image import Image
from opdeps.core.graph import model
from opdeps.core.graph.operator_graph import OperatorGraph
from opdeps.core.opname import OpName

_TEXT = re.compile(rb"\s*((?:\w+::)?\w+(?:\.\w+)?)\s*(\(.*\)\s*->.*)?", re.DOTALL)
_BARE_NAME = re.compile(rb"\b\w{1,99}+::[\w.]{1,99}+(?=\0)")
_ARROW = b") -> "
_LONGEST_SCHEMA, LONGEST_NAME = 1 << 14, 1 << 10


def is_qualified(schema: bytes) -> bool:
    return b"::" in schema.partition(b"(")[0]


class Names:
    """Turns the strings in a binary into operators' names.

    A registration may leave out its namespace, which the graph then supplies. `own` are the
    operators of the user's graph.
    """

    def __init__(self, graph: OperatorGraph) -> None:
        self._known = set(filter(model.is_operator, graph.nodes))
        own = graph.own_nodes
        self.own = {name: node for name, node in own.items() if name in self._known}
        self._generated = {
            n for n in self._known if any(k.is_generated for k in graph.nodes[n].kernels)
        }
        self.has_dispatcher = graph.top.has_dispatcher
        self._defined: dict[str, list[str]] = {}
        self._by_ending = defaultdict(list)
        for name in sorted(self._known):
            self._by_ending[name.partition("::")[2]].append(name)

    def operator(self, text: bytes, namespace: str | None = None) -> str | None:
        """The operator that a name or a schema stands for, in a block for `namespace`."""
        if not (match := _TEXT.fullmatch(text)) or len(match[1]) > LONGEST_NAME:
            return None
        name, is_schema = match[1].decode(), match[2] is not None
        if "::" in name:
            is_ours = OpName.parse(name).namespace == namespace
            return name if is_schema or is_ours or name in self._known else None
        if namespace:
            return f"{namespace}::{name}"
        known = self._by_ending.get(name, [])
        ours = self._defined.get(name) or [n for n in known if n in self.own]
        known = ours or [n for n in known if n.startswith("aten::")]
        return known[0] if len(known) == 1 else None

    def defined(self, schemas: Iterable[bytes]) -> set[str]:
        """torchgen registers a schema without its namespace; with one, it is only being quoted."""
        named = ((self.operator(text), is_qualified(text)) for text in schemas)
        return {n for n, qualified in named if n and not (qualified and n in self._generated)}

    def within(self, defined: Iterable[str]) -> "Names":
        """For a binary that defines these. Its own come first, whether a graph has them or not."""
        names = copy.copy(self)
        names._defined = defaultdict(list)
        for name in sorted(set(defined) - (self._known - self.own.keys())):
            names._defined[name.partition("::")[2]].append(name)
        return names

    def schemas(self, binary: Image) -> dict[int, bytes]:
        """Every schema among the data, by address. With no dispatcher, a name stands for one."""
        if not self.has_dispatcher:
            return self._bare_names(binary)
        data, found = binary.data, {}
        for address, offset, size in binary.regions.stored(code=False):
            position, limit = offset, offset + size
            while (position := data.find(_ARROW, position, limit)) >= 0:
                start = max(data.rfind(b"\0", offset, position) + 1, offset)
                end = data.find(b"\0", position, limit)
                position = limit if end < 0 else end
                if position - start < _LONGEST_SCHEMA and _TEXT.fullmatch(data[start:position]):
                    found[address + start - offset] = data[start:position]
        return found

    def _bare_names(self, binary: Image) -> dict[int, bytes]:
        known = {name.encode() for name in self._known}
        return {
            address + match.start() - offset: match[0]
            for address, offset, size in binary.regions.stored(code=False)
            for match in _BARE_NAME.finditer(binary.data, offset, offset + size)
            if match[0] in known
        }
