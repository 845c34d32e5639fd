"""What PyTorch's registration and look-up functions do with the values that reach them.

`m.impl("add.out", TORCH_FN(f))` in `TORCH_LIBRARY_IMPL(ns, CPU, m)` goes like this. The macro
defines a global whose constructor is a LIBRARY_BLOCK: it calls the block with Library("ns", "CPU").
There, IMPL reads that library from `m`, the string and the Function, and yields a Registration of
`ns::add.out` under CPU with kernel f. Any part that is unknown yields an Unresolved instead.
"""

from collections.abc import Callable

from opdeps.core.graph.model import CLASS_PREFIX
from opdeps.core.opname import OpName
from opdeps.cxx import torch_api
from opdeps.cxx.torch_api import Role
from opdeps.runtimes.lite.extract import ir
from opdeps.runtimes.lite.link import findings
from opdeps.runtimes.lite.link.findings import Findings, Registration, Unresolved
from opdeps.runtimes.lite.link.terms import Terms
from opdeps.runtimes.lite.link.values import (
    UNKNOWN,
    CustomClass,
    DispatchKey,
    Frame,
    Function,
    Handle,
    KeyedKernel,
    Leaf,
    Library,
    Marker,
    OperatorName,
    Parameter,
    String,
    Value,
)

_NO_KEY = ("CatchAll", "Undefined")
_UNKNOWN_STRING = String("", whole=False)
_Kernel = tuple[str | None, Function | Marker]


