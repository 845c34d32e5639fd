"""Joins the units' code, checks that it has the shape that opdeps relies on, and cuts it down."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec

from opdeps.cxx.conditionals import code_of
from opdeps.runtimes.executorch import digests
from opdeps.runtimes.executorch.backends.analysis import NoRule
from opdeps.runtimes.executorch.backends.vulkan import sources
from opdeps.runtimes.executorch.backends.vulkan.analysis import api_names, slicing
from opdeps.runtimes.executorch.backends.vulkan.analysis.unit import Definition, UnitCode
from opdeps.runtimes.executorch.backends.vulkan.code import ir
from opdeps.runtimes.executorch.backends.vulkan.names import OPERATOR
from opdeps.runtimes.executorch.backends.vulkan.table import Code, Loader
from opdeps.support.reachability import reachable

# Note [The loader is known by reading]
# `loading` does by hand what these files do: they turn a delegate into a graph's values, and have
# a node pick its shader again on each resize. That is only trusted for the very sources that were
# read, whose digests follow. With any others, nothing is assumed about an operator's arguments.
LOADER_FILES = (
    sources.SCHEMA,
    *(f"{sources.RUNTIME}/{name}" for name in ("VulkanBackend.cpp", "ResolveLayouts.cpp")),
    *(f"{sources.RUNTIME}/graph/{name}" for name in ("GraphConfig.cpp", "containers/Value.h")),
    f"{sources.RUNTIME}/graph/containers/Constant.cpp",
    f"{sources.RUNTIME}/graph/ops/DynamicDispatchNode.cpp",
)
KNOWN_LOADERS = (
    "3379e54c7108996a",  # 1.0.1
    "c49dd1c8b032b924",  # 1.1.0
    "36a984b4fb5f5862",  # 1.2.0
    "b5b990a5810f02f8",  # 1.3.1
    "24ac7b63e424c139",  # 1.4.1
)
_BUILDER, _RESIZE, _SIZES = "GraphBuilder::", "vTensor::virtual_resize", "vTensor::sizes_"
_KEEPS_RANK = re.compile(
    rf"{_RESIZE}\([^)]*\)\s*\{{\s*VK_CHECK_COND\(\s*new_sizes.size\(\) == dim_order_.size\(\),"
)
_LOADER_NAMES = {"default_axis_map": "kDefaultAxisMap"}
_CALL_OPERATOR = re.compile(r"\w+::operator\(\)#")  # Of a class that is no lambda.
_STAGING = ("set_input_tensor", "set_output_tensor", "set_output_value")
_REGISTERS_PLAINLY = re.compile(
    r"#defineVK_REGISTER_OP\(name,function\)::vkcompute::operator_registry\(\)\.register_op\("
    r"#name,std::bind\(&function,[\w:]*_1,[\w:]*_2\)\)#"
)


class Derived(msgspec.Struct):
    """The fields of a `Table` that come from the code."""

    operators: dict[str, Code]
    always: Code
    loader: Loader | None
    functions: dict[str, msgspec.Raw]


def from_units(checkout: Path, units: list[UnitCode]) -> Derived:
    definitions = _joined(units)
    _require_plain_registries(checkout, definitions)
    functions = _with_names_resolved(definitions)
    loader = _loader(functions) if loader_digest(checkout) in KNOWN_LOADERS else None
    registered = defaultdict[str, list[str]](list)
    for each in sorted({each for unit in units for each in unit.registrations}):
        if each.function not in functions:
            raise NoRule(f"{each.file}:{each.line} registers a function that was not analysed")
        registered[each.operator].append(each.function)
    callees = {key: slicing.callees_of(each) & functions.keys() for key, each in functions.items()}
    used = set[str]().union(*callees.values(), *registered.values())
    starts = {key for unit in units for key in unit.at_load if key in functions}
    starts |= {key for key, each in definitions.items() if each.is_users and key not in used}
    # The standard library constructs some objects itself, such as a hash function.
    starts |= {key for key in functions.keys() - used if _CALL_OPERATOR.match(key)}
    reached = reachable(starts, callees.__getitem__)
    if not any(map(_reads_names_of_calls, map(functions.__getitem__, reached))):
        raise NoRule("no code in the backend looks up the operators that a program names")
    writes = _Writes(checkout, definitions, callees, trusts_loader=bool(loader))
    functions = {key: _adapted(key, each, loader) for key, each in functions.items()}
    leading = slicing.leading_to_lookups(functions)
    always = Code(sorted(starts & leading), writes.of(starts))
    operators = {name: Code(keys, writes.of(keys)) for name, keys in registered.items()}
    entries = [key for each in (always, *operators.values()) for key in each.functions]
    sliced = slicing.sliced(functions, entries, msgspec.structs.astuple(loader) if loader else ())
    read = {
        n.name
        for f in sliced.values()
        for n in ir.walk(f.body)
        if isinstance(n, ir.Field | ir.UnlessWritten)
    }
    for code in (always, *operators.values()):
        written = set(code.writes)
        code.writes = sorted(name for name in read if _is_among(name, written))
    encoded = {key: msgspec.Raw(msgspec.json.encode(each)) for key, each in sliced.items()}
    return Derived(operators, always, loader, encoded)


def loader_digest(checkout: Path) -> str:
    return digests.of_files([checkout / n for n in LOADER_FILES if (checkout / n).is_file()])[:16]


def _joined(units: list[UnitCode]) -> dict[str, Definition]:
    """Of a function that several units have, a real definition wins over a stand-in."""
    pairs = [pair for unit in units for pair in unit.definitions.items()]
    joined = dict(sorted(pairs, key=lambda pair: bool(pair[1].function.file)))
    for key, each in pairs:  # As for a weak function, only the linker knows which one runs.
        files = sorted({each.function.file, joined[key].function.file} - {""})
        if len(files) > 1 and (each.is_users or joined[key].is_users):
            raise NoRule(f"{ir.name_in(key)} is defined in both {files[0]} and {files[1]}")
    return joined


def _require_plain_registries(checkout: Path, definitions: dict[str, Definition]) -> None:
    known = api_names.LOOKUPS.keys() | api_names.REGISTERING
    for key, each in definitions.items():
        if ir.name_in(key) not in known and api_names.REGISTRY_FIELDS.intersection(
            each.fields_used
        ):
            raise NoRule(f"{ir.name_in(key)} is a new way into a registry of the backend")
    header = checkout / sources.RUNTIME / "graph/ops/OperatorRegistry.h"
    if not _REGISTERS_PLAINLY.search(
        re.sub(r"[\s\\]", "", code_of(header) if header.is_file() else "") + "#"
    ):
        raise NoRule("VK_REGISTER_OP is not defined as it is in any bundled version")


def _with_names_resolved(definitions: dict[str, Definition]) -> dict[str, ir.Function]:
    """A call that is only known by a name becomes a call of each function that has the name."""
    named = defaultdict[str, list[str]](list)
    for key in sorted(definitions):
        named[ir.name_in(key).rpartition("::")[2]].append(key)

    def resolved(node: object) -> object:
        if isinstance(node, ir.ByName):
            keys = named.get(node.name, ())
            return ir.Unknown([ir.maybe(ir.Call(key, node.line)) for key in keys])
        return node

    functions = {key: ir.rewritten(each.function, resolved) for key, each in definitions.items()}
    for key, function in functions.items():
        if found := api_names.LOOKUPS.get(ir.name_in(key)):  # Only unresolved code calls these.
            lookup = ir.Lookup(found[0], ir.Local(1), 0, is_required=False)
            function.body = [ir.Invoke(lookup, 0) if found[0] == OPERATOR else lookup]
    return functions


def _reads_names_of_calls(function: ir.Function) -> bool:
    return any(isinstance(each, ir.NameInProgram) for each in ir.walk(function.body))


def _loader(functions: dict[str, ir.Function]) -> Loader | None:
    """Its functions are among those that the class which builds a graph calls."""
    builder = (each for key, each in functions.items() if key.startswith(_BUILDER))
    called = sorted(set[str]().union(*map(slicing.callees_of, builder)) & functions.keys())
    keys = {ir.name_in(key).rpartition("::")[2]: key for key in called}
    names = [_LOADER_NAMES.get(field, field) for field in Loader.__struct_fields__]
    return Loader(*(keys[name] for name in names)) if keys.keys() >= set(names) else None


def _adapted(key: str, function: ir.Function, loader: Loader | None) -> ir.Function:
    """The function, with no call that `loading` makes instead, and nothing that it cannot trust."""
    staging = {getattr(loader, name) for name in _STAGING} if loader else set()

    def adapt(node: object) -> object:
        if isinstance(node, ir.Call) and node.function in staging and key.startswith(_BUILDER):
            return ir.Unknown(node.arguments)
        if isinstance(node, ir.Picker) and not loader:
            return ir.maybe(ir.Call(node.function, node.line))
        if isinstance(node, ir.Apply) and node.builtin == ir.Builtin.NEXT_VALUE and not loader:
            return ir.Unknown()
        return node

    return ir.rewritten(function, adapt)


class _Writes:
    def __init__(
        self,
        checkout: Path,
        definitions: dict[str, Definition],
        callees: dict[str, set[str]],
        *,
        trusts_loader: bool,
    ) -> None:
        self._callees = callees
        self._through = defaultdict[str, set[str]](set)
        self._direct = defaultdict[str, set[str]](set)
        tensor = checkout / sources.RUNTIME / "api/containers/Tensor.cpp"
        keeps_rank = tensor.is_file() and _KEEPS_RANK.search(code_of(tensor))
        for key, each in definitions.items():
            is_known = trusts_loader and each.function.file.endswith(LOADER_FILES)
            for holder, written in each.writes:
                # A tensor's sizes are never taken to be known, but their number is.
                is_resize = keeps_rank and (ir.name_in(key), written) == (_RESIZE, _SIZES)
                if holder:
                    self._through[holder].add(written)
                elif not (is_known or is_resize):
                    self._direct[key].add(written)

    def of(self, starts: Iterable[str]) -> list[str]:
        """All that some functions, and those that they call, may write to."""
        reached = reachable(starts, self._callees.__getitem__)
        direct = set[str]().union(*map(self._direct.__getitem__, reached))
        holders = [name for name in self._through if _is_among(name, direct)]
        return reachable([*direct, *holders], lambda name: self._through.get(name, ()))


def _is_among(field: str, writes: set[str]) -> bool:
    """A write may name a field with its class, a class alone, or a field alone."""
    owner, _, name = field.rpartition("::")
    is_parameter = name.endswith(")")
    return field in writes or not (is_parameter or writes.isdisjoint((owner, f"::{name}")))
