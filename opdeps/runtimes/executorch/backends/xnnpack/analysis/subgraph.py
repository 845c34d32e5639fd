"""Follows how XNNPACK defines nodes and tensors, and how its optimiser goes over them.

XNNPACK's optimiser looks at several nodes at once, and has to be taken on trust in a few things.
So it is only relied on if it is one of those that were read for that (`REVIEWED`):

- A loop over the nodes does the same for each, whatever it did for the others.
- When it rewires a node other than that loop's, the new operand has the old one's datatype.
- When it replaces that node, an operand that it takes from another has the old one's datatype.
- When it replaces any other node, the new one is of the same kind, or is defined `_in_place`.
- Through a pointer that it did not get from a node, it only sets the datatype of a new tensor.
- The loop in `_FINGERPRINT` only adds the bits of its variadic arguments.
- It asks `_WEIGHTS_QUERY` only about a node that takes a dynamically quantized tensor.

With any other optimiser, a node's operands may have any datatype.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from typing import NamedTuple

from opdeps.core.graph.model import Chain
from opdeps.runtimes.executorch.backends.xnnpack.analysis import ir, values
from opdeps.runtimes.executorch.backends.xnnpack.analysis.interpreter import (
    Code,
    Frame,
)
from opdeps.runtimes.executorch.backends.xnnpack.analysis.memory import (
    CALLBACKS,
    FOCUS,
    FOCUS_INDEX,
    NODE_RECORDS,
    OPERANDS,
    PACKED,
    Function,
    Memory,
    Node,
    Shared,
    Tensor,
)
from opdeps.runtimes.executorch.backends.xnnpack.analysis.values import (
    ANYTHING,
    EVERY_CASE,
    UNKNOWN,
    Bits,
    Cases,
    Value,
    joined,
    only_in,
)
from opdeps.runtimes.executorch.backends.xnnpack.delegate import KNOWN_FLAGS

OPTIMISER_FILES = ("src/subgraph.c", "src/runtime.c", "src/operators/fingerprint_id.c")
# Their digests in XNNPACK's commits 3131afea and 1adaa7c7.
REVIEWED = ("131588a8d457cb40", "24ff44bc31c386b6")
DISPATCHER = "getDefineNodeFunc"

_NEW_NODE, _NODE_COUNT = "xnn_subgraph_new_node", "num_nodes"
_FINGERPRINT = "xnn_compute_fingerprint_id_value"
_WEIGHTS_QUERY = "convert_gemm_to_qduint8"  # Of an input's datatype, a node's type, its weights'.
_NEW_RUNTIME = "xnn_create_runtime"  # The optimiser calls it too, on a copy of some of the nodes.
_ID_LOOK_UPS = ("at", "find", "operator->", "operator*")  # In the loader's map of tensors' ids.


class Form(NamedTuple):
    """All that is followed about a node. Any of it may be UNKNOWN."""

    type: Hashable
    operator: Hashable
    first_input: Hashable
    second_input: Hashable
    output: Hashable
    create: Hashable
    reshape: Hashable
    setup: Hashable


_FORM_FIELDS = ("type", "operator", *OPERANDS, *CALLBACKS)


class Subgraph(Memory):
    """`accessors` has what some of the methods of the delegate's schema return.

    It records the `defined_datatypes` of tensors, and the `enum_arguments` of each call of a config
    that takes only enumerators.
    """

    def __init__(self, code: Code, shared: Shared, reviewed_files: Collection[str]) -> None:
        super().__init__(code, shared, reviewed_files)
        self.accessors: dict[str, Value] = {"flags": {Bits(KNOWN_FLAGS): EVERY_CASE}}
        self.defined_datatypes: Value = {}
        self.enum_arguments: dict[str, Value] = defaultdict(dict)
        self._first_operands: dict[str, Value] = {}  # The focus's, before any rewiring.
        self._new_nodes: list[tuple[Cases, Chain]] = []
        self._in_place: set[int] = set()
        self._is_in_node_loop = False

    def focus_on(self, forms: list[Form]) -> None:
        """Let case N be about a node of the Nth form."""
        for number, form in enumerate(forms):
            for name, atom in zip(_FORM_FIELDS, form, strict=True):
                is_known = name not in OPERANDS or self._reviewed_files
                self._store(FOCUS, name, {atom if is_known else UNKNOWN: 1 << number})
        self._first_operands = {
            name: joined(
                *({form[_FORM_FIELDS.index(name)]: 1 << n} for n, form in enumerate(forms))
            )
            for name in OPERANDS
        }
        self._store(FOCUS, PACKED, {0: EVERY_CASE})

    def run_callbacks(self, cases: Cases) -> None:
        """Create, reshape and set up the focus."""
        for atom, own in joined(*(self._fields[FOCUS, name] for name in CALLBACKS)).items():
            if isinstance(atom, Function) and own & cases:
                arguments = [
                    values.only(FOCUS) if parameter.record in NODE_RECORDS else ANYTHING
                    for definition in self.code.definitions(atom.name, atom.file)[:1]
                    for parameter in definition.parameters
                ]
                self.call(atom.name, arguments, own & cases, (), atom.file)

    def new_forms(self) -> Iterator[tuple[Form, Cases, Chain]]:
        """The nodes that were defined, each with the cases that did so, and the way there."""
        for number, (cases, chain) in enumerate(self._new_nodes, start=1):
            fields = {name: self._load(Node(number), name) for name in _FORM_FIELDS}
            is_optimisers = any(step.file in self._reviewed_files for step in chain)
            if is_optimisers and self._first_operands and number not in self._in_place:
                taken = {n: self._fields[Node(number), n].get(UNKNOWN, 0) for n in OPERANDS}
                cases &= ~(taken["inputs[0]"] & taken["outputs[0]"])
                for name, own in taken.items():
                    first = only_in(self._first_operands[name], own)
                    fields[name][UNKNOWN] = fields[name].get(UNKNOWN, 0) & ~own
                    fields[name] = joined(fields[name], first)
            found = values.combinations(fields.values(), cases)
            yield from ((Form(*atoms), own, chain) for atoms, own in found.items())

    def context(self) -> Hashable:
        return self._is_in_node_loop, self._is_defining_tensor

    def run_loop(self, frame: Frame, loop: ir.Loop, counter: Value) -> None:
        is_reviewed = frame.definition.file in self._reviewed_files
        if is_reviewed and loop.limit == _NODE_COUNT and not self._is_in_node_loop:
            self._is_in_node_loop = True
            super().run_loop(frame, loop, {FOCUS_INDEX: EVERY_CASE})
            self._is_in_node_loop = False
        elif not (is_reviewed and frame.definition.name == _FINGERPRINT):
            super().run_loop(frame, loop, counter)

    def mention(self, frame: Frame, mention: ir.Mention) -> Value:
        if frame.definition.name == DISPATCHER:
            return {Function(mention.name, frame.definition.file): EVERY_CASE}
        return super().mention(frame, mention)

    def evaluate(self, frame: Frame, expression: ir.Expression) -> Value:
        match expression:
            case ir.Assign(ir.Field(record="xnn_node") as target, ir.Mention(name)):
                if target.name in CALLBACKS:  # `run_callbacks` calls it, for the right node.
                    function = Function(name, frame.definition.file)
                    return self.assign(frame, target, {function: EVERY_CASE})
            case ir.Element(
                _, ir.Binary("-", ir.Field(name="num_nodes"), ir.Number(1)), "xnn_node"
            ):
                if not self._first_operands:  # A handler means the node that it has just defined.
                    numbered = enumerate(self._new_nodes, start=1)
                    nodes: Value = {Node(number): cases for number, (cases, _) in numbered}
                    return joined(nodes, {UNKNOWN: ~values.cases_of(nodes)})
        return super().evaluate(frame, expression)

    def evaluate_call(self, frame: Frame, call: ir.Call, arguments: list[Value]) -> Value:
        cases, definitions = frame.state.cases, self.code.definitions(call.name)
        if not definitions and call.name in _ID_LOOK_UPS and arguments:
            return arguments[-1]
        if not definitions and call.name in self.accessors:
            return self.accessors[call.name]
        if call.name == _WEIGHTS_QUERY and frame.definition.file in self._reviewed_files:
            return self._ask_about_focus(frame, call)
        if call.name.startswith("xnn_define_") and call.name.endswith("_in_place"):
            arguments = [self._new_node(frame, call), *arguments[1:]]
            self._in_place.add(len(self._new_nodes))
        names = [parameter.name for each in definitions[:1] for parameter in each.parameters]
        if call.name == _FINGERPRINT and definitions:
            result = super().evaluate_call(frame, call, arguments[: len(names)])
            for flag in arguments[len(names) :]:
                result = joined(result, values.combined("|", result, flag))
            return result
        was_defining = self._is_defining_tensor
        self._is_defining_tensor |= (defines := {"datatype", "id_out"} <= set(names))
        result = super().evaluate_call(frame, call, arguments)
        self._is_defining_tensor = was_defining
        if defines:
            datatype = only_in(arguments[names.index("datatype")], cases)
            self.defined_datatypes = joined(self.defined_datatypes, datatype)
            if isinstance(output := call.arguments[names.index("id_out")], ir.OutputId):
                tensors = (
                    values.only(Tensor(a) if isinstance(a, int) else UNKNOWN, c)
                    for a, c in datatype.items()
                )
                frame.state.locals[output.number] = joined(*tensors)
        return self._new_node(frame, call) if call.name == _NEW_NODE else result

    def _new_node(self, frame: Frame, call: ir.Call) -> Value:
        self._new_nodes.append((frame.state.cases, frame.chain_to(call.line)))
        return {Node(len(self._new_nodes)): EVERY_CASE}

    def _ask_about_focus(self, frame: Frame, call: ir.Call) -> Value:
        """The optimiser also asks this of a node's consumer. Let that count for the consumer."""
        inputs, weights = (self._first_operands[name] for name in OPERANDS[:2])
        dynamic = Tensor(self.code.enums["xnn_datatype"]["xnn_datatype_qdint8"])
        cases = inputs.get(dynamic, 0) | inputs.get(UNKNOWN, 0) | weights.get(dynamic, 0)
        datatypes = {a.datatype if isinstance(a, Tensor) else a: c for a, c in weights.items()}
        arguments = [ANYTHING, self._load(FOCUS, "type"), datatypes]
        file = frame.definition.file
        self.call(call.name, arguments, cases, frame.chain_to(call.line), file)
        return ANYTHING

    def call(
        self, name: str, arguments: list[Value] | None, cases: Cases, chain: Chain, file: str = ""
    ) -> Value:
        parameters = [p for each in self.code.definitions(name) for p in each.parameters]
        if parameters and all(each.is_enum for each in parameters) and name.endswith("_config"):
            calls = values.combinations(arguments or [ANYTHING] * len(parameters), cases)
            self.enum_arguments[name] = joined(self.enum_arguments[name], dict(calls.items()))
        was_in_node_loop = self._is_in_node_loop
        self._is_in_node_loop &= not name.startswith(_NEW_RUNTIME)
        result = super().call(name, arguments, cases, chain, file)
        self._is_in_node_loop = was_in_node_loop
        return result
