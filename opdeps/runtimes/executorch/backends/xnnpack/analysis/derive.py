"""Makes the table of a checkout from its lowered code."""

import itertools
import re
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from opdeps.core.graph.model import Chain, Step
from opdeps.cxx.conditionals import (
    code_of,
    identifiers_in,
)
from opdeps.runtimes.executorch import digests
from opdeps.runtimes.executorch.backends import schema
from opdeps.runtimes.executorch.backends.analysis import NoRule
from opdeps.runtimes.executorch.backends.xnnpack import delegate, sources
from opdeps.runtimes.executorch.backends.xnnpack.analysis import ir, subgraph
from opdeps.runtimes.executorch.backends.xnnpack.analysis.interpreter import Code
from opdeps.runtimes.executorch.backends.xnnpack.analysis.reaches import NO_NODE, Found, Reaches
from opdeps.runtimes.executorch.backends.xnnpack.analysis.subgraph import Form
from opdeps.runtimes.executorch.backends.xnnpack.names import config_name, operation_name
from opdeps.runtimes.executorch.backends.xnnpack.table import Function, NodeKind, Reach, Table
from opdeps.support.reachability import reachable

_DATATYPE_PREFIX = "xnn_datatype_"
_FOLLOWED_INPUTS = 2
_ALIAS = re.compile(r"(__attribute__|gnu::)[^;{]*\b_*(alias|ifunc|weakref)_*\s*\(")
_Item = TypeVar("_Item", bound=Hashable)


def table_of(checkout: Path, version: str, units: list[ir.UnitCode]) -> Table:
    code, declared = Code(units), schema.read(checkout / sources.SCHEMA)
    _require_known_layout(declared)
    _require_no_aliases(checkout)
    names = [name.removeprefix(_DATATYPE_PREFIX) for name in declared.enums["XNNDatatype"]][1:]
    known = code.enums.get("xnn_datatype", {})
    datatypes = {known[_DATATYPE_PREFIX + n]: n for n in names if _DATATYPE_PREFIX + n in known}
    reaches = Reaches(code, _entry_points(checkout, code), _reviewed_files(checkout))
    _require_plain_loader(reaches, names, datatypes)
    nodes = _node_kinds(declared, reaches, code)
    operations, forms = _operations_and_forms(nodes, reaches, datatypes, code)
    handlers = {node.handler for node in nodes}
    if not operations or any(handlers & each.functions.keys() for each in forms.values()):
        raise NoRule(f"{subgraph.DISPATCHER} is not the one way to the handler of each node")
    builder = _Builder(code, forms)
    dynamic = reaches.of_tensor(1, names.index("qint8") + 1).functions
    builder.reach_number(Found(dynamic, {NO_NODE: ()}))
    numbers = {name: builder.reach_number(found) for name, found in operations.items()}
    return Table(
        version=version,
        backend_digest=sources.digest(checkout, sources.BACKEND_FILES),
        library_digest=sources.digest(checkout, sources.LIBRARY_FILES),
        library_commit=sources.pinned_commit(checkout),
        nodes=nodes,
        datatypes=names,
        operations=numbers,
        reaches=list(map(msgspec.Raw, builder.reaches)),
        functions=builder.functions,
        files=[file.removeprefix(f"{sources.LIBRARY}/") for file in builder.files],
        chains=list(map(list, builder.chains)),
        steps=list(builder.steps),
    )


def _require_known_layout(declared: schema.Schema) -> None:
    """`delegate` reads a program before any version is chosen, so it has these by heart."""
    for table, fields in delegate.LAYOUT.items():
        members = declared.tables.get(table) or declared.unions.get(table, {})
        if tuple(members)[: len(fields)] != fields:
            raise NoRule(f"{table} has other fields in {sources.SCHEMA} than opdeps reads")
    has_datatypes = f"{_DATATYPE_PREFIX}qint8" in declared.enums.get("XNNDatatype", ())
    if not (has_datatypes and "XNodeUnion" in declared.unions):
        raise NoRule(f"{sources.SCHEMA} lacks the usual XNNDatatype or XNodeUnion")


