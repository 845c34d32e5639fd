"""Finds where a binary registers each operator.

One function registers many operators, so to a linker they all keep each other alive. It is taken
apart at its calls into the dispatcher. For `m.impl("deltas", TORCH_FN(deltas))`, the code since the
last such call takes the addresses of the kernel's wrappers, and of the string "deltas"; so those
references, and that code, are the operator's. A template or helper that makes the call, and has no
name in it, counts as such a call itself. This needs no symbol, and works for lambdas too.

Other forms are known. In the JIT's tables a schema, and in ExecuTorch's a name, is followed by its
function. And where no string gives a user's operator away, its kernel is looked up by the name that
the graph has for it.
"""

import functools
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from opdeps.binary import image
from opdeps.binary.image import Ints, Mask, ints, joined
from opdeps.binary.size import dispatcher_symbols
from opdeps.binary.size.demangle import all_demangled
from opdeps.binary.size.names import LONGEST_NAME, Names, is_qualified
from opdeps.binary.size.pieces import Pieces

_LEVELS = 8  # A call into another library takes two: its stub, and the stub's slot.
_TABLE_ROW_FUNCTIONS = 2  # A std::function has one to call and one to copy.


class Registrations:
    """The operators that a binary registers, and the references and code that register each.

    `operators` numbers them. `owners` has, for each reference, the number of the operator that it
    registers, or -1. `code` has, by piece and operator, the bytes of code that register it.
    """

    def __init__(self, pieces: Pieces, names: Names, schemas: dict[int, bytes]) -> None:
        self._pieces = pieces
        self._operator = functools.cache(names.operator)  # A long text may be used many times.
        self.operators: dict[str, int] = {}
        self.owners = np.full(len(pieces.sources), -1, np.int32)
        self.code: Counter[tuple[int, int]] = Counter()
        self._split_functions()
        with_kernels = self._with_code()
        if names.has_dispatcher:
            self._read_tables(schemas)
        else:
            self._pair_names_with_functions(schemas)
            with_kernels = set(self.operators)
        self._operator.cache_clear()
        lost = sorted(names.own.keys() - with_kernels)
        self._find_kernels([(n, kernel.function) for n in lost for kernel in names.own[n].kernels])

    def _index(self, name: str) -> int:
        return self.operators.setdefault(name, len(self.operators))

    def _with_code(self) -> set[str]:
        """The operators that register more than a schema."""
        pieces = self._pieces
        counts = np.bincount(self.owners[(self.owners >= 0) & ~pieces.references.is_call] + 1)
        return {name for name, n in self.operators.items() if counts[n + 1 : n + 2].sum() > 1}

    def _entry_points(self, mangled: tuple[bytes, ...]) -> Mask:
        pieces = self._pieces
        symbols, (slots, names) = pieces.binary.symbols, pieces.links.imports
        addresses = [symbols.starts[symbols.containing(text)] for text in mangled]
        addresses += [slots[image.named(symbols.data, names, text)] for text in mangled]
        return pieces.mask(pieces.at(joined(addresses)))

    def _users(self, used: Mask) -> Ints:
        return image.distinct(self._pieces.sources[used[self._pieces.targets]], is_sorted=True)

    def _span(self, piece: int) -> slice:
        return slice(*self._pieces.first_references[piece : piece + 2].tolist())

    def _named(self, piece: int, texts: dict[int, bytes]) -> dict[int, str]:
        """The operator that each of a function's references names, where one does."""
        pieces, span = self._pieces, self._span(piece)
        addresses = pieces.references.targets[span].tolist()
        strings = {n: texts[at] for n, at in enumerate(addresses, span.start) if at in texts}
        if not strings:
            return {}
        function = pieces.binary.symbols.name_at(int(pieces.starts[piece]))
        block = dispatcher_symbols.LIBRARY_BLOCK.search(function[:LONGEST_NAME])
        namespace = block and next(filter(None, block.groups()))
        found = {n: self._operator(text, namespace) for n, text in strings.items()}
        return {n: name for n, name in found.items() if name}

    def _split_functions(self) -> None:
        pieces = self._pieces
        registers = self._entry_points(dispatcher_symbols.REGISTERS_OPERATOR)
        registers_other = self._entry_points(dispatcher_symbols.REGISTERS_OTHER)
        named: dict[int, dict[int, str]] = {}
        seen, new, other = registers.copy(), registers, registers_other
        for _ in range(_LEVELS):
            users = self._users(new)
            users = users[~seen[users]]
            if not (len(users) or other.any()):
                break
            seen[users] = True
            is_data = pieces.mask(users)[pieces.sources] & ~pieces.is_code[pieces.targets]
            addresses = image.distinct(pieces.references.targets[is_data])
            strings = zip(addresses.tolist(), pieces.binary.strings(addresses), strict=True)
            texts = {address: text for address, text in strings if text[1:]}
            found = {piece: self._named(piece, texts) for piece in users.tolist()}
            named |= {piece: names for piece, names in found.items() if names}
            new = pieces.mask(ints([piece for piece, names in found.items() if not names]))
            other = pieces.mask(self._users(other)) & ~registers_other
            registers, registers_other = registers | new, registers_other | other
        is_named = pieces.mask(ints(list(named)))
        is_unrelated = self._unrelated_calls(is_named, registers)
        registers_other |= is_named  # A static initialiser may start one block after another.
        for piece, names in named.items():
            for name, part, size in self._parts(piece, names, registers, registers_other):
                self.owners[part] = index = self._index(name)
                self.code[piece, index] += size
        self.owners[is_unrelated] = -1

    def _parts(
        self, piece: int, names: dict[int, str], registers: Mask, registers_other: Mask
    ) -> Iterator[tuple[str, slice, int]]:
        pieces, span = self._pieces, self._span(piece)
        targets, places = pieces.targets[span], pieces.references.sources
        first, address = span.start, int(pieces.starts[piece])
        for end in (np.flatnonzero(registers[targets] | registers_other[targets]) + first).tolist():
            name = next((names[n] for n in range(end, first - 1, -1) if n in names), None)
            if name and registers[pieces.targets[end]]:
                yield name, slice(first, end + 1), int(places[end]) - address
            first, address = end + 1, int(places[end])

    def _unrelated_calls(self, functions: Mask, registers: Mask) -> Mask:
        """Which references are calls that set something else up, between two registrations."""
        pieces = self._pieces
        is_call = functions[pieces.sources] & pieces.references.is_call & ~registers[pieces.targets]
        callees = image.distinct(pieces.targets[is_call])
        names = map(pieces.binary.symbols.name_at, pieces.starts[callees].tolist())
        unrelated = [bool(n) and not dispatcher_symbols.REGISTRATION_HELPER.match(n) for n in names]
        return is_call & pieces.mask(callees[np.array(unrelated, bool)])[pieces.targets]

    def _read_tables(self, schemas: dict[int, bytes]) -> None:
        pieces = self._pieces
        schemas = {at: text for at, text in schemas.items() if is_qualified(text)}
        is_schema = pieces.mask(pieces.at(ints(list(schemas))))[pieces.targets]
        is_function = pieces.is_code[pieces.targets] & ~pieces.references.is_call
        for row in np.flatnonzero(is_schema & (self.owners < 0)).tolist():
            end = row + 1
            while end <= min(row + _TABLE_ROW_FUNCTIONS, len(is_function) - 1):
                if not is_function[end] or pieces.sources[end] != pieces.sources[row]:
                    break
                end += 1
            name = self._operator(schemas.get(int(pieces.references.targets[row]), b""))
            if name and end > row + 1:
                self.owners[row:end] = self._index(name)

    def _pair_names_with_functions(self, names: dict[int, bytes]) -> None:
        """Read tables of names and functions, whether they are data or the code that fills them.

        A compiler may load several names before their functions, but keeps the order of each.
        """
        pieces, targets = self._pieces, self._pieces.references.targets
        is_name = np.isin(targets, ints(list(names)))
        is_function = pieces.is_code[pieces.targets] & ~pieces.references.is_call
        for piece in image.distinct(pieces.sources[is_name]).tolist():
            span = self._span(piece)
            rows, functions = (np.flatnonzero(m[span]) + span.start for m in (is_name, is_function))
            if len(rows) != len(functions):  # Each name then takes the first function after it.
                following = np.searchsorted(functions, rows)
                is_paired = np.diff(following, append=len(functions)) > 0
                rows, functions = rows[is_paired], functions[following[is_paired]]
            row_bytes = self._row_bytes(piece, rows)
            for row, function in zip(rows.tolist(), functions.tolist(), strict=True):
                index = self._index(names[int(targets[row])].decode())
                self.owners[[row, function]] = index
                self.code[piece, index] += row_bytes

    def _row_bytes(self, piece: int, rows: Ints) -> int:
        """The mean distance between a table's rows, with its share of the piece's relocations."""
        pieces = self._pieces
        if len(rows) < 2:
            return 0
        stride = int(np.ptp(pieces.references.sources[rows])) // (len(rows) - 1)
        return (
            int(pieces.weights[piece])
            * stride
            // int(np.ptp(pieces.starts[piece : piece + 2]) or 1)
        )

    def _find_kernels(self, kernels: list[tuple[str, str]]) -> None:
        symbols, candidates = self._pieces.binary.symbols, {}
        for operator, function in kernels:
            if (last := function.rpartition("::")[2]).isidentifier():
                found = symbols.containing(f"{len(last)}{last}".encode())
                candidates[operator, function] = found.tolist()
        indices = sorted({index for found in candidates.values() for index in found})
        names = dict(zip(indices, all_demangled(map(symbols.name, indices)), strict=True))
        for (operator, function), some in candidates.items():
            self._find_kernel(operator, function, {index: names[index] for index in some})

    def _find_kernel(self, operator: str, function: str, candidates: dict[int, str]) -> None:
        """Take the references that register a kernel, but not those that call it."""
        pieces, symbols = self._pieces, self._pieces.binary.symbols
        itself = re.compile(rf"(?:^|^[^(]*[ ]){re.escape(function)}[(<]")
        wrapper = re.compile(rf"CompileTimeFunctionPointer<.*&\(?{re.escape(function)}\b")
        kernels, wrappers = [], []
        for index, candidate in candidates.items():
            name = candidate.replace("(anonymous namespace)::", "")
            if wrapper.search(name):
                wrappers.append(index)
            elif itself.search(name):
                kernels.append(index)
        is_kernel, is_wrapper = (
            pieces.mask(pieces.at(symbols.starts[ints(found)])) for found in (kernels, wrappers)
        )
        is_taken = is_kernel[pieces.targets] & ~pieces.references.is_call
        wanted = (is_taken | is_wrapper[pieces.targets]) & (self.owners < 0)
        if wanted.any():
            self.owners[wanted] = self._index(operator)