class ApiCall:
    """One evaluation of one call to PyTorch's registration or look-up API.

    What it finds is added to `found`. `enter` runs the function of a TORCH_LIBRARY block with its
    library.
    """

    def __init__(
        self,
        terms: Terms,
        call: ir.ApiCall,
        frame: Frame,
        found: Findings,
        enter: Callable[[Function, Library], None],
    ) -> None:
        self._terms, self._memory, self._findings, self._enter = terms, terms.memory, found, enter
        self._call, self._frame = call, frame
        self._path = (*frame.path, (frame.symbol, call.place))
        self._result = frame.cell(call.result)
        self._receiver = terms.value(call.receiver, frame) if call.receiver else []
        self._texts = [terms.value(term, frame) for term in call.texts]
        self._code = [terms.value(term, frame) for term in call.code]
        self._objects = [terms.value(term, frame) for term in call.objects]
        self._awaits_caller = False

    def run(self) -> None:
        if not self._is_end_of_table():
            _ROLES[self._call.role](self)

    def _is_end_of_table(self) -> bool:
        """Whether this iteration of a loop is for a row whose name is a null pointer."""
        if not (self._frame.iteration and self._texts):
            return False
        return self._memory.dereference(self._texts[0])[1] == [Marker.NULL]

    def _read(self, value: Value) -> list[Leaf]:
        """What a value may be. A value that nothing has set is unknown, not absent."""
        leaves, deferred = self._terms.known(self._terms.leaves(value))
        self._awaits_caller |= deferred
        return leaves if leaves or deferred or not self._terms.is_final() else [UNKNOWN]

    def _strings(self, value: Value) -> list[String]:
        strings: list[String] = []
        for leaf in self._read(value):
            if isinstance(leaf, OperatorName):
                name, overload = ([leaf.cell.field(f)] for f in torch_api.OPERATOR_NAME_FIELDS)
                strings += self._with_overloads(list(name), list(overload))
            elif not isinstance(leaf, KeyedKernel):
                strings.append(leaf if isinstance(leaf, String) else _UNKNOWN_STRING)
        return strings

    def _with_overloads(self, names: Value, overloads: Value) -> list[String]:
        return [
            String(f"{name.text}.{overload.text}", overload.whole)
            if name.whole and (overload.text or not overload.whole)
            else name
            for name in self._strings(names)
            for overload in self._strings(overloads)
        ]

    def _names(self) -> list[String]:
        if len(self._texts) == 2:
            return self._with_overloads(*self._texts)
        return self._strings(self._texts[0]) if self._texts else [_UNKNOWN_STRING]

    def _keys(self, texts: list[Value] | None = None) -> list[str | None]:
        """The call's dispatch keys. None is "any backend", the safe reading of an unknown key."""
        given = [term for term in self._call.keys if term != ir.nothing()]
        values = [self._terms.value(term, self._frame) for term in given] + (texts or [])
        values = [value for value in values if value != [Marker.NULL]]
        names = [
            leaf.name if isinstance(leaf, DispatchKey) else getattr(leaf, "text", None)
            for leaf in (self._read(values[0]) if values else [UNKNOWN])
        ]
        return [None if name in _NO_KEY or not name else name for name in names]

    def _libraries(self, value: Value) -> list[Library]:
        leaves = self._read(value)
        return [leaf for leaf in leaves if isinstance(leaf, Library)] or (
            [Library(None, None)] if leaves else []
        )

    def _kernels(self, value: Value, key: str | None = None) -> list[_Kernel]:
        kernels: list[_Kernel] = []
        for leaf in self._read(value):
            if isinstance(leaf, KeyedKernel):
                kernels += self._kernels([leaf.code], leaf.key or key)
            else:
                kernels.append((key, leaf if isinstance(leaf, Function | Marker) else UNKNOWN))
        return kernels

    def _given_kernels(self) -> list[_Kernel]:
        return [
            k for key in self._keys() for value in self._code for k in self._kernels(value, key)
        ]

    def _look_up(self) -> None:
        names = self._names()
        operators = [name for name in map(_operator, names) if name]
        for operator in operators:
            self._findings.lookups.append((operator, self._path))
            self._memory.add(self._result, [Handle(operator, self._call.place)])
        # A variable may pass through values that are no names, such as the empty string.
        unknown = [name for name in names if not name.whole]
        for name in unknown if unknown or operators or self._awaits_caller else names:
            message = f"the name of the operator looked up here {_why_unresolved(name)}"
            self._findings.unresolved.append(Unresolved("dynamic-name", message, self._path))

    def _look_up_overloads(self) -> None:
        for name in self._names():
            which = (
                f"every overload of {name.text}" if name.whole else "operators by a run-time name"
            )
            message = f"this looks up {which}"
            self._findings.unresolved.append(Unresolved("dynamic-name", message, self._path))

    def _operator_name(self) -> None:
        if len(self._texts) == 1:
            self._memory.add(self._result, self._texts[0])
            return
        self._memory.add(self._result, [OperatorName(self._result)])
        for name, value in zip(torch_api.OPERATOR_NAME_FIELDS, self._texts, strict=False):
            self._memory.add(self._memory.field(self._result, name), value)

    def _new_libraries(self) -> list[Library]:
        return [
            Library(namespace.text if namespace.whole else None, key)
            for namespace in self._strings(self._texts[0] if self._texts else [])
            for key in self._keys(self._texts[1:])
        ]

    def _library(self) -> None:
        self._memory.add(self._result, self._new_libraries())

    def _c_library(self) -> None:
        for cell in self._terms.targets(self._call.objects[-1], self._frame, through=True):
            if cell is not self._terms.outside:
                self._memory.add(cell, self._new_libraries())

    def _library_block(self) -> None:
        for library in self._new_libraries():
            for _, block in self._kernels(self._code[0]):
                if isinstance(block, Function):
                    self._enter(block, library)

    def _kernel(self) -> None:
        code = [atom for value in self._code for atom in value] or [Marker.NO_KERNEL]
        self._memory.add(self._result, self._keyed(code) if self._call.keys else code)

    def _keyed(self, code: Value) -> Value:
        cell = self._memory.add(self._frame.cell(("kernel", self._call.result)), code)
        return [KeyedKernel(cell, key) for key in self._keys()]

    def _option(self) -> None:
        if self._call.role == Role.OPTIONS_SCHEMA:
            value = self._texts[0]
        else:
            value = self._keyed([atom for value in self._code for atom in value])
        for cell in self._memory.dereference(self._receiver)[0]:
            self._memory.add(cell, value)
        self._memory.add(self._result, [*self._receiver, *value])

    def _legacy_operator(self) -> None:
        options = [atom for value in self._objects for atom in value]
        if not (options or self._texts):
            return
        kernels = self._given_kernels()
        for leaf in self._terms.known(self._terms.leaves(options))[0]:
            if isinstance(leaf, KeyedKernel) or (leaf is UNKNOWN and self._texts):
                kernels += self._kernels([leaf])
        names = self._strings(self._texts[0] if self._texts else options)
        self._register(names, [Library(None, None)], kernels)

    def _define(self) -> None:
        by_handle = self._call.role in (Role.C_DEF, Role.C_IMPL)
        libraries = self._libraries(self._objects[0] if by_handle else self._receiver)
        kernels = self._given_kernels()
        if not self._code and self._call.role in (Role.IMPL, Role.C_IMPL):
            kernels = [(None, UNKNOWN)]
        if kernels or not self._code:
            self._register(self._names(), libraries, kernels)
        self._memory.add(self._result, self._receiver)

    def _outside_dispatcher(self) -> None:
        if self._texts:  # Otherwise it wraps an operator of the dispatcher's.
            key = "Prim" if self._call.role == Role.PRIM_OP else "ExecuTorch"
            self._register(self._names(), [Library(None, key)], self._given_kernels())

    def _register(
        self, names: list[String], libraries: list[Library], kernels: list[_Kernel]
    ) -> None:
        for library in libraries:
            operators = {name: _operator(name, library.namespace) for name in names}
            has_name = any(operators.values()) or self._awaits_caller
            for name, operator in operators.items():
                if not operator and name.whole and has_name:
                    continue
                problem = None
                if not operator and (bare := _operator(name, "any")):
                    shown = bare.removeprefix("any::")
                    problem = f"{shown!r} is registered here in a library of unknown namespace"
                elif not operator:
                    problem = f"the name of the operator registered here {_why_unresolved(name)}"
                certain = len(operators) == len(libraries) == 1
                self._add(findings.OPERATOR, operator, library, kernels, problem, name, certain)

    def _add(
        self,
        kind: str,
        name: str | None,
        library: Library,
        kernels: list[_Kernel],
        problem: str | None = None,
        schema: String = _UNKNOWN_STRING,
        certain: bool = False,
    ) -> None:
        for key, kernel in kernels or [(None, Marker.NO_KERNEL)]:
            unresolved = None
            if problem:
                unresolved = Unresolved("dynamic-registration", problem, self._path)
            elif kernel is UNKNOWN:
                message = "the kernel registered here is chosen at run time"
                unresolved = Unresolved("dynamic-kernel", message, self._path)
            function = kernel if isinstance(kernel, Function) else None
            carried, leaves = self._memory.callables([kernel])
            self._terms.known(leaves)
            self._findings.registrations.append(
                Registration(
                    kind,
                    name,
                    key or library.key,
                    self._path,
                    function,
                    schema.text,
                    unresolved,
                    tuple(code for code in carried if code != kernel),
                    defines=self._call.role in (Role.DEF, Role.C_DEF, Role.LEGACY_OP),
                    selective=self._call.selective,
                    certain=certain,
                )
            )

    def _fallback(self) -> None:
        for library in self._libraries(self._receiver):
            self._add(findings.FALLBACK, None, library, self._given_kernels())
        self._memory.add(self._result, self._receiver)

    def _class(self) -> None:
        if len(self._texts) == 2:
            namespaces = [s.text if s.whole else None for s in self._strings(self._texts[0])]
        else:
            namespaces = [library.namespace for library in self._libraries(self._receiver)]
        # The class stays undecided, not unknown, until a caller supplies what is missing.
        given = self._terms.leaves([*self._receiver, *(atom for t in self._texts for atom in t)])
        self._memory.add(self._result, [leaf for leaf in given if isinstance(leaf, Parameter)])
        for namespace in namespaces:
            for name in self._strings(self._texts[-1] if self._texts else []):
                if namespace and name.whole:
                    qualified = f"{CLASS_PREFIX}{namespace}.{name.text}"
                    self._memory.add(self._result, [CustomClass(qualified)])
                    self._add(findings.CLASS, qualified, Library(None, None), [])
                else:
                    self._memory.add(self._result, [UNKNOWN])

    def _class_method(self) -> None:
        """Register a custom class's method.

        The methods of a class whose name is unknown are always kept, which is safe.
        """
        for owner in self._read(self._receiver):
            name = owner.name if isinstance(owner, CustomClass) else None
            self._add(findings.CLASS, name, Library(None, None), self._given_kernels())
        self._memory.add(self._result, self._receiver)