def _require_no_aliases(checkout: Path) -> None:
    """A call of a function by a second name is not followed."""
    for file in sources.matching(checkout, sources.LIBRARY_FILES):
        if _ALIAS.search(code_of(file)):
            raise NoRule(f"{file.relative_to(checkout)} gives a function a second name")


def _require_plain_loader(reaches: Reaches, names: list[str], datatypes: dict[int, str]) -> None:
    """A tensor has the datatype of its name, unless it is quantized on the way in."""
    numbers = {name: number for number, name in datatypes.items()}
    dynamic = numbers.get(delegate.DYNAMIC_DATATYPE)
    for stored, name in enumerate(names, start=1):
        own = {numbers.get(name), 0}
        plain, quantized = (reaches.of_tensor(stored, n) for n in (0, names.index("qint8") + 1))
        is_plain = plain.datatypes and plain.datatypes <= own and not plain.node_definers
        is_converted = quantized.node_definers <= {"xnn_define_convert"}
        if not (is_plain and is_converted and quantized.datatypes <= own | {dynamic}):
            raise NoRule(f"{sources.COMPILER} defines a tensor of {name} in a way that is new")


def _entry_points(checkout: Path, code: Code) -> set[str]:
    files = {*sources.matching(checkout, sources.BACKEND_FILES)} - {checkout / sources.COMPILER}
    words = identifiers_in("\n".join(map(code_of, files)))
    return {word for word in words if any(d.is_external for d in code.definitions(word))}


def _reviewed_files(checkout: Path) -> list[str]:
    names = [f"{sources.LIBRARY}/{name}" for name in subgraph.OPTIMISER_FILES]
    digest = digests.of_files([checkout / name for name in names if (checkout / name).is_file()])
    return names if digest.startswith(subgraph.REVIEWED) else []


def _node_kinds(declared: schema.Schema, reaches: Reaches, code: Code) -> list[NodeKind]:
    """The build wraps each handler, so it has to be a plain function of a node and a graph."""
    kinds, refusing = [], reaches.handler_of(0)
    for number, (tag, table) in enumerate(declared.unions["XNodeUnion"].items(), start=1):
        handler, fields = reaches.handler_of(number), declared.tables.get(table, {})
        ids = [(name, position) for position, name in enumerate(fields) if name.endswith("_id")]
        outputs = [each for each in ids if each[0].startswith("output")]
        inputs = [each for each in ids if each not in outputs]
        records = [p.record for each in code.definitions(handler) for p in each.parameters]
        if not (inputs and outputs and records.count("XNode") == records.count("XNNGraph") == 1):
            raise NoRule(f"it is not clear which function defines {tag}, and from which tensors")
        operands = [*inputs[:_FOLLOWED_INPUTS], outputs[0]]
        kinds.append(NodeKind(tag, "" if handler == refusing else handler, operands))
    if len({each.handler for each in kinds} - {""}) < sum(bool(each.handler) for each in kinds):
        raise NoRule("two kinds of node have the same handler")
    return kinds


def _operations_and_forms(
    nodes: list[NodeKind], reaches: Reaches, datatypes: dict[int, str], code: Code
) -> tuple[dict[str, Found], dict[Form, Found]]:
    """What nodes do to tensors may let a handler go further, so the two are repeated in turn."""
    forms: dict[Form, Found] = {}
    while True:
        shared = reaches.shared
        each_kind = (_operations(node, reaches, datatypes, code) for node in nodes if node.handler)
        operations = dict(itertools.chain.from_iterable(each_kind))
        defined = [form for found in operations.values() for form in found.forms]
        if forms and shared == reaches.shared and forms.keys() >= set(defined):
            return operations, forms
        forms = reaches.of_forms(defined)


