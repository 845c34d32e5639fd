"""Asks a compiled libtorch_cpu.so which operators each of its functions reaches by direct calls."""

import re

import numpy as np

from opdeps.binary import reader
from opdeps.binary.size import demangle
from opdeps.support.reachability import reachable

_ENTRY_POINT = re.compile(r"at::_ops::(\w+)::(?:call|redispatch)\(")
_STUB_BYTES = 16


class CompiledLibrary:
    """`functions` has the address of each function that other code can link to, by signature."""

    def __init__(self, path):
        (found,) = reader.read(path)
        image, links = found.image, found.image.trace()
        self._symbols, self._references = image.symbols, links.references
        self._references = self._references.where(np.argsort(self._references.sources))
        exported = np.flatnonzero(np.isin(image.symbols.starts, links.exports))
        signatures = demangle.all_demangled(map(image.symbols.name, exported))
        self.functions = dict(zip(signatures, image.symbols.starts[exported].tolist(), strict=True))
        self._operators = {
            address: match[1]
            for signature, address in self.functions.items()
            if (match := _ENTRY_POINT.match(signature))
        }
        self._exports = set(self.functions.values())
        self._regions, self._cache = image.regions, {}

    def operators_of(self, signature):
        """Each is named as its struct in `at::_ops` is, such as `add_Tensor`."""
        reached = reachable([self.functions[signature]], self._callees)
        return {self._operators[each] for each in reached if each in self._operators}

    def _callees(self, address):
        if address not in self._cache:
            self._cache[address] = self._find(address)
        return self._cache[address]

    def _find(self, address):
        """A call of an export goes to a stub, which reads a slot, which points at the function."""
        if address in self._operators:
            return []
        section = self._regions.names[self._regions.index(np.array([address]))[0]]
        is_indirect = section.startswith((".plt", ".got"))
        if is_indirect:
            end = address + (8 if section.startswith(".got") else _STUB_BYTES)
        else:
            end = self._symbols.ends[self._symbols.starts.searchsorted(address, "right") - 1]
        rows = slice(*self._references.sources.searchsorted([address, end]))
        inside = self._references.where(rows)
        if is_indirect:
            return inside.targets.tolist()
        # So what looks like a direct call of an export is the middle of another instruction.
        return set(inside.where(inside.is_call).targets.tolist()) - self._exports