def _operator(name: String, namespace: str | None = None) -> str | None:
    """The operator that a name or a schema gives, or None if it is incomplete or malformed."""
    try:
        complete = name.whole or "(" in name.text
        return str(OpName.from_schema(name.text, namespace)) if complete else None
    except ValueError:
        return None


def _why_unresolved(name: String) -> str:
    if name.whole:
        return f"is {name.text!r}, which is no operator's name"
    return "is only known at run time" + (f" (it starts with {name.text!r})" if name.text else "")


_ROLES: dict[Role, Callable[[ApiCall], None]] = {
    Role.OPERATOR_NAME: ApiCall._operator_name,
    Role.LOOKUP: ApiCall._look_up,
    Role.LOOKUP_OVERLOADS: ApiCall._look_up_overloads,
    Role.LIBRARY: ApiCall._library,
    Role.LIBRARY_BLOCK: ApiCall._library_block,
    Role.DEF: ApiCall._define,
    Role.IMPL: ApiCall._define,
    Role.FALLBACK: ApiCall._fallback,
    Role.KERNEL: ApiCall._kernel,
    Role.OPTIONS_SCHEMA: ApiCall._option,
    Role.OPTIONS_KERNEL: ApiCall._option,
    Role.LEGACY_OP: ApiCall._legacy_operator,
    Role.PRIM_OP: ApiCall._outside_dispatcher,
    Role.CLASS: ApiCall._class,
    Role.CLASS_METHOD: ApiCall._class_method,
    Role.C_LIBRARY: ApiCall._c_library,
    Role.C_DEF: ApiCall._define,
    Role.C_IMPL: ApiCall._define,
    Role.EDGE_KERNEL: ApiCall._outside_dispatcher,
}