def _operations(
    node: NodeKind, reaches: Reaches, datatypes: dict[int, str], code: Code
) -> Iterable[tuple[str, Found]]:
    """Those that XNNPACK accepts, less the unary ones that change a datatype on the side.

    The optimiser takes it that only a conversion does that, and so does `subgraph`. Mixed datatypes
    are also left out for a node that seems to take any, as they would only swell the table.
    """
    fields = [name for name, _ in node.operands]
    found = reaches.of_handler(node.handler, fields, list(datatypes))
    unary = code.enums.get("xnn_node_type", {}).get("xnn_node_type_unary_elementwise")
    convert = code.enums.get("xnn_unary_operator", {}).get("xnn_unary_convert")
    firsts = [next(iter(each.forms)) for each in found.values()]
    node.has_one_datatype = any(f.type == unary and f.operator != convert for f in firsts)
    node.has_one_datatype |= len(found) > len(datatypes) ** 2
    for combination, each in found.items():
        if len(set(combination)) == 1 or not node.has_one_datatype:
            yield operation_name(node.tag, [datatypes[number] for number in combination]), each


class _Way(NamedTuple):
    found: Found
    chain: Chain


class _Builder:
    """Numbers the table's functions, chains and reaches, each once."""

    def __init__(self, code: Code, forms: dict[Form, Found]) -> None:
        self._forms = forms
        own = _library_definitions(code)
        self.files = _files_that_lead_to_configs(own, set(forms[NO_NODE].functions))
        file_numbers = {file: number for number, file in enumerate(self.files)}
        self.functions = [
            Function(name, file_numbers.get(each[0].file, -1), _types(each))
            for name in sorted({d.name for d in own if d.is_external})
            if (each := code.definitions(name))[0].file in file_numbers or config_name(name)
        ]
        self._function_numbers = {each.name: n for n, each in enumerate(self.functions)}
        self.steps: dict[Step, int] = {}
        self.chains: dict[tuple[int, ...], int] = {}
        self.reaches: dict[bytes, int] = {}

    def reach_number(self, start: Found) -> int:
        """That of all that a case reaches, with the nodes that it defines, and theirs."""
        ways, seen = [_Way(start, ())], set[Form]()
        for way in ways:
            new = {form: chain for form, chain in way.found.forms.items() if form not in seen}
            ways += [_Way(self._forms[form], way.chain + chain) for form, chain in new.items()]
            seen.update(new)
        numbers = self._function_numbers
        chains = {
            name: way.chain + chain
            for way in reversed(ways)
            for name, chain in way.found.functions.items()
            if name in numbers
        }
        calls = {(numbers[n], a) for way in ways for n, a in way.found.arguments if n in numbers}
        reach = Reach(
            sorted(map(numbers.__getitem__, chains)),
            [(numbers[n], self._chain_number(chains[n])) for n in sorted(chains) if config_name(n)],
            sorted(((number, _enumerators(given)) for number, given in calls), key=repr),
        )
        return _number(self.reaches, msgspec.json.encode(reach))

    def _chain_number(self, chain: Chain) -> int:
        return _number(self.chains, tuple(_number(self.steps, step) for step in chain))


def _number(numbers: dict[_Item, int], item: _Item) -> int:
    return numbers.setdefault(item, len(numbers))


def _enumerators(arguments: Hashable) -> tuple[int | None, ...]:
    assert isinstance(arguments, tuple)
    return tuple(each if isinstance(each, int) else None for each in arguments)


def _types(definitions: list[ir.Definition]) -> list[str]:
    """Nothing unless it is one function, with the types of its parameters if all are enums."""
    first, *others = definitions
    enums = [p.type for p in first.parameters] if all(p.is_enum for p in first.parameters) else []
    return [first.result, *enums] if first.result and not others else []


def _library_definitions(code: Code) -> list[ir.Definition]:
    every = (each for definitions in code.by_name.values() for each in definitions)
    return [d for d in every if d.file.startswith(sources.LIBRARY) and not d.is_included]


def _files_that_lead_to_configs(definitions: list[ir.Definition], always: set[str]) -> list[str]:
    """Those that define a config that a build may do without, or name anything in such a file."""
    homes = {each.name: each.file for each in definitions if each.is_external}
    users: dict[str, set[str]] = {each.file: set() for each in definitions}
    for each in definitions:
        for name in each.names_used() & homes.keys():
            users[homes[name]].add(each.file)
    starts = {file for name, file in homes.items() if config_name(name) and name not in always}
    return sorted(reachable(starts, users.__getitem__))
